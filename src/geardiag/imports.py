"""The code that a module runs, found by following its imports, and the classes that settings name."""

import hashlib
import importlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import grimp

from geardiag.errors import InputError

PACKAGE = Path(__file__).parent


def load_class(reference: str) -> Any:
    """Import `module:Class`. A user's own module may lie in the current folder."""
    module, _, name = reference.partition(":")
    _locate(module)
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        if _is_ours(module):
            raise
        raise InputError(f"Cannot load {reference}: {type(error).__name__}: {error}") from error


def code_hashes(modules: Iterable[str]) -> dict[str, str]:
    """By name, a hash of each file that the modules run: geardiag's and the user's, but no other library's."""
    files: dict[str, Path] = {}
    ours = []
    for module in modules:
        own, imported = ({}, [module]) if _is_ours(module) else _users_code(module)
        files |= own
        ours += imported
    files |= {file.relative_to(PACKAGE.parent).as_posix(): file for file in _our_code(ours)}
    # Git may check files out with either line end.
    contents = {name: file.read_bytes().replace(b"\r\n", b"\n") for name, file in sorted(files.items())}
    return {name: hashlib.sha256(content).hexdigest()[:16] for name, content in contents.items()}


def all_modules() -> set[str]:
    return _import_graph().modules


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE.name


@cache
def _import_graph() -> grimp.ImportGraph:
    graph = grimp.build_graph(PACKAGE.name, exclude_type_checking_imports=True, cache_dir=None)
    for module in graph.modules - {PACKAGE.name}:
        graph.add_import(importer=module, imported=module.rpartition(".")[0])  # Importing it runs its package too.
    return graph


def _our_code(modules: Iterable[str]) -> Iterator[Path]:
    graph = _import_graph()
    roots = graph.modules & {*modules}
    for module in roots.union(*map(graph.find_upstream_modules, roots)):
        path = PACKAGE.parent.joinpath(*module.split("."))
        if path.with_suffix(".py").is_file():
            yield path.with_suffix(".py")
        else:
            yield from [path / "__init__.py", *path.glob("pages/*.html")]


def _users_code(module: str) -> tuple[dict[str, Path], list[str]]:
    """The user's files that `module` imports, by name, and the modules of geardiag that those import."""
    top = _locate(module)
    if top.parent != Path.cwd():  # Installed beside libraries, which following its imports would wander into
        files = top.rglob("*.py") if top.is_dir() else [top]
        return {file.relative_to(top.parent).as_posix(): file for file in files}, []
    finder = _FolderFinder([str(top.parent)])
    try:
        finder.import_hook(module)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"Cannot load {module}: {error}") from error
    paths = [Path(file) for each in finder.modules.values() if (file := vars(each)["__file__"])]
    ours = [name for name in vars(finder)["badmodules"] if _is_ours(name)]
    return {path.relative_to(top.parent).as_posix(): path for path in paths}, ours


class _FolderFinder(ModuleFinder):
    """grimp reads packages only, and a user's network is usually a lone file."""

    def find_module(self, name: str, path: Any, parent: Any = None) -> Any:
        for folder in (Path(each, name) for each in path or self.path):
            if folder.is_dir() and not (folder / "__init__.py").exists() and not folder.with_suffix(".py").exists():
                return None, str(folder), ("", "", _PACKAGE_FOLDER)  # Python imports from it, but ModuleFinder fails.
        return super().find_module(name, path, parent)

    def load_package(self, name: str, folder: str) -> Any:
        if Path(folder, "__init__.py").exists():
            return super().load_package(name, folder)
        package = self.add_module(name)
        vars(package)["__path__"] = [folder]
        return package


_PACKAGE_FOLDER = 5  # ModuleFinder's code for one


def _locate(module: str) -> Path:
    """The file or folder of the module's top package. The current folder becomes importable."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    spec = find_spec(module.partition(".")[0])
    if spec is None:
        raise InputError(f"There is no {module.replace('.', '/')}.py beside params.yaml, and no such module installed.")
    return Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
