"""Outlive a `dvc repro`, and mend the files that it was rewriting if it was stopped.

DVC empties dvc.lock after each stage before it writes it again, and will not start while it is half written. No stage
can help by then, so a process in a session of its own waits for DVC to end. Otherwise it touches nothing.
"""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import PureWindowsPath

import psutil

from geardiag.settings.layout import LOCK, SCRATCH, checkout_root

LOCK_BEFORE = SCRATCH / "dvc.lock.before"
PATHS_IN_USE = ".dvc/tmp/rwlock"


def start_guard() -> None:
    if (dvc := _dvc_process()) is None:
        return
    LOCK_BEFORE.unlink(missing_ok=True)
    if LOCK.exists():
        SCRATCH.mkdir(exist_ok=True)
        shutil.copyfile(LOCK, LOCK_BEFORE)
    quiet = subprocess.DEVNULL  # An open pipe would hold up whoever reads DVC's output.
    command = [sys.executable, "-P", "-m", __name__, str(dvc.pid)]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _dvc_process() -> psutil.Process | None:
    with suppress(psutil.Error):
        for parent in psutil.Process().parents()[:3]:  # A shell and a launcher may stand between.
            if any(PureWindowsPath(word).name.lower() in ("dvc", "dvc.exe") for word in parent.cmdline()[:3]):
                return parent
    return None


def _guard(pid: int) -> None:
    from dvc.exceptions import DvcException
    from dvc.schema import COMPILED_LOCKFILE_SCHEMA
    from dvc.utils import strictyaml

    paths_in_use = checkout_root() / PATHS_IN_USE
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait()
    try:
        json.loads(paths_in_use.read_bytes())
    except ValueError:
        paths_in_use.unlink()
    try:
        strictyaml.load(str(LOCK), COMPILED_LOCKFILE_SCHEMA)
    except DvcException:
        if LOCK_BEFORE.exists():
            LOCK_BEFORE.replace(LOCK)  # DVC's run cache has the stages since.
        else:
            LOCK.unlink()


if __name__ == "__main__":
    _guard(int(sys.argv[1]))
