"""The user's recordings as a cycle table, with a copy of the files for DVC to version."""

import os
import shutil
from pathlib import Path

from geardiag.cycles.readers.ingest import ingest
from geardiag.cycles.table import write_table
from geardiag.settings.layout import COPIED, CYCLES, RECORDINGS
from geardiag.settings.params import Params
from geardiag.stages.inventory import locate_recordings
from geardiag.stages.progress import Progress, say


def run(params: Params) -> None:
    ingested = ingest(locate_recordings(params), Progress("Reading", 0).show)
    for note in ingested.notes:
        say(note)
    write_table(ingested.table, CYCLES)
    files = [Path(os.path.abspath(file)) for file in ingested.files]  # noqa: PTH100 (links keep their place)
    top = Path(os.path.commonpath([file.parent for file in files]))
    COPIED.write_bytes(b"\n".join(bytes(file.relative_to(top)) for file in files))
    for file in files:
        copy = RECORDINGS / file.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
