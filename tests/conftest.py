import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests run two at a time.

import pytest
from hypothesis import settings

from projects import ONLY_TREES, Project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def quick(tmp_path_factory):
    """A finished project with one quick model, which is champion. Copy it before changing it."""
    project = Project.small(tmp_path_factory.mktemp("quick") / "project", ONLY_TREES)
    project.run("dvc", "repro")
    project.run("geardiag", "simulate", "--fault", "actuator_leak=0.02", "--regime", "field", "-o", "leak.csv")
    project.commit()
    return project


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """Every stage of the default pipeline, on few cycles and epochs."""
    epochs = {f"networks.{name}.epochs": 2 for name in ("PyramidNet", "CNN", "DDCNN", "DDCNN2")}
    project = Project.small(tmp_path_factory.mktemp("full") / "project", epochs | {"networks.ResidualNet.epochs": 10})
    project.log.write_text(project.run("dvc", "repro").stdout)
    return project
