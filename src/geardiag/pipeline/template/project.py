"""Make a new project."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from geardiag.errors import InputError
from geardiag.files import relative_path, write_text
from geardiag.pipeline.template import FOLDER, PLANT, project_files
from geardiag.settings import layout
from geardiag.settings.recordings import OwnGear, Recordings
from geardiag.settings.sorts import OWN_GEAR

DRAWINGS = "gear.toml"
WRITTEN_LATER = (
    "data.dvc",
    "dvc.lock",
    *(path.as_posix() for path in (layout.VERSION, layout.CODE, layout.INVENTORY, layout.RAW, layout.SPLITS.parent)),
    *(path.as_posix() for path in (layout.OWN_GEAR, layout.FITTED, layout.MODELS, layout.REPORTS)),
)


def create_project(folder: Path, recordings: Recordings | None = None, files: Sequence[Path] = ()) -> None:
    """Write a project that simulates, or that learns from recordings. Their `files` stay where they are."""
    folder = folder.resolve()
    if recordings is None:
        _create(folder, project_files())
        return hash_plant(folder)
    block = recordings.model_dump(mode="json") | {"labels": _place_of_recordings(recordings.labels, folder)}
    return _create(folder, project_files(recordings.sort, block), files)


def create_gear_project(folder: Path, gear: OwnGear, files: Sequence[Path], choices: Mapping[str, object]) -> None:
    """Write a project that fits the plant to a gear, with a copy of its drawings. `choices` suit its recordings."""
    folder = folder.resolve()
    places = {
        name: p and _place_of_recordings(p, folder)
        for name, p in {"healthy": gear.healthy, "labelled": gear.labelled}.items()
    }
    texts = project_files(OWN_GEAR, {**gear.model_dump(mode="json"), **choices, **places})
    if gear.drawings.resolve() != folder / DRAWINGS:
        texts[DRAWINGS] = gear.drawings.read_text(encoding="utf-8-sig")
    _create(folder, texts, files)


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


def _create(folder: Path, texts: dict[str, str], recordings: Sequence[Path] = ()) -> None:
    texts["README.md"] = (FOLDER / "files/project_readme.md").read_text(encoding="utf-8")
    relative = (_relative(path, folder) for path in recordings)
    if inside := [path for path in relative if not (path.is_absolute() or path.parts[0] == "..")]:
        # By kind, so that git also passes over those that are added later.
        patterns = {f"*{_literal(path.suffix)}" if path.suffix else f"/{_literal(path.parts[0])}" for path in inside}
        texts[".gitignore"] += "\n".join(["\n# The recordings", *sorted(patterns), ""])
    refuse_clashes(folder, [*texts, *WRITTEN_LATER])
    write_files(folder, texts)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)


def _place_of_recordings(place: Path, folder: Path) -> str:
    if folder.is_relative_to(place.resolve()):
        raise InputError("The project's own folders would be read as recordings. Give the project a folder of its own.")
    return _relative(place, folder).as_posix()


def _relative(path: Path, folder: Path) -> Path:
    return relative_path(path.parent.resolve() / path.name, folder)


def _literal(path: str) -> str:
    return "".join(f"\\{character}" if character in "\\*?[ " else character for character in path)
