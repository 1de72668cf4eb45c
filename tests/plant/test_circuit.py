import numpy as np
import pytest
from pytest import approx
from scipy.integrate import trapezoid

from geardiag.plant import components as law
from geardiag.plant.circuit import LEFT, POSITION, PUMP, RIGHT, SPOOL, SYSTEM, gear_record, initial_state
from geardiag.plant.trajectory import rodas, trajectory, travel_times

BORE = np.pi / 4 * 0.069596**2
ANNULUS = BORE - np.pi / 4 * 0.030099**2


def test_nominal_gear_keeps_the_manuals_times(plant):
    times = travel_times(plant.nominal)
    assert times == approx((7.5, 10.8), abs=0.02)


def test_spool_steps_like_a_damped_oscillator(gear):
    t = np.linspace(0.001, 0.03, 30)
    phase = 2 * np.pi * 80 * t
    exact = 1 - np.exp(-0.8 * phase) * (np.cos(0.6 * phase) + 0.8 / 0.6 * np.sin(0.6 * phase))
    assert rodas(gear, 1.0, initial_state(gear), t)[:, SPOOL] == approx(exact, abs=1e-3)


@pytest.mark.parametrize(
    "change", [{}, {"cylinder.leakage": 0.03}, {"pump.bypass_diameter": 1.5}, {"throttle.left_diameter": 1.7}]
)
def test_the_oil_that_the_pump_delivers_is_all_accounted_for(plant, change):
    """Over the first 8 s, against volumes worked out from the states alone."""
    gear = gear_record({**plant.nominal, "oil.air_content": 0, **change})
    t = np.linspace(0, 8, 16_001)
    y = np.vstack([initial_state(gear), rodas(gear, 1.0, initial_state(gear), t[1:])])
    edge = law.edge_area(gear, 1.0)
    sizes = gear.throttle_right_diameter, gear.restrictor_right_diameter
    delivered = trapezoid([law.pump_flow(gear, p) for p in y[:, PUMP]], t)
    returned = trapezoid([-law.port_flow(gear, edge, *sizes, -p) for p in y[:, RIGHT]], t)

    x = y[:, POSITION]
    volumes = {PUMP: 0.2e-3, SYSTEM: 1e-3, LEFT: 0.3e-3 + BORE * x, RIGHT: 0.3e-3 + ANNULUS * (0.2761 - x)}
    compressed = sum(trapezoid(volume * np.ones_like(t), y[:, p]) for p, volume in volumes.items()) / 1.7e9
    gas = 2e-3 * (119.01325e5 / (y[[0, -1], SYSTEM] + 101_325)) ** (1 / 1.4)
    swept = (BORE - ANNULUS) * x[-1] + np.pi / 4 * 0.02512**2 * 0.07084
    assert delivered - returned == approx(compressed + gas[0] - gas[1] + swept, rel=1e-3)


def test_the_falling_leg_does_not_cavitate_the_cylinder(plant):
    assert trajectory(plant.nominal)[(plant.times > 16.5) & (plant.times < 26), RIGHT].min() > 100e5


def test_the_uplock_holds_the_leg_after_the_pressure_has_leaked_away(plant):
    states = trajectory({**plant.nominal, "cylinder.leakage": 0.05, "selector.down_time": 31})
    assert states[3000, LEFT] == approx(states[3000, RIGHT], abs=1e5)
    assert states[3000, POSITION] == approx(0.2761, abs=5e-4)


def test_the_leg_waits_for_the_unlock_actuator(plant):
    states = trajectory({**plant.nominal, "unlock.load": 20})
    assert states[:, POSITION].max() < 1e-4
