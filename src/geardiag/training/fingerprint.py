"""Short hashes by which work is recognised again: in a checkpoint, a study, a run or the registry."""

import hashlib
import json
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
TRAINING_CODE = (
    "networks/**/*.py",
    "training/*.py",
    "cycles/table.py",
    "inference/statistics.py",
    "inference/task.py",
    "inference/window.py",
    "settings/shapes.py",
    "stages/baseline.py",
    "stages/train.py",
    "stages/workbench.py",
)


def fingerprint(*ingredients: object) -> str:
    """Of JSON-like values and of the training code, so that nothing resumes from other code's work."""
    code = [digest_folder(PACKAGE, pattern) for pattern in TRAINING_CODE]
    return hashlib.sha256(json.dumps([ingredients, code], sort_keys=True).encode()).hexdigest()[:16]


def digest_folder(folder: Path, pattern: str = "*") -> str:
    digest = hashlib.sha256()
    for file in sorted(folder.rglob(pattern)):
        digest.update(file.relative_to(folder).as_posix().encode() + b"\0" + file.read_bytes())
    return digest.hexdigest()[:16]
