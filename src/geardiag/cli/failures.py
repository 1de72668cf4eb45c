"""Tell failures that a user can act on from faults of ours, which keep their traceback."""

import errno
import re

from geardiag.errors import GeardiagError, StoreError, causes

# What SQLite and torch say in place of ENOSPC
DISK_FULL = re.compile("No space left on device|database or disk is full|file write failed|unexpected pos")
CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


def explain_failure(error: Exception) -> GeardiagError | None:
    if any(DISK_FULL.search(str(cause)) or getattr(cause, "errno", None) == errno.ENOSPC for cause in causes(error)):
        return GeardiagError("The disk is full. Free some space and run the command again; finished work is kept.")
    if isinstance(error, GeardiagError):
        return error
    if isinstance(error, OSError) and error.filename:
        return GeardiagError(f"{error.filename}: {error.strerror}.")
    # By name, because importing these libraries would slow every command.
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"MlflowException", "OperationalError", "StorageInternalError"}:
        # The database driver's own words, because Optuna blames a lost connection on invalid data.
        reason = next((cause.orig for cause in causes(error) if hasattr(cause, "orig")), error)
        return StoreError(f"The store failed: {CREDENTIALS.sub('', str(reason))}")
    return GeardiagError(str(error)) if "RefusedError" in kinds else None
