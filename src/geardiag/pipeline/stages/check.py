"""Runs first and always: refuse bad settings before any work, guard users' files, and hash each stage's code."""

import json
import pkgutil
import shutil
from importlib.metadata import version
from pathlib import Path

from geardiag.errors import InputError
from geardiag.files import digest, digest_folder, sha256, write_text
from geardiag.imports import all_modules, code_hashes
from geardiag.models import modules_of
from geardiag.pipeline import stages
from geardiag.pipeline.stages.dvc_guard import start_guard
from geardiag.pipeline.stages.outputs import refuse_to_delete_users_files
from geardiag.settings.layout import CHECKED, CODE, FIGURES, PIPELINE, RECORDED, VERSION, project_root
from geardiag.settings.params import SEARCHED, Params, channels_of
from geardiag.tracking.location import Location
from geardiag.tracking.tags import RECORDED as RECORDED_TAG


def run(params: Params) -> None:
    start_guard()
    refuse_to_delete_users_files(params)
    if params.search and PIPELINE.exists() and b"stage search" not in PIPELINE.read_bytes():
        raise InputError(f"search: this project's {PIPELINE} has no stage for it. Set search to null.")
    code = _code_by_stage(params)
    everything = digest(code_hashes(all_modules()), code)
    if params.fit:
        plant = params.fit.drawings.is_file() and sha256(params.fit.drawings)
    else:
        plant = params.simulate is not None and _digest_plant(Path(params.simulate.plant))
    settings = digest(params.model_dump(mode="json"), plant, everything)
    if not (CHECKED.exists() and CHECKED.read_text() == settings):  # It takes seconds to import torch and Numba.
        _check_settings(params)
        write_text(CHECKED, settings)
    _check_store(Location(project_root()))
    write_text(VERSION, f"geardiag {version('geardiag')}, code {everything}\n")
    for stale in CODE.glob("*.hashes"):
        stale.unlink()
    write_text(CODE / ".gitignore", "*\n")
    for name, hashes in code.items():
        write_text(CODE / f"{name}.hashes", "".join(f"{each}  {file}\n" for file, each in hashes.items()))


def _digest_plant(path: Path) -> str:
    return sha256(path) if path.is_file() else digest_folder(path, "*.toml")


def _code_by_stage(params: Params) -> dict[str, dict[str, str]]:
    """For each stage, and as `train-NAME` for each model, the hashes of the files that it runs."""
    own = {}
    for name, recipe in params.recipes.items():
        try:
            own[name] = code_hashes(modules_of(recipe))
        except InputError as error:
            raise InputError(f"{params.place_of(name)}: {error}") from error
    names = [module.name for module in pkgutil.iter_modules(stages.__path__)]
    code = {name: code_hashes([f"{stages.__name__}.{name}"]) for name in names}
    own[SEARCHED] = {
        file: each for name in (params.search.spaces if params.search else ()) for file, each in own[name].items()
    }
    code["search"] |= own[SEARCHED]
    for name, hashes in own.items():
        code[f"train-{name}"] = code["train"] | hashes
        code["evaluate"] |= hashes
    return code


def _check_settings(params: Params) -> None:
    from geardiag.search.space import check_recipes

    if params.fit:
        from geardiag.fitting.workflow import check_gear_file

        check_gear_file(params.fit.drawings)
    if params.fit or not (simulate := params.simulate):  # The cycles' length is not known yet.
        return check_recipes(params, length=None)

    from geardiag.plant.parameters import load_plant
    from geardiag.plant.travel import require_healthy_travel
    from geardiag.plant.visibility import seen_by

    plant = load_plant(Path(simulate.plant))
    if simulate.regime not in plant.regimes:
        raise InputError(f"simulate.regime: {simulate.regime!r} is not one of {', '.join(plant.regimes)}.")
    if 4 * params.augment.shift > plant.times[-1]:
        raise InputError(f"augment.shift: {params.augment.shift:g} s is over a quarter of a cycle.")
    if params.evaluate.leave_out:
        raise InputError("evaluate.leave_out is for recordings.")
    check_recipes(params, len(plant.times))
    require_healthy_travel(plant, simulate.regime)
    for dataset in params.datasets:
        seen_by(plant, simulate.regime, channels_of(dataset))
    return None


def _check_store(location: Location) -> None:
    """Remove the outputs that say the results are in the store, if it has lost them. DVC cannot see the store."""
    if location.server:
        from geardiag.tracking.store import check_server

        check_server(location)
    else:
        location.follow_move()
    if not RECORDED.exists():
        return
    recorded = json.loads(RECORDED.read_text())
    same_store = recorded["server"] == location.server_without_credentials
    if not same_store or not (location.server or location.holds_run(RECORDED_TAG, recorded["scores"])):
        RECORDED.unlink()
        shutil.rmtree(FIGURES, ignore_errors=True)
