"""Runs first and always: refuse bad parameters before any work, and notice a store that lacks the results."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

from geardiag.errors import InputError
from geardiag.plant.parameters import RATE, SAMPLES, load_plant
from geardiag.settings.layout import FIGURES, RECORDED, VERSION, project_root
from geardiag.settings.params import Params
from geardiag.settings.sections import Simulate
from geardiag.stages.dvc_guard import start_guard
from geardiag.tracking.location import Location
from geardiag.tracking.tags import RECORDED as RECORDED_TAG
from geardiag.training.space import SearchSpace, shape_of


def run(params: Params) -> None:
    start_guard()
    if params.simulate:
        _check_simulation(params.simulate, params)
    if params.train.accelerator not in ("auto", "cpu"):
        from geardiag.training.hardware import check_accelerator  # It needs torch, which is slow to import.

        check_accelerator(params.train)
    _check_store(Location(project_root()))
    VERSION.parent.mkdir(exist_ok=True)
    VERSION.write_text(f"geardiag {version('geardiag')}\n")


def check_shapes(params: Params, length: int) -> None:
    for name, network in params.networks.items():
        try:
            shape_of(network, length)
        except InputError as error:
            raise InputError(f"networks.{name}: {error}") from error
    if params.search:
        SearchSpace(params.search.spaces, params.networks, length)


def _check_simulation(simulate: Simulate, params: Params) -> None:
    regimes = load_plant(Path(simulate.plant)).regimes
    if simulate.regime not in regimes:
        raise InputError(f"simulate.regime: {simulate.regime!r} is not one of {', '.join(regimes)}.")
    if 4 * params.augment.shift * RATE > SAMPLES:
        raise InputError(f"augment.shift: {params.augment.shift:g} s is over a quarter of a cycle.")
    if params.evaluate.leave_out:
        raise InputError("evaluate.leave_out is for recordings.")
    check_shapes(params, SAMPLES)


def _check_store(location: Location) -> None:
    """DVC cannot see the store. If it has lost the results, remove the outputs that say they are there."""
    if location.server:
        location.check_server()
    else:
        location.follow_move()
    if not RECORDED.exists():
        return
    recorded = json.loads(RECORDED.read_text())
    same_store = recorded["server"] == location.server_without_credentials
    if not same_store or not (location.server or location.holds_run(RECORDED_TAG, recorded["scores"])):
        RECORDED.unlink()
        shutil.rmtree(FIGURES, ignore_errors=True)
