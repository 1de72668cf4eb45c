import pytest

from interruptions import survive

pytestmark = pytest.mark.services


def test_the_pipeline_survives_kills_at_seeded_random_times(tmp_path):
    assert survive(tmp_path, kills=4).total() == 4
