"""Diagnose faults in a landing gear's hydraulics, from physics to a registered model."""

import os

# These libraries read their switch once, on import.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"
