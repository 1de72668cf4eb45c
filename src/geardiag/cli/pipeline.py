"""The commands that train."""

import importlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

import geardiag
from geardiag.cli.context import current_params, pipeline_folder
from geardiag.errors import InputError
from geardiag.settings.layout import CYCLES, LOCKS, SPLITS, checkout_root

STAGES = (
    "check",
    "simulate",
    "inventory",
    "ingest",
    "split",
    "train",
    "baseline",
    "search",
    "evaluate",
    "register",
    "report",
    "paper",
)


def stage(name: str, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one stage of dvc.yaml."""
    if name not in STAGES:
        raise InputError(f"There is no stage {name!r}. The stages are {', '.join(STAGES)}.")
    _use_the_checkouts_code()
    params = current_params()
    os.chdir(pipeline_folder())

    from filelock import FileLock

    # A stage outlives a DVC that is killed alone, so the next run of it waits here.
    with FileLock(LOCKS / f"{'-'.join([name, *(arguments or [])])}.lock"):
        importlib.import_module(f"geardiag.stages.{name}").run(params, *(arguments or []))


def worker() -> None:
    """Join the search, and run trials until its budget is spent."""
    _use_the_checkouts_code()
    params = current_params()
    os.chdir(pipeline_folder())
    if params.search is None:
        raise InputError("params.yaml has no search.")
    if not (CYCLES.exists() and SPLITS.exists()):
        raise InputError("A worker needs the cycles and their splits. Run `dvc pull` or `dvc repro split` first.")

    from geardiag.stages.search import TrackedSearch

    TrackedSearch(params).work()
    print("The search is finished. `dvc repro` goes on from its best trial.")


def _use_the_checkouts_code() -> None:
    """An editable install points at one folder, but a queued experiment or a copied project has its own code."""
    source = checkout_root() / "src"
    if (source / "geardiag/__main__.py").is_file() and not Path(geardiag.__file__).parent.samefile(source / "geardiag"):
        path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
        os.execve(
            sys.executable, [sys.executable, "-P", "-m", "geardiag", *sys.argv[1:]], os.environ | {"PYTHONPATH": path}
        )
