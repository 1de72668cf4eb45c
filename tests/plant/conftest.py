import shutil
from pathlib import Path

import pytest

from geardiag.plant.parameters import load_plant

FOLDER = Path(__file__).parents[2] / "data" / "plant"


@pytest.fixture(scope="session")
def plant():
    return load_plant(FOLDER)


@pytest.fixture
def folder(tmp_path):
    """A copy of the plant files as release 0.2.0 wrote them, with no circuit of their own."""
    return shutil.copytree(Path(__file__).parents[1] / "stored/plant-0.2.0", tmp_path / "plant")


@pytest.fixture
def edit(folder):
    """Replace the first occurrence of some text in a copy of the plant files."""

    def replace(file, old, new):
        text = (folder / file).read_text(encoding="utf-8")
        assert old in text
        (folder / file).write_text(text.replace(old, new, 1), encoding="utf-8")

    return replace
