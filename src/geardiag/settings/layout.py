"""Where a project keeps things. Stage paths are relative to the folder of their dvc.yaml."""

import os
from pathlib import Path

from geardiag.errors import InputError

PARAMS = Path("params.yaml")
PIPELINE = Path("dvc.yaml")
LOCK = Path("dvc.lock")
VERSION = Path("data/version.txt")
CODE = Path("data/code")  # For each stage and model, the hashes of the code that it runs
INVENTORY = Path("data/inventory.json")

OWN_GEAR = Path("data/recorded")
HEALTHY = OWN_GEAR / "healthy.parquet"
LABELLED = OWN_GEAR / "labelled.parquet"
FITTED = Path("data/fitted")  # The plant that was fitted to them
LEFT_OUT = FITTED / "left_out.json"  # The ids of the healthy cycles that the fit doubted

RAW = Path("data/raw")
CYCLES = RAW / "cycles.parquet"
HELD_OUT = RAW / "further.parquet"
NOISELESS = RAW / "noiseless.parquet"
CALIBRATION = RAW / "calibration.parquet"
UNSEEN = RAW / "unseen.parquet"
RECORDINGS = RAW / "recordings"
COPIED = RAW / "copied.txt"  # The names of the files in RECORDINGS
SPLITS = Path("data/splits/splits.json")

MODELS = Path("models")
TRAINED = MODELS / "trained"
STUDY = MODELS / "study/journal.log"
BEST_TRIAL = MODELS / "best_trial.json"
PACKAGES = MODELS / "packages"

REPORTS = Path("reports")
SCORES = REPORTS / "scores.json"
METRICS = REPORTS / "metrics.json"
PLOTS = REPORTS / "plots"
RECORDED = REPORTS / "recorded.json"
REPORT_PAGE = REPORTS / "index.html"
FIGURES = REPORTS / "figures"
FIT_REPORT = REPORTS / "fit"
FIT_PAGE = FIT_REPORT / "index.html"
FIT_SUMMARY = FIT_REPORT / "summary.json"
FIT_OVERLAY = FIT_REPORT / "overlay.png"

SCRATCH = Path(".geardiag")  # Unfinished work, from which an interrupted stage resumes
TRAINING = SCRATCH / "training"
CHECKED = SCRATCH / "checked.txt"  # A hash of the settings and code that last passed `check`
LOCKS = SCRATCH / "locks"


def checkout_root() -> Path:
    """The nearest DVC repository. Under `dvc exp run --temp` or `--queue`, that is a scratch copy."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / ".dvc" / "config").is_file():
            return folder
    raise InputError(f"{here} is not in a geardiag project. Change into one, or make one with `geardiag init DIR`.")


def pipeline_folder() -> Path:
    """The folder of the pipeline that a command is run in: the project's own, or a study's."""
    root, here = checkout_root(), Path.cwd()
    inside = (folder for folder in (here, *here.parents) if folder.is_relative_to(root))
    return next((folder for folder in inside if (folder / PARAMS).is_file()), root)


def project_root() -> Path:
    """The real project, which holds the MLflow store."""
    root = os.environ.get("DVC_ROOT")
    return Path(root).resolve() if root else checkout_root()
