"""The user's recordings as a cycle table, with a copy of the files for DVC to version."""

import os
import shutil

from geardiag.cycles.overlaps import with_overlaps
from geardiag.cycles.recorded import ingest
from geardiag.cycles.table import write_table
from geardiag.files import below_common_folder
from geardiag.pipeline.stages.inventory import locate_recordings
from geardiag.progress import Progress, say
from geardiag.settings.layout import COPIED, CYCLES, RECORDINGS
from geardiag.settings.params import Params


def run(params: Params) -> None:
    ingested = ingest(locate_recordings(params), Progress("Reading").show)
    for note in ingested.notes:
        say(note)
    write_table(with_overlaps(ingested.table), CYCLES)
    names = below_common_folder(ingested.files)[1]
    COPIED.write_bytes(b"\n".join(os.fsencode(name.as_posix()) for name in names))
    for file, name in zip(ingested.files, names, strict=True):
        (RECORDINGS / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, RECORDINGS / name)
