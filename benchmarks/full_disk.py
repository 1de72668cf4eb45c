"""Fill a small pipeline's disk at seeded random times, and check that it ends as an undisturbed one does.

unshare --map-root-user --mount python benchmarks/full_disk.py [TIMES [SEED]]

The disk is a tmpfs, which `unshare` lets any user mount where only this command sees it.
"""

import subprocess
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from geardiag.settings.layout import SCRATCH

from interruptions import DISTURBED, survive
from projects import Project


def fill(project: Project, dvc: subprocess.Popen[bytes]) -> None:
    filler = project.folder / SCRATCH / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    dvc.wait()
    filler.unlink()
    assert "Traceback" not in (log := project.log.read_text()), log[log.index("Traceback") :]


def survive_full_disks(scratch: Path, times: int, seed: int = 0) -> Counter[str]:
    disk = scratch / DISTURBED
    disk.mkdir()
    subprocess.run(["mount", "--types", "tmpfs", "--options", "size=200m", "tmpfs", disk], check=True)
    try:
        return survive(scratch, times, seed, [partial(fill, Project(disk))])
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print("Stages hit:", dict(survive_full_disks(Path(folder), *map(int, sys.argv[1:] or [22]))))
