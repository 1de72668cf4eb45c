"""Hash the user's files, wherever they lie, so that DVC notices any that is added, removed or changed."""

import hashlib
import json
import os
from pathlib import Path

from geardiag.cycles.readers.formats import files_under
from geardiag.cycles.readers.ingest import files_to_read
from geardiag.cycles.readers.names import listed
from geardiag.errors import InputError
from geardiag.settings.layout import COPIED, CYCLES, INVENTORY, RAW, RECORDINGS, project_root
from geardiag.settings.params import Params
from geardiag.settings.recordings import Recordings
from geardiag.stages.progress import say


def run(params: Params) -> None:
    recordings = locate_recordings(params)
    labels = recordings.labels
    if not labels.exists() and INVENTORY.exists() and CYCLES.exists():
        say(f"{labels} is not on this machine, so DVC's version of the recordings is used.")
        return
    files = files_to_read(recordings)
    _refuse_to_lose(files)
    INVENTORY.write_text(json.dumps({os.path.relpath(file, labels.parent): _sha256(file) for file in files}, indent=1))


def locate_recordings(params: Params) -> Recordings:
    """Their path starts from the real project, and an experiment may run in a scratch copy of it."""
    assert params.recordings
    labels = Path(os.path.relpath(project_root() / params.recordings.labels))
    return params.recordings.model_copy(update={"labels": labels})


def _refuse_to_lose(files: list[Path]) -> None:
    """DVC empties the folder before `ingest` fills it again."""
    copies = COPIED.read_bytes().splitlines() if COPIED.exists() else []
    ours = {CYCLES, COPIED, *(RECORDINGS / os.fsdecode(name) for name in copies)}
    strangers = [file for file in files_under(RAW) if file not in ours]
    originals = [file for file in files if file.resolve().is_relative_to(RAW.resolve())]
    if at_risk := strangers or originals:
        raise InputError(
            f"Each run replaces {RAW}, so it would delete {listed(map(str, at_risk), 5)}. Keep your files in another "
            "folder, and give their place as recordings.labels."
        )


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
