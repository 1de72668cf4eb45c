"""Tell a user's files from ours in the folders that DVC empties."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from geardiag.errors import InputError
from geardiag.files import PARTIAL
from geardiag.inference.manifest import GRAPH, PACKAGE_FILES
from geardiag.readers.names import listed
from geardiag.settings import layout
from geardiag.settings.params import Params

MADE_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}
IN_RAW = (layout.CYCLES, layout.HELD_OUT, layout.NOISELESS, layout.CALIBRATION, layout.UNSEEN, layout.COPIED)
OURS = {  # By folder, the files that stages write. MODEL stands for a model's name.
    layout.RAW: [path.name for path in IN_RAW],
    layout.OWN_GEAR: [layout.HEALTHY.name, layout.LABELLED.name],
    layout.FITTED: ["gear.toml", "faults.toml", "regimes.toml", "unseen.toml", "mismatch.npz", layout.LEFT_OUT.name],
    layout.FIT_REPORT: [path.name for path in (layout.FIT_PAGE, layout.FIT_SUMMARY, layout.FIT_OVERLAY)],
    layout.TRAINED / "*": [f"seed-*/{name}" for name in (GRAPH, "training.json", "weights.*")],
    layout.PACKAGES: [f"MODEL/{name}" for name in PACKAGE_FILES],
    layout.FIGURES: ["signatures.png", "comparison.png", "curves.png", "confusion_matrix_MODEL.png"],
    layout.PLOTS: ["curves.json", "noise.json", "confusion.json"],
}


def refuse_to_delete_users_files(params: Params) -> None:
    """Stop the run before DVC empties a folder that holds one."""
    if theirs := [file.as_posix() for file in _users_files(params)]:
        raise InputError(
            f"A run would delete {listed(theirs)}, because it replaces all that its stages write. "
            "Keep your own files in another folder."
        )


def ignore_rules() -> Iterator[str]:
    """Lines for .dvcignore that hide users' files from the forced checkout with which `dvc exp run` starts."""
    for folder, names in OURS.items():
        place, patterns = f"**/{folder.as_posix()}", [name.replace("MODEL", "*") for name in names]
        for _ in range(patterns[0].count("/")):
            yield from (f"{place}/*", f"!{place}/*/")
            place += "/*"
        yield from (f"{place}/*", *(f"!{place}/{pattern.rpartition('/')[2]}" for pattern in patterns))
    yield from (f"!**/{layout.RECORDINGS.as_posix()}{below}" for below in ("", "/**"))


def _users_files(params: Params) -> Iterator[Path]:
    models = [f"{name}{seed}" for name in _model_names(params) for seed in ("", "-seed-*")]
    lines = layout.COPIED.read_bytes().splitlines() if layout.COPIED.exists() else []
    copies = {layout.RECORDINGS / os.fsdecode(line) for line in lines}
    for place, folder in [(each, found) for each in OURS for found in Path().glob(each.as_posix())]:
        patterns = {name.replace("MODEL", model) for name in OURS[place] for model in models}
        for file in sorted(set(folder.rglob("*")) - copies):
            name = PARTIAL.sub("", file.relative_to(folder).as_posix())
            is_ours = any(fnmatchcase(name, pattern) for pattern in patterns)
            if file.is_file() and not is_ours and file.name not in MADE_BY_FILE_MANAGERS:
                yield file


def _model_names(params: Params) -> set[str]:
    """Today's models, and the earlier ones whose outputs may still be here.

    `dvc exp run` removes the trainings of a model that has left params.yaml, but keeps its package and its figure.
    """
    names = {*params.model_names, *(folder.parent.name for folder in layout.TRAINED.glob("*/seed-*"))}
    if layout.LOCK.exists():
        names.update(re.findall(rf"path: {layout.TRAINED.as_posix()}/(\S+)", layout.LOCK.read_text("utf-8")))
    return names
