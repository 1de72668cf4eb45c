from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.stats import kstest

from geardiag.plant.draws import draw_faults, draw_gear, generator
from geardiag.plant.sensors import draw_readings

FIELD = {
    "leg.drag": (0.72, 1.68),
    "actuator.friction": (0.7, 1.3),
    "pump.speed": (4500, 5500),
    "accumulator.precharge": (106.2, 129.8),
    "lever.up_time": (1.5, 2.5),
    "lever.neutral_time": (14.5, 15.5),
    "lever.down_time": (15.5, 16.5),
    "oil.viscosity": (8, 60),
    "oil.air_content": (0.1, 2),
    "right_throttle.diameter": (2.75, 3.25),
    "left_throttle.diameter": (2.1, 2.3),
    "pump.leak": (0, 0.5),
    "actuator.leak": (0, 0.004),
}
IDEAL = {
    "leg.drag": (1.152, 1.248),
    "actuator.friction": (0.97, 1.03),
    "pump.speed": (4950, 5050),
    "accumulator.precharge": (116.82, 119.18),
}
PAPER_FAULTY = [(5.25, 15), (1, 2.375), (1, 1.9), (3.15, 5), (0.0105, 0.05)]


def assert_uniform(values, low, high):
    shares = (np.asarray(values) - low) / (high - low)
    assert 0 <= shares.min() < 0.02
    assert 0.98 < shares.max() <= 1
    assert kstest(shares, "uniform").pvalue > 1e-3


@pytest.mark.parametrize(("regime", "ranges"), [("ideal", IDEAL), ("field", FIELD), ("wear", FIELD)])
def test_healthy_gears_fill_the_regimes_ranges_and_vary_in_nothing_else(plant, regime, ranges):
    gears = [draw_gear(plant, regime, {}, generator(0, i)) for i in range(600)]
    assert {key for key, value in gears[0].items() if value != plant.nominal[key]} == set(ranges)
    for key, ends in ranges.items():
        scale = np.log if key == "oil.viscosity" else np.asarray
        assert_uniform(scale([gear[key] for gear in gears]), *scale(ends))


def test_a_fault_changes_one_parameter_and_nothing_else(plant):
    healthy, leaking = (draw_gear(plant, "field", faults, generator(3)) for faults in ({}, {"pump_leak": 2}))
    assert leaking == healthy | {"pump.leak": 2}


def test_single_faults_take_turns_and_fill_their_faulty_ranges(plant):
    draws = [draw_faults(plant, "ideal", i, generator(0, i)) for i in range(3600)]
    assert not any(draws[::6])
    for turn, ends in enumerate(PAPER_FAULTY, start=1):
        assert_uniform([faults[[*plant.faults][turn - 1]] for faults in draws[turn::6]], *ends)


def test_wear_has_none_to_three_faults_anywhere_in_their_spans(plant):
    draws = [draw_faults(plant, "wear", i, generator(0, i)) for i in range(2000)]
    assert np.bincount([len(faults) for faults in draws]) / 2000 == approx([0.25] * 4, abs=0.03)
    for name, fault in plant.faults_in("wear").items():
        assert_uniform([faults[name] for faults in draws if name in faults], *fault.span)


def test_field_sensors_have_their_stated_noise_offset_and_gain(plant):
    signals = plant.full_scale * np.repeat([0, 100], 1000)
    readings = (
        np.array([draw_readings(signals, plant, plant.regimes["field"], generator(0, i)) for i in range(300)])
        / plant.full_scale
    )
    low, high = readings[..., :1000], readings[..., 1000:]
    assert low.std(axis=-1).mean() == approx(0.01, rel=0.01)
    assert low.mean(axis=-1).std() == approx(0.0025, rel=0.07)
    assert high.mean(axis=-1).std() / 100 == approx(0.005, rel=0.07)


def test_service_has_every_fault_with_cold_oil_and_gain_errors_in_their_shares(plant):
    draws = [draw_faults(plant, "service", i, generator(0, i)) for i in range(1000)]
    assert {name for faults in draws for name in faults} == set(plant.faults)
    viscosities = np.array([draw_gear(plant, "service", {}, generator(0, i))["oil.viscosity"] for i in range(1000)])
    assert (np.mean(viscosities > 60), viscosities.max() > 500) == (approx(0.1, abs=0.03), True)
    regime = replace(plant.regimes["ideal"], logging={"gain_error": plant.regimes["service"].logging["gain_error"]})
    errors = np.array([draw_readings(np.ones((4, 1)), plant, regime, generator(0, i))[:, 0] - 1 for i in range(1000)])
    assert np.bincount((errors != 0).sum(axis=1)) / 1000 == approx([0.8, 0.2], abs=0.04)
    assert (errors.min(), errors.max()) == approx((-0.11, 0.11), abs=0.01)
