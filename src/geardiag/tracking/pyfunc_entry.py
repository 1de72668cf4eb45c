"""What MLflow runs when it loads a model. It is copied into the model, so it imports nothing of geardiag."""

import importlib
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel


class Diagnoser(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: Any) -> None:
        self._inference = importlib.import_module(f"{context.model_config['code']}.model")
        self._model = self._inference.Model(Path(context.artifacts["model"]))

    # MLflow would take an annotation of `model_input` for the signature, which is given by channel.
    def predict(self, context: Any, model_input, params: Any = None):  # type: ignore[no-untyped-def]
        """One row a cycle, with an array for each channel."""
        cycles = []
        for number, row in enumerate(model_input.to_dict("records"), start=1):
            try:
                cycles.append(self._model.stack(row))
                self._model.check(cycles[-1])
            except self._inference.RefusedError as error:
                # The server drops the text of any other exception.
                raise MlflowException.invalid_parameter_value(f"Cycle {number}: {error}") from error
        return self._model.diagnose(cycles) if cycles else []


set_model(Diagnoser())
