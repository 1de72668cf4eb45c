"""Writing, naming and hashing files in the same way on every system."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = re.compile(r"(\.[0-9a-f]{8})?\.partial$")  # The end of an unfinished file's name


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a place to write to. It replaces `path` only if the block ends well, so nobody finds half a file."""
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")  # Each writer has its own.
    partial.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a whole file in UTF-8 with Unix line ends, so that it has one hash everywhere."""
    with whole_file(path) as partial:
        partial.write_bytes(text.encode())


def relative_path(path: Path, start: Path = Path()) -> Path:
    """The way from `start` to `path`, or the absolute path if they lie on different drives."""
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return path.absolute()


def below_common_folder(files: Iterable[Path]) -> tuple[Path | None, list[Path]]:
    """The deepest folder that holds all the files, and their paths below it. Across drives there is none."""
    paths = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 (links keep their place)
    if len({path.drive for path in paths}) != 1:
        return None, [Path(path.drive.strip("\\:"), *path.parts[1:]) for path in paths]
    folder = Path(os.path.commonpath([path.parent for path in paths]))
    return folder, [path.relative_to(folder) for path in paths]


def digest(*values: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def digest_folder(folder: Path, pattern: str = "*") -> str:
    """A short hash of the names and contents of the folder's matching files."""
    return digest({file.name: sha256(file) for file in folder.glob(pattern)})
