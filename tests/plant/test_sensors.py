from dataclasses import replace

import numpy as np
import pytest

from geardiag.plant.draws import draw_gear, generator
from geardiag.plant.regimes import Flaw, SensorErrors
from geardiag.plant.sensors import draw_readings, filtered, lagged, logged_slowly
from geardiag.readers.resample import resample


def test_a_lag_answers_a_step_with_an_exponential():
    step = np.append(10, np.full(50, 30.0))
    assert lagged(step, 8) == pytest.approx(30 - 20 * np.exp(-np.arange(51) / 8))


@pytest.mark.parametrize("ratio", [0.5, 1, 4])
def test_the_filter_has_butterworths_gain(ratio):
    wave = np.sin(2 * np.pi * 0.005 * ratio * np.arange(4000))
    assert filtered(wave, 0.005)[2000:].max() == pytest.approx((1 + ratio**4) ** -0.5, rel=0.01)


def test_a_slow_log_is_what_the_readers_make_of_such_a_file():
    readings = np.random.default_rng(0).normal(size=(2, 101))
    read = resample(np.arange(21) / 20, readings[:, ::5], 100, 101)
    assert logged_slowly(readings, 5, held=False) == pytest.approx(read)
    assert logged_slowly(readings, 5, held=True)[0, :10].tolist() == readings[0, [0, 5]].repeat(5).tolist()


def test_flaws_come_in_their_share_of_the_cycles_and_at_their_size(plant):
    flaws = {"saturation": Flaw(0.3, (1, 1)), "floor": Flaw(1, (0, 0)), "bits": Flaw(1, (8, 8))}
    regime = replace(plant.regimes["wide"], sensors=SensorErrors(), logging=flaws)
    ramp = plant.full_scale * np.linspace(-0.5, 1.5, 2000)
    shares = np.array([draw_readings(ramp, plant, regime, generator(0, n)) for n in range(500)]) / plant.full_scale
    assert np.mean(shares.max(axis=(1, 2)) < 1.01) == pytest.approx(0.3, abs=0.05)
    assert np.unique((256 * shares).round(3)).tolist() == list(range(385))


def test_tolerances_leave_some_gears_as_assumed_and_take_others_to_their_ends(plant):
    masses = np.array([draw_gear(plant, "wide", {}, generator(0, n))["leg.mass"] for n in range(3000)])
    assert np.mean(masses == 200) == pytest.approx(0.4, abs=0.03)
    assert (masses.min(), masses.max()) == pytest.approx((150, 250), abs=4)
