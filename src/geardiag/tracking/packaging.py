"""A model's folder as an MLflow model that needs neither geardiag nor torch."""

import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput, LoggedModelStatus
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from geardiag.files import digest, digest_folder, write_text
from geardiag.imports import code_hashes
from geardiag.inference import model as inference
from geardiag.inference.manifest import Manifest
from geardiag.models.candidate import Candidate
from geardiag.tracking import pyfunc_entry
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.tags import DESCRIPTION, INSIDE_MODEL, PACKAGE

CARD = "model_card.md"
LONGEST_DESCRIPTION = 5000
REQUIREMENTS = ("mlflow", "numpy", "onnxruntime")


def model_identity(package: Path, card: str) -> str:
    """A short hash of all that a registered model holds: its folder, the code that runs it, and its card."""
    return digest(digest_folder(package), code_hashes([inference.__name__, pyfunc_entry.__name__]), card)


def as_description(card: str) -> str:
    """The card, less any last sections that MLflow has no room for."""
    if len(card) <= LONGEST_DESCRIPTION:
        return card
    rest = f"\n\nThe rest of this card is `{CARD}`, among the model's artifacts and in `geardiag export`."
    start = card[: LONGEST_DESCRIPTION - len(rest)]
    return (start.rpartition("\n\n#")[0] or start) + rest


def log_model(experiment: Experiment, run: Run, candidate: Candidate, package: Path, card: str, params: Path) -> str:
    """Log `package` once, with its card and the settings that made it. Returns the logged model's id."""
    client, identity = experiment.store.client, model_identity(package, card)
    same = client.search_logged_models([experiment.id], f"tags.`{PACKAGE}` = '{identity}'")
    known = [model for model in same if model.source_run_id == run.id]
    if known and known[0].status == LoggedModelStatus.READY:
        return known[0].model_id
    tags = {**candidate.record.tags, PACKAGE: identity, DESCRIPTION: as_description(card)}
    settings = {name: str(value) for name, value in candidate.record.parameters.items()}
    model = known[0] if known else client.create_logged_model(experiment.id, candidate.name, run.id, tags, settings)
    with TemporaryDirectory() as scratch:
        folder = _save_model(package, Path(scratch))
        write_text(folder / INSIDE_MODEL / CARD, card)
        shutil.copyfile(params, folder / INSIDE_MODEL / params.name)
        client.log_model_artifacts(model.model_id, str(folder))
    outputs = client.get_run(run.id).outputs
    if not outputs or model.model_id not in [output.model_id for output in outputs.model_outputs]:
        client.log_outputs(run.id, [LoggedModelOutput(model.model_id, step=0)])
    client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)
    return model.model_id


def _save_model(package: Path, scratch: Path) -> Path:
    source = Path(inference.__file__).parent
    hashes = {name: each for name, each in code_hashes([inference.__name__]).items() if "/inference/" in name}
    code = f"geardiag_inference_{digest(hashes)}"  # Models of two releases can share a process.
    (scratch / code).mkdir()
    for name in (Path(name).name for name in hashes):
        shutil.copyfile(source / name, scratch / code / name)
    shutil.copytree(package, scratch / "model")
    # As Array(double), MLflow would refuse whole numbers. The model checks the values itself.
    columns = [ColSpec(AnyType(), channel.name) for channel in Manifest.load(package).channels]
    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            str(scratch / "saved"),
            python_model=pyfunc_entry.__file__,
            artifacts={"model": str(scratch / "model")},
            code_paths=[str(scratch / code)],
            model_config={"code": code},
            signature=ModelSignature(Schema([*columns])),
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        )
    return scratch / "saved"
