"""The commands that train."""

import importlib
import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import geardiag
from geardiag.errors import InputError
from geardiag.settings.layout import CYCLES, LOCKS, SPLITS, checkout_root, pipeline_folder

if TYPE_CHECKING:
    from geardiag.settings.params import Params


def stage(name: str, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one stage of dvc.yaml."""
    params = _enter_pipeline()
    if not (name.isidentifier() and find_spec(f"geardiag.pipeline.stages.{name}")):
        raise InputError(f"There is no stage {name!r}.")

    from filelock import FileLock

    # A stage outlives a DVC that is killed alone, so the next run of it waits here.
    with FileLock(LOCKS / f"{'-'.join([name, *(arguments or [])])}.lock"):
        importlib.import_module(f"geardiag.pipeline.stages.{name}").run(params, *(arguments or []))


def worker() -> None:
    """Join the search, and run trials until its budget is spent."""
    params = _enter_pipeline()
    if params.search is None:
        raise InputError("params.yaml has no search.")
    if not (CYCLES.exists() and SPLITS.exists()):
        raise InputError("A worker needs the cycles and their splits. Run `dvc pull` or `dvc repro split` first.")

    from geardiag.pipeline.search import TrackedSearch
    from geardiag.tracking.runs import Experiment

    TrackedSearch(params, Experiment.of_project(params.tracking.experiment)).work()
    print("The search is finished. `dvc repro` goes on from its best trial.")


def _enter_pipeline() -> "Params":
    """Change into the pipeline's folder, with the code that goes with it, and return its settings."""
    _use_the_checkouts_code()

    from geardiag.settings.params import current_params

    os.chdir(pipeline_folder())
    return current_params()


def _use_the_checkouts_code() -> None:
    """Start the command again from the checkout's own src, as a queued experiment or a copied project needs."""
    source = checkout_root() / "src"
    if (source / "geardiag/__main__.py").is_file() and not Path(geardiag.__file__).parent.samefile(source / "geardiag"):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
        sys.path.insert(0, str(source))
        for name in [name for name in sys.modules if name.partition(".")[0] == "geardiag"]:
            del sys.modules[name]
        runpy.run_module("geardiag", run_name="__main__")  # It exits.
