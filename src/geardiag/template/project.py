"""Make a new project."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from geardiag.errors import InputError
from geardiag.files import relative_path, write_text
from geardiag.settings import layout
from geardiag.settings.recordings import Recordings
from geardiag.template import FOLDER, PLANT, project_files

WRITTEN_LATER = (
    "data.dvc",
    "dvc.lock",
    *(path.as_posix() for path in (layout.VERSION, layout.CODE, layout.INVENTORY, layout.RAW, layout.SPLITS.parent)),
    *(path.as_posix() for path in (layout.MODELS, layout.REPORTS)),
)


def create_project(folder: Path, recordings: Recordings | None = None, files: Sequence[Path] = ()) -> None:
    """Write a project that simulates, or that learns from recordings. Their `files` stay where they are."""
    folder = folder.resolve()
    texts = project_files() if recordings is None else _recordings_project(folder, recordings, files)
    texts["README.md"] = (FOLDER / "files/project_readme.md").read_text(encoding="utf-8")
    refuse_clashes(folder, [*texts, *WRITTEN_LATER])
    write_files(folder, texts)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    if recordings is None:
        hash_plant(folder)


def refuse_clashes(folder: Path, paths: Sequence[str]) -> None:
    if clashes := [path for path in paths if (folder / path).exists()]:
        raise InputError(f"{folder} already has {', '.join(clashes)}. Choose another folder; nothing was written.")


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    for path, text in texts.items():
        write_text(folder / path, text)


def hash_plant(folder: Path) -> None:
    """Write data.dvc. It has `cache: false`, so that git holds the files and a fresh clone needs no `dvc pull`."""
    write_text(folder / "data.dvc", f"outs:\n- path: {PLANT.as_posix()}\n  hash: md5\n  cache: false\n")
    subprocess.run([sys.executable, "-m", "dvc", "commit", "--force", "--quiet", "data.dvc"], cwd=folder, check=True)


def _recordings_project(folder: Path, recordings: Recordings, files: Sequence[Path]) -> dict[str, str]:
    def relative(path: Path) -> Path:
        return relative_path(path.parent.resolve() / path.name, folder)

    if recordings.labels.resolve() == folder:
        raise InputError("The project's own folders would be read as classes. Give the project a folder of its own.")
    texts = project_files(recordings.model_dump(mode="json") | {"labels": relative(recordings.labels).as_posix()})
    if inside := [path for path in map(relative, files) if not (path.is_absolute() or path.parts[0] == "..")]:
        # By kind, so that git also passes over those that are added later.
        patterns = {f"*{_literal(path.suffix)}" if path.suffix else f"/{_literal(path.parts[0])}" for path in inside}
        texts[".gitignore"] += "\n".join(["\n# The recordings", *sorted(patterns), ""])
    return texts


def _literal(path: str) -> str:
    return "".join(f"\\{character}" if character in "\\*?[ " else character for character in path)
