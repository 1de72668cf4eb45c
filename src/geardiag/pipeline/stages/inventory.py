"""Hash the user's files, wherever they lie, so that DVC notices any that is added, removed or changed."""

import json
from pathlib import Path

from geardiag.cycles.recorded import files_to_read
from geardiag.errors import InputError
from geardiag.files import relative_path, sha256, write_text
from geardiag.progress import say
from geardiag.readers.names import listed
from geardiag.settings.layout import CYCLES, HEALTHY, INVENTORY, OWN_GEAR, RAW, project_root
from geardiag.settings.params import Params
from geardiag.settings.recordings import OwnGear, Recordings


def run(params: Params) -> None:
    if params.sort.fits_plant:
        gear = locate_gear(params)
        sources = [gear.reading(place) for place in (gear.healthy, gear.labelled) if place]
        table, setting = HEALTHY, "fit.healthy"
    else:
        sources, table, setting = [locate_recordings(params)], CYCLES, "recordings.labels"
    absent = [each.labels for each in sources if not each.labels.exists()]
    if absent and INVENTORY.exists() and table.exists():
        say(f"{absent[0]} is not on this machine, so DVC's version of the recordings is used.")
        return
    files = [file for each in sources for file in files_to_read(each)]
    _refuse_files_in_outputs(files, setting)
    hashes = {relative_path(file, sources[0].labels.parent).as_posix(): sha256(file) for file in files}
    write_text(INVENTORY, json.dumps(hashes, indent=1))


def _refuse_files_in_outputs(files: list[Path], setting: str) -> None:
    for folder in (RAW, OWN_GEAR):
        if inside := [str(file) for file in files if file.resolve().is_relative_to(folder.resolve())]:
            raise InputError(
                f"Each run replaces {folder}, so it would delete {listed(inside, 5)}. Keep your files in another "
                f"folder, and give their place as {setting}."
            )


def locate_recordings(params: Params) -> Recordings:
    """The settings, with a path that leads from here to the files."""
    assert params.recordings
    return params.recordings.model_copy(update={"labels": _from_here(params.recordings.labels)})


def locate_gear(params: Params) -> OwnGear:
    """The same for the recordings of a gear."""
    assert params.fit
    places = {"healthy": params.fit.healthy, "labelled": params.fit.labelled}
    return params.fit.model_copy(update={name: _from_here(place) for name, place in places.items() if place})


def _from_here(place: Path) -> Path:
    """An experiment may run in a scratch copy of the project."""
    return relative_path(project_root() / place)
