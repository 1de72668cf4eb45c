"""A model's folder as an MLflow model that needs neither geardiag nor torch."""

import shutil
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput, LoggedModelStatus
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from geardiag import inference
from geardiag.inference.manifest import Manifest
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.tags import INSIDE_MODEL, PACKAGE
from geardiag.training.fingerprint import digest_folder

REQUIREMENTS = ("mlflow", "numpy", "onnxruntime")


def log_model(experiment: Experiment, run: Run, name: str, package: Path, texts: Mapping[str, str]) -> str:
    """Log `package` once, with `texts` as further files. Returns the logged model's id."""
    client, digest = experiment.store.client, digest_folder(package)
    same = client.search_logged_models([experiment.id], f"tags.`{PACKAGE}` = '{digest}'")
    known = [model for model in same if model.source_run_id == run.id]
    if known and known[0].status == LoggedModelStatus.READY:
        return known[0].model_id
    model = known[0] if known else client.create_logged_model(experiment.id, name, run.id, {PACKAGE: digest})
    with TemporaryDirectory() as scratch:
        folder = _save_model(package, Path(scratch))
        for file, text in texts.items():
            (folder / INSIDE_MODEL / file).write_text(text, encoding="utf-8")
        client.log_model_artifacts(model.model_id, str(folder))
    outputs = client.get_run(run.id).outputs
    if not outputs or model.model_id not in [output.model_id for output in outputs.model_outputs]:
        client.log_outputs(run.id, [LoggedModelOutput(model.model_id, step=0)])
    client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)
    return model.model_id


def _save_model(package: Path, scratch: Path) -> Path:
    source = Path(inference.__file__).parent
    code = f"geardiag_inference_{digest_folder(source, '*.py')}"  # Models of two releases can share a process.
    shutil.copytree(source, scratch / code, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(package, scratch / "model")
    # As Array(double), MLflow would refuse whole numbers. The model checks the values itself.
    columns = [ColSpec(AnyType(), channel.name) for channel in Manifest.load(package).channels]
    with warnings.catch_warnings(action="ignore"):
        mlflow.pyfunc.save_model(
            str(scratch / "saved"),
            python_model=str(Path(__file__).with_name("pyfunc_entry.py")),
            artifacts={"model": str(scratch / "model")},
            code_paths=[str(scratch / code)],
            model_config={"code": code},
            signature=ModelSignature(Schema([*columns])),
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        )
    return scratch / "saved"
