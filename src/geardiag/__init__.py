"""Diagnose faults in a landing gear's hydraulics, from physics to a registered model."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from geardiag.errors import GeardiagError, InputError

if TYPE_CHECKING:
    from geardiag.api.classifier import Classifier
    from geardiag.api.diagnosis import Diagnoser, load_model
    from geardiag.api.simulation import simulate

__all__ = ["Classifier", "Diagnoser", "GeardiagError", "InputError", "load_model", "simulate"]

# These libraries read their switch once, on import.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["DVC_NO_ANALYTICS"] = "1"

_MODULES = {"Classifier": "classifier", "Diagnoser": "diagnosis", "load_model": "diagnosis", "simulate": "simulation"}


def __getattr__(name: str) -> Any:
    """Import each call on first use, so that none pays for another's libraries."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"geardiag.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
