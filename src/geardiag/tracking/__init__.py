"""All that touches MLflow: the store, runs, packaging and the registry."""

import logging
import os

# MLflow reads these on import. By default it retries a server that is down for minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

logging.getLogger("mlflow.store.db.utils").disabled = True  # It logs the traceback of each error that it then raises.
