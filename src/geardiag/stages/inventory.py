"""Hash the user's files, wherever they lie, so that DVC notices any that is added, removed or changed."""

import json

from geardiag.cycles.recorded import files_to_read
from geardiag.errors import InputError
from geardiag.files import relative_path, sha256, write_text
from geardiag.progress import say
from geardiag.readers.names import listed
from geardiag.settings.layout import CYCLES, INVENTORY, RAW, project_root
from geardiag.settings.params import Params
from geardiag.settings.recordings import Recordings


def run(params: Params) -> None:
    recordings = locate_recordings(params)
    labels = recordings.labels
    if not labels.exists() and INVENTORY.exists() and CYCLES.exists():
        say(f"{labels} is not on this machine, so DVC's version of the recordings is used.")
        return
    files = files_to_read(recordings)
    if copies := [str(file) for file in files if file.resolve().is_relative_to(RAW.resolve())]:
        raise InputError(
            f"Each run replaces {RAW}, so it would delete {listed(copies, 5)}. Keep your files in another folder, "
            "and give their place as recordings.labels."
        )
    hashes = {relative_path(file, labels.parent).as_posix(): sha256(file) for file in files}
    write_text(INVENTORY, json.dumps(hashes, indent=1))


def locate_recordings(params: Params) -> Recordings:
    """The settings, with a path that leads from here to the files. An experiment may run in a scratch copy."""
    assert params.recordings
    labels = relative_path(project_root() / params.recordings.labels)
    return params.recordings.model_copy(update={"labels": labels})
