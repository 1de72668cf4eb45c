"""What names a version of a model, and loading one. Nothing here pays for importing MLflow."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from geardiag.errors import InputError
from geardiag.inference import earlier
from geardiag.inference.model import Model

CHAMPION, CHALLENGER = "champion", "challenger"


def resolve_version(name: str, reference: str, versions: Sequence[str], aliases: Mapping[str, str]) -> str:
    """Which of a model's versions, oldest first, a number or an alias stands for."""
    if not versions:
        raise InputError(f"No version of {name} is registered yet. Run `dvc repro` first.")
    if reference == CHAMPION and CHAMPION not in aliases:
        raise InputError(f"{name} has no champion yet. `geardiag promote` makes one, or says why not.")
    if (version := {"latest": versions[-1], **aliases}.get(reference, reference)) not in versions:
        raise InputError(f"{name} has no version or alias {reference!r}. `geardiag models` lists them.")
    return version


def load_folder(folder: Path, mlflow_model: Path) -> Model:
    try:
        return earlier.load(folder, mlflow_model)
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        raise InputError(f"{folder} is not a whole geardiag model: {error}") from error
