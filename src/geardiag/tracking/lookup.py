"""Find and load a registered model. A local store is read directly, because MLflow is slow to import."""

import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.request import url2pathname

from geardiag.errors import InputError
from geardiag.inference.manifest import MANIFEST
from geardiag.inference.model import Model
from geardiag.settings.layout import project_root
from geardiag.tracking.location import Location
from geardiag.tracking.tags import INSIDE_MODEL
from geardiag.tracking.versions import CHAMPION, load_folder, resolve_version

if TYPE_CHECKING:
    from geardiag.tracking.registry import Registry

MODEL_URI = re.compile(r"(?:models:/(?P<name>[\w-]+)[@/])?(?P<version>[\w-]+)")


def find_model(reference: str) -> tuple[str, Model]:
    """The model that an alias, a version, a models:/ URI or an exported folder names, and its exact name."""
    if reference != CHAMPION and Path(reference, MANIFEST).is_file():
        return str(Path(reference)), load_folder(Path(reference), Path(reference))
    if not (match := MODEL_URI.fullmatch(reference)):
        raise InputError(f"{reference} is neither a models:/ URI nor a folder from `geardiag export`.")
    location, name = _place_of(match["name"])
    if location.server:
        registry = open_registry(name)
        version = registry.resolve(match["version"])
        return f"models:/{name}/{version}", registry.load(version)
    stored = (
        "SELECT version, storage_location FROM model_versions WHERE name = ? AND current_stage != 'Deleted_Internal'"
    )
    folders = {str(version): uri for version, uri in sorted(location.query(stored, name))}
    aliases = location.query("SELECT alias, version FROM registered_model_aliases WHERE name = ?", name)
    version = resolve_version(name, match["version"], list(folders), {alias: str(each) for alias, each in aliases})
    folder = Path(url2pathname(location.after_move(folders[version]).removeprefix("file://")))
    return f"models:/{name}/{version}", load_folder(folder / INSIDE_MODEL, folder)


def open_registry(name: str | None = None) -> "Registry":
    """That registered model of the enclosing project, by default its pipeline's."""
    location, name = _place_of(name)

    from geardiag.tracking.registry import Registry
    from geardiag.tracking.store import Store

    return Registry(Store(location), name)


def _place_of(name: str | None) -> tuple[Location, str]:
    from geardiag.settings.params import current_params  # An exported model needs no settings.

    if (name := name or current_params().tracking.model) is None:
        raise InputError("This pipeline registers no model: tracking.model is null.")
    location = Location(project_root())
    if not location.server and not location.database.exists():
        raise InputError("No model is registered yet. Run `dvc repro` first.")
    return location, name
