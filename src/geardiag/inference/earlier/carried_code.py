"""Run the inference code that a model of an earlier release carries, as MLflow does when it serves the model.

Only the very code of a release is run, so a model's folder cannot make geardiag run anything else.
"""

import hashlib
import importlib
import sys
from collections.abc import Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

RELEASES = {"06326b2210246ebd9a583109852d003593b772264fa3ea8d3be169f45b3d4338": "0.2.0"}  # By `code_hash`


def released_code(mlflow_model: Path) -> ModuleType | None:
    """The module `model` of the code that it carries, if that is a release's."""
    # Git may have changed the line ends.
    sources = {file.stem: file.read_bytes().replace(b"\r\n", b"\n") for file in mlflow_model.glob("code/*/*.py")}
    release = RELEASES.get(code_hash(sources))
    return _import(f"geardiag_release_{release.replace('.', '_')}", sources) if release else None


def code_hash(sources: Mapping[str, bytes]) -> str:
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


def _import(package: str, sources: Mapping[str, bytes]) -> ModuleType:
    """The package's `model`, from the bytes that were hashed, and never from the folder or its compiled files."""
    importer = _Importer(package, sources)
    sys.meta_path.insert(0, importer)
    try:
        return importlib.import_module(f"{package}.model")
    finally:
        sys.meta_path.remove(importer)


class _Importer(MetaPathFinder, Loader):
    def __init__(self, package: str, sources: Mapping[str, bytes]) -> None:
        self._package, self._sources = package, sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        return ModuleSpec(name, self, is_package=not module) if package == self._package else None

    def exec_module(self, module: ModuleType) -> None:
        source = self._sources[module.__name__.partition(".")[2] or "__init__"]
        exec(compile(source, module.__name__, "exec"), vars(module))
