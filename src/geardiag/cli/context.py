"""The pipeline that a command is run in: the project's own, or a study's when run from its folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from geardiag.errors import InputError
from geardiag.settings.layout import PARAMS, checkout_root, project_root

if TYPE_CHECKING:
    from geardiag.settings.params import Params
    from geardiag.tracking.registry import Registry


def pipeline_folder() -> Path:
    root, here = checkout_root(), Path.cwd()
    return next(
        (folder for folder in (here, *here.parents) if (folder / PARAMS).is_file() and folder.is_relative_to(root)),
        root,
    )


def current_params() -> "Params":
    from geardiag.settings.params import load_params

    return load_params(pipeline_folder() / PARAMS)


def open_registry(name: str | None = None) -> "Registry":
    from geardiag.tracking.location import Location

    name = name or current_params().tracking.model
    if name is None:
        raise InputError("This pipeline registers no model: tracking.model is null.")
    location = Location(project_root())
    if not location.server and not location.database.exists():
        raise InputError("No model is registered yet. Run `dvc repro` first.")

    from geardiag.tracking.registry import Registry
    from geardiag.tracking.store import Store

    return Registry(Store(location), name)
