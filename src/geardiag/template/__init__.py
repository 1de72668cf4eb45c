"""The one source of every pipeline: a new project's, this repository's and its studies'."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from geardiag.plant.parameters import PACKAGED
from geardiag.stages.outputs import ignore_rules

FOLDER = Path(str(files(__name__)))
PLANT = Path("data/plant")
FIXED_FILES = {  # Each is stored without its leading dot, so that no tool acts on it here.
    "dvc_config": ".dvc/config",
    "dvc_gitignore": ".dvc/.gitignore",
    "dvcignore": ".dvcignore",
    "gitattributes": ".gitattributes",
    "gitignore": ".gitignore",
    "mlruns_readme.md": "mlruns/README.md",
}

_environment = Environment(
    loader=PackageLoader(__name__, "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)  # JSON is YAML.


def pipeline(recorded: bool = False, search: bool = True, study: bool = False, own_gear: bool = False) -> str:
    """The text of dvc.yaml, for a project or for the paper `study`."""
    template = _environment.get_template("dvc.yaml.jinja")
    return template.render(recorded=recorded, search=search, study=study, own_gear=own_gear)


def project_files(recordings: dict[str, Any] | None = None, gear: dict[str, Any] | None = None) -> dict[str, str]:
    """By path, the files that make a project. It simulates the packaged gear unless given one of these two."""
    texts = {path: (FOLDER / "files" / name).read_text(encoding="utf-8") for name, path in FIXED_FILES.items()}
    texts[".dvcignore"] += "\n".join(
        ["\n# Of the output folders, DVC sees only what the stages write.", *ignore_rules(), ""]
    )
    unlabelled = recordings is not None and not recordings["targets"]
    texts["dvc.yaml"] = pipeline(recordings is not None, search=not (gear or unlabelled), own_gear=gear is not None)
    params = _environment.get_template("params.yaml.jinja")
    texts["params.yaml"] = params.render(recordings=recordings, gear=gear, unlabelled=unlabelled)
    if recordings is None and gear is None:
        plant = sorted(PACKAGED.glob("*.toml"))
        texts |= {(PLANT / file.name).as_posix(): file.read_text(encoding="utf-8") for file in plant}
    return texts


def repository_files() -> dict[str, str]:
    return project_files() | {
        "studies/paper/dvc.yaml": pipeline(search=False, study=True),
    }
