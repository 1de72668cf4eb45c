import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import quad

from geardiag.plant import components as law
from geardiag.plant.circuit import gear_record

BAR, LPM, MM = 1e5, 1e-3 / 60, 1e-3
quick = settings(derandomize=True, deadline=None, max_examples=50)


def test_oil_without_air_has_its_own_bulk_modulus(plant):
    gear = gear_record({**plant.nominal, "oil.air_content": 0})
    assert law.bulk_modulus(gear, 0.0) == approx(17_000 * BAR)


def test_air_softens_oil_mostly_at_low_pressure(plant):
    gear = gear_record({**plant.nominal, "oil.air_content": 5})
    loss = [1 - law.bulk_modulus(gear, p * BAR) / (17_000 * BAR) for p in (200, 5)]
    assert loss == approx([0.06, 0.97], abs=0.005)


def test_turbulent_flow_follows_bernoulli(gear):
    area = math.pi * MM**2
    assert law.orifice_flow(gear, area, 100 * BAR) == approx(0.7 * area * math.sqrt(2 * 100 * BAR / 850))


def test_laminar_flow_is_linear_in_the_drop(gear):
    conductance = 0.7 * (math.pi * 9 * MM**2) * 4 * 6 * MM / (850 * 14e-6 * 2320)
    assert law.filter_flow(gear, 0.1) == approx(conductance * 0.1, rel=1e-3)


@quick
@given(st.floats(1e-8, 1e-4), st.floats(1, 3e7))
def test_orifice_flow_is_odd_and_rises_with_the_drop(gear, area, drop):
    flow = law.orifice_flow(gear, area, drop)
    assert law.orifice_flow(gear, area, -drop) == -flow
    assert 0 < flow < law.orifice_flow(gear, area, 1.01 * drop)


@quick
@given(st.floats(1e-7, 1e-4), st.floats(1e-7, 1e-4))
def test_the_drops_of_orifices_in_series_add_up(a, b):
    assert law.in_series(a, b) ** -2 == approx(a**-2 + b**-2)


@pytest.mark.parametrize(("bar", "swash"), [(0, 1), (195, 1), (200, 0.5), (205, 0), (220, 0)])
def test_pump_destrokes_over_its_regulation_range(gear, bar, swash):
    assert law.pump_flow(gear, bar * BAR) / LPM == approx(25 * swash - 0.005 * bar)


def test_the_papers_pump_leak_takes_the_whole_flow_near_30_bar(plant):
    gear = gear_record({**plant.nominal, "pump.bypass_diameter": 3})
    assert law.pump_flow(gear, 29 * BAR) > 0 > law.pump_flow(gear, 31 * BAR)


def test_relief_valve_opens_at_its_gradient(gear):
    assert law.relief_flow(gear, 206 * BAR) == 0
    assert law.relief_flow(gear, 207.843 * BAR) == approx(20 * LPM)


def test_accumulator_stores_the_polytropic_volume_and_nothing_below_its_precharge(gear):
    stored, _ = quad(lambda p: law.accumulator_capacitance(gear, p), 152 * BAR, 200 * BAR)
    gas = 2e-3 * (119.01325 / np.array([153.01325, 201.01325])) ** (1 / 1.4)
    assert stored == approx(gas[0] - gas[1])
    assert law.accumulator_capacitance(gear, 117 * BAR) == 0


def test_valve_passes_its_rated_flow_and_is_shut_at_centre(gear):
    assert law.orifice_flow(gear, law.edge_area(gear, 1.0), 2.5 * BAR) == approx(39 * LPM)
    assert law.edge_area(gear, 0.05) == 0


def test_restrictor_meters_only_the_flow_out(gear):
    def jet(*diameters):
        area = math.pi / 4 * sum(d**-4 for d in diameters) ** -0.5
        return 0.7 * area * math.sqrt(2 * 100 * BAR / 850)

    assert law.port_flow(gear, 1.0, 3 * MM, MM, -100 * BAR) == approx(-jet(3 * MM, MM))
    assert law.port_flow(gear, 1.0, 3 * MM, MM, 100 * BAR) == approx(jet(3 * MM), rel=0.01)


def test_the_force_that_holds_the_leg_does_the_work_of_weight_and_drag(gear):
    def holding_force(x):
        free, pushed = (law.leg_acceleration(gear, x, 0.0, force) for force in (0.0, 1.0))
        return -free / (pushed - free)

    work, _ = quad(holding_force, 0, 0.2761)
    assert work == approx(200 * 9.80665 * 1.1 + 1200 * 1.1 * math.pi / 4)
