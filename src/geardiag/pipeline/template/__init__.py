"""The one source of every pipeline: a new project's, this repository's and its studies'."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from geardiag.pipeline.stages.outputs import ignore_rules
from geardiag.plant.parameters import PACKAGED
from geardiag.settings.sorts import SIMULATED, Sort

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


def pipeline(sort: Sort = SIMULATED, search: bool = True, study: bool = False) -> str:
    """The text of dvc.yaml, for a project or for the paper `study`."""
    template = _environment.get_template("dvc.yaml.jinja")
    return template.render(recorded=sort.has_scarce_cycles, own_gear=sort.fits_plant, search=search, study=study)


def project_files(sort: Sort = SIMULATED, settings: Mapping[str, Any] | None = None) -> dict[str, str]:
    """By path, the files that make a project. `settings` say how a user's recordings are read."""
    texts = {path: (FOLDER / "files" / name).read_text(encoding="utf-8") for name, path in FIXED_FILES.items()}
    rules = ["\n# Of the output folders, DVC sees only what the stages write.", *ignore_rules(), ""]
    texts[".dvcignore"] += "\n".join(rules)
    texts["params.yaml"] = _environment.get_template(f"params/{sort.name}.yaml").render(files=settings)
    texts["dvc.yaml"] = pipeline(sort, search="\nsearch:" in texts["params.yaml"])
    if sort is SIMULATED:
        plant = sorted(PACKAGED.glob("*.toml"))
        texts |= {(PLANT / file.name).as_posix(): file.read_text(encoding="utf-8") for file in plant}
    return texts


def repository_files() -> dict[str, str]:
    return project_files() | {
        "studies/paper/dvc.yaml": pipeline(search=False, study=True),
    }
