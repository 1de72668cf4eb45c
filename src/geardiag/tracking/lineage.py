"""The code that a model came from."""

import getpass
import os
import subprocess
from importlib.metadata import version
from pathlib import Path

COMMIT = "mlflow.source.git.commit"
DIRTY = "git.dirty"


def lineage_tags() -> dict[str, str]:
    # A stage changes dvc.lock as it goes, which says nothing about the code.
    changes = _git("status", "--porcelain", "--", ":/", ":(top,exclude,glob)**/dvc.lock")
    pipeline = Path(_git("rev-parse", "--show-prefix"), "dvc.yaml").as_posix()
    tags = {
        COMMIT: _git("rev-parse", "--verify", "--quiet", "HEAD") or "none",
        DIRTY: str(bool(changes)).lower(),
        "mlflow.user": current_user(),
        "geardiag.version": version("geardiag"),
        "pipeline": pipeline,
        "mlflow.source.name": pipeline,  # Without it, a run's page shows no commit.
        "mlflow.source.type": "LOCAL",
    }
    return tags | ({"dvc.experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {})


def current_user() -> str:
    return _git("config", "user.name") or getpass.getuser()


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout.strip()
