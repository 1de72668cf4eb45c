import subprocess
import sys
from pathlib import Path

import pytest

import interruptions
from projects import Project

pytestmark = pytest.mark.services

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def test_the_pipeline_survives_kills_at_seeded_random_times(tmp_path):
    assert interruptions.survive(tmp_path, kills=5).total() == 5


def test_the_pipeline_survives_a_disk_that_fills_at_seeded_random_times(tmp_path):
    if subprocess.run([*UNSHARE, "mount", "--types", "tmpfs", "tmpfs", tmp_path]).returncode:
        pytest.skip("This machine lets no user mount a small disk.")
    benchmark = Path(interruptions.__file__).with_name("full_disk.py")
    assert (
        "3 interruptions, and the same result" in Project(tmp_path).run(*UNSHARE, sys.executable, benchmark, 3).stdout
    )
