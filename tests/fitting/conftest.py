import numpy as np
import pytest

from geardiag.cycles.gear import read_healthy
from geardiag.settings.recordings import OwnGear

import rigs


@pytest.fixture(scope="session")
def rig():
    return rigs.RIGS["commuter"]


@pytest.fixture(scope="session")
def cycles(rig):
    """Healthy ones, as its logger exports them."""
    rng = np.random.default_rng(0)
    return [rigs.as_exported(rigs.record(rig, {"actuator_leak": 0.001}, rng), rig) for _ in range(4)]


@pytest.fixture
def gear(tmp_path):
    """The gear's file. It is empty, which stands for the paper's circuit, until a test writes it."""
    (tmp_path / "gear.toml").touch()
    return tmp_path / "gear.toml"


@pytest.fixture
def read(tmp_path, gear):
    """The cycle table of these exported cycles."""

    def table(cycles, **settings):
        (folder := tmp_path / f"healthy-{len(list(tmp_path.iterdir()))}").mkdir()
        for number, cycle in enumerate(cycles):
            cycle.to_csv(folder / f"{number}.csv", index=False)
        return read_healthy(OwnGear(drawings=gear, healthy=folder, **settings)).table

    return table
