"""Each kind of part on a test bench, against its closed form."""

import math
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import quad, trapezoid

from geardiag.plant import equations
from geardiag.plant.gear_file import schematic_from
from geardiag.plant.trajectory import states_of

BAR, LPM, MM = 1e5, 1e-3 / 60, 1e-3
BORE, ANNULUS = math.pi / 4 * 0.05**2, math.pi / 4 * (0.05**2 - 0.03**2)
PARTS = {
    "pump": 'type = "pump", displacement = "5 cc", speed = "0 rpm", slip = "0 L/min/bar"',
    "ram": 'type = "cylinder", bore = "50 mm", rod = "30 mm", stroke = "200 mm", mass = "100 kg", load = "0 kN", '
    'friction = "0 kN", viscous_friction = "0 kN s/m", dead_volume = "0.1 L"',
    "hold": 'type = "restrictor", diameter = "0 mm"',
}
BENCH = """
commands = ["up at 0.01 s"]
plumbing = '''
tank > pump > P > hold > PISTON > ram.piston
ram.rod > ROD > shut > tank
{chains}
'''
sensors.p = "P"
oil = {{ density = "850 kg/m3", bulk_modulus = "17000 bar", air_content = "0 %", viscosity = "10 cSt" }}
orifice = {{ flow_coefficient = 0.7, critical_flow_number = 1000 }}
supply.run_up = "0 s"
[parts]
shut = {{ type = "restrictor", diameter = "0 mm" }}
P = {{ type = "junction", volume = "1 L" }}
"""


class Bench:
    """A pump and a ram, both shut off, with more chains and parts. A part's entries replace or add to the bench's."""

    def __init__(self, chains="", **parts):
        document = tomllib.loads(BENCH.format(chains=chains))
        for name, entries in [*PARTS.items(), *parts.items()]:
            document["parts"][name] = document["parts"].get(name, {}) | tomllib.loads(f"a = {{{entries}}}")["a"]
        self.schematic = schematic_from(document, Path("bench.toml"))
        self.values, self.at = self.schematic.nominal(), self.schematic.states

    def rates(self, command=0, **state):
        """Each junction's net inflow and each other state's rate. Junctions are given in bar, and `a_b` is `a.b`."""
        tables, y = self.schematic.tables(self.values), self.schematic.initial_state(self.values)
        for name, value in state.items():
            y[self.at[name if name.isupper() else name.replace("_", ".")]] = value * (BAR if name.isupper() else 1)
        equations.switch(tables, float(command), y)
        equations.derivatives(tables, y, dy := np.empty(len(y)))
        self.capacitances = {name: tables.capacitances[n] for name, n in self.at.items() if name.isupper()}
        return {name: dy[n] * self.capacitances.get(name, 1) for name, n in self.at.items()}

    def run(self, *names, seconds=2, **changes):
        values = self.values | {"cycle.duration": seconds} | {k.replace("_", ".", 1): v for k, v in changes.items()}
        return states_of(self.schematic, values, names)


def through(entries, bar, **state):
    return -Bench("P > part > tank", part=entries).rates(P=bar, **state)["P"]


def jet(bar, *diameters):
    area = math.pi / 4 * sum((d * MM) ** -4 for d in diameters) ** -0.5
    return 0.7 * area * math.sqrt(2 * bar * BAR / 850)


def test_oil_has_its_bulk_modulus_and_air_softens_it_mostly_at_low_pressure():
    bench = Bench()

    def stiffness(air, bar):
        bench.values["oil.air_content"] = air
        bench.rates(P=bar)
        return 1e-3 / bench.capacitances["P"] / (17_000 * BAR)

    assert [stiffness(0, 0), stiffness(5, 200), stiffness(5, 5)] == approx([1, 0.94, 0.03], abs=0.005)


@given(st.floats(20, 300), st.floats(1, 4), st.floats(1, 4))
def test_restrictors_follow_bernoulli_and_their_drops_add(bar, one, other):
    bench = Bench("P > a > b > tank", a=f'type = "restrictor", diameter = "{one} mm"', b='type = "restrictor"')
    bench.values["b.diameter"] = other
    assert -bench.rates(P=bar)["P"] == approx(jet(bar, one, other))


def test_cold_oil_makes_a_restrictor_laminar():
    bench = Bench("P > a > tank", a='type = "restrictor", diameter = "1 mm"')
    bench.values["oil.viscosity"] = 500
    assert -bench.rates(P=0.5)["P"] == approx(0.7 * math.pi * MM**3 * 0.5 * BAR / (850 * 500e-6 * 1000), rel=2e-3)


@pytest.mark.parametrize(("key", "free"), [("check_forward", 1), ("check_back", -1)])
def test_a_one_way_restrictor_meters_one_way(key, free):
    bench = Bench("P > a > ROD", a=f'type = "restrictor", diameter = "1 mm", {key} = "3 mm"')
    flows = [bench.rates(P=100 + 50 * way, ROD=100)["ROD"] * way for way in (free, -free)]
    assert flows == approx([jet(50, 1) + jet(50, 3), jet(50, 1)])


def test_a_filter_is_laminar_and_its_drop_follows_the_viscosity():
    entries = 'type = "filter", drop = "2 bar", rated_flow = "10 L/min", clog = "5 bar"'
    assert through(entries, 3) == approx(10 * 3 / (2 * 10 / 20 + 5) * LPM)


def test_a_line_has_poiseuilles_and_darcys_losses_and_holds_its_oil():
    bench = Bench("P > a > tank", a='type = "line", length = "4 m", bore = "6 mm"')
    flow, area = -bench.rates(P=10)["P"], math.pi / 4 * 0.006**2
    drop = 128 * 850e-5 * 4 * flow / (math.pi * 0.006**4) + 0.03 * 4 / 0.006 * 850 / 2 * (flow / area) ** 2
    assert drop == approx(10 * BAR, rel=0.01)
    assert bench.capacitances["P"] == approx((1e-3 + 4 * area) / 1.7e9)


def test_a_consumer_draws_in_proportion_to_the_pressure():
    assert through('type = "consumer", flow = "2 L/min", rated_pressure = "200 bar"', 50) == approx(0.5 * LPM)


@pytest.mark.parametrize(("bar", "flow"), [(-0.5, 0), (0.9, 0), (51, jet(50, 3))])
def test_a_check_valve_cracks_and_never_passes_oil_back(bar, flow):
    assert through('type = "check_valve", diameter = "3 mm", cracking_pressure = "1 bar"', bar) == approx(flow)


@pytest.mark.parametrize(("bar", "flow"), [(99, 0), (103, 15)])
def test_a_relief_valve_opens_at_its_gradient(bar, flow):
    entries = 'type = "relief_valve", cracking_pressure = "100 bar", gradient = "5 L/min/bar"'
    assert through(entries, bar) == approx(flow * LPM)


@pytest.mark.parametrize(
    ("opens", "state", "share"),
    [
        ('"ram > 50 %", opens_band = "20 %"', {"ram_position": 0.39}, 0),
        ('"ram > 50 %", opens_band = "20 %"', {"ram_position": 0.5}, 0.5),
        ('"ram < 50 %", opens_band = "20 %"', {"ram_position": 0.39}, 1),
        ('"ram > 50 %", bypass = "30 %"', {}, 0.3),
        ('"ROD > 10 bar", opens_band = "4 bar"', {"ROD": 7.9}, 0),
        ('"ROD > 10 bar", opens_band = "4 bar"', {"ROD": 12}, 1),
        ('"down"', {"lever_command": -1}, 1),
        ('"down"', {"lever_command": 0}, 0),
        ('"off"', {"lever_command": 0}, 1),
    ],
)
def test_a_valve_opens_by_travel_by_a_pilot_or_on_a_command(opens, state, share):
    entries = f'type = "sequence_valve", diameter = "3 mm", opens = {opens}'
    assert through(entries, 100, **state) == approx(share * jet(100, 3))


def test_a_pilot_valves_seat_follows_its_pilot_with_a_lag_and_may_leak():
    valve = 'type = "pilot_valve", diameter = "3 mm", opens = "ROD > 10 bar", lag = "0.05 s", leak = "0.01 L/min/bar"'
    bench = Bench("P > valve > tank", valve=valve)
    assert bench.rates(ROD=20, valve_seat=0.25)["valve.seat"] == approx(0.75 / 0.05)
    assert [-bench.rates(P=100, valve_seat=seat)["P"] for seat in (0, 1)] == approx([LPM, LPM + jet(100, 3)])


@pytest.mark.parametrize(("bar", "swash"), [(0, 1), (190, 1), (195, 0.5), (200, 0), (220, 0)])
@pytest.mark.parametrize("setting", ['compensator = "200 bar"', 'set_pressure = "190 bar"'])
def test_a_compensated_pump_destrokes_over_its_range_and_slips(setting, bar, swash):
    pump = f'speed = "4000 rpm", slip = "0.01 L/min/bar", regulation_range = "10 bar", {setting}'
    assert Bench(pump=pump).rates(P=bar)["P"] / LPM == approx(20 * swash - 0.01 * bar)


def test_a_fixed_pump_delivers_at_any_pressure_less_its_leak():
    assert Bench(pump='speed = "4000 rpm", leak = "1 mm"').rates(P=300)["P"] == approx(20 * LPM - jet(300, 1))


def test_a_motor_droops_reverses_and_starves():
    bench = Bench(pump='speed = "4000 rpm", droop = "0.2 %/bar", rated_pressure = "50 bar", reverse = "down"')
    assert bench.rates(P=150, pump_motor=1)["P"] == approx(20 * 0.8 * LPM)
    assert bench.rates(P=50, pump_motor=-1)["P"] == approx(-20 * 1.2 * LPM)
    assert bench.rates(P=-0.96, pump_motor=-1)["P"] == 0
    assert bench.rates(command=-1)["pump.motor"] == approx(-1 / 0.08)


def test_a_switch_keeps_a_leaking_supply_between_its_pressures_at_the_rate_of_charge_and_discharge():
    bench = Bench(
        "P > switch\nP > drain > tank",
        pump='speed = "40 rpm", spin_up = "0.001 s", coast = "0.001 s"',
        switch='type = "pressure_switch", opens_at = "100 bar", closes_at = "80 bar"',
        drain='type = "consumer", flow = "0.1 L/min", rated_pressure = "100 bar"',
    )
    (p,) = bench.run("P", seconds=20)[:, 500:] / BAR
    assert (p.min(), p.max()) == approx((80, 100), abs=0.6)
    tau = 1e-3 / 1.7e9 * 100 * BAR / (0.1 * LPM)  # The pump alone would reach 200 bar.
    starts = np.flatnonzero(np.diff((np.diff(p) > 0).astype(int)) == 1) / 100
    assert np.diff(starts).mean() == approx(tau * math.log(100 / 80 * 120 / 100), rel=0.04)


def test_an_accumulator_stores_the_polytropic_volume_and_nothing_below_its_precharge():
    bench = Bench("P > gas", gas='type = "accumulator", volume = "2 L", precharge = "100 bar"')

    def stored(bar):
        bench.rates(P=bar)
        return (bench.capacitances["P"] - 1e-3 / 1.7e9) * BAR

    gas = 2e-3 * (101.01325 / np.array([151.01325, 201.01325])) ** (1 / 1.4)
    assert (quad(stored, 150, 200)[0], stored(99)) == approx((gas[0] - gas[1], 0), abs=1e-10)


@pytest.mark.parametrize(
    ("centre", "spool", "inflows"),
    [("", 1, (1, -1)), ("", -1, (-1, 1)), ("", 0.05, (0, 0)), ("A>T B>T", 0, (-1, -1)), ("P>A P>B", 0, (1, 1))],
)
def test_a_selector_joins_the_ports_of_each_position_and_passes_its_rated_flow(centre, spool, inflows):
    valve = f'type = "selector", neutral = "{centre}", rated_flow = "10 L/min", rated_drop = "50 bar"'
    bench = Bench("P > valve.P\nvalve.T > tank\nvalve.A > PISTON\nvalve.B > ROD", valve=valve)
    rates = bench.rates(P=100, PISTON=50, ROD=50, valve_spool=spool)
    assert (rates["PISTON"] / LPM, rates["ROD"] / LPM) == approx(10 * np.array(inflows))
    bench.values["valve.leak"] = 0.01
    assert bench.rates(P=100, PISTON=20, ROD=20, valve_spool=0.46)["P"] < -1.6 * LPM


@pytest.mark.parametrize(("side", "force"), [("piston", 30 * BORE - 10 * ANNULUS), ("rod", 10 * ANNULUS - 30 * BORE)])
def test_either_side_may_drive_a_cylinder_against_its_loads(side, force):
    ram = f'driven_by = "{side}", load = "1 kN", tilt = "2 kN", friction = "0.3 kN", viscous_friction = "2 kN s/m"'
    rates = Bench(ram=ram).rates(PISTON=30, ROD=10, ram_position=0.75, ram_speed=0.1)
    assert 100 * rates["ram.speed"] == approx(force * BAR - 2000 - 300 - 200)
    sign = 1 if side == "piston" else -1
    assert (rates["PISTON"], rates["ROD"], rates["ram.position"]) == approx(
        (-sign * BORE / 10, sign * ANNULUS / 10, 0.5)
    )


def test_a_cylinder_leaks_past_its_piston_and_out_of_its_lines():
    rates = Bench(ram='leak = "0.01 L/min/bar", rod_line_leak = "1 mm"').rates(PISTON=150, ROD=100, ram_position=0.5)
    assert (rates["PISTON"], rates["ROD"]) == approx((-0.5 * LPM, 0.5 * LPM - jet(100, 1)))


def test_stiction_adds_to_friction_at_a_creep_and_is_gone_at_speed():
    bench = Bench(ram='friction = "1 kN", stiction = "3 kN"')
    forces = [-100 * bench.rates(ram_position=0.5, ram_speed=v)["ram.speed"] for v in (0.005, 0.05)]
    assert forces == approx([(1e3 + 3e3 / math.e) * math.tanh(5), 1e3])


@pytest.mark.parametrize(("lock", "travel"), [("down", 0), ("up", 1)])
def test_a_lock_holds_the_piston_until_its_command(lock, travel):
    bench = Bench(ram=f'downlock = "{lock}"', pump='speed = "4000 rpm", compensator = "100 bar"')
    (position,) = bench.run("ram.position", hold_diameter=3, shut_diameter=3, seconds=300)
    assert position[-1] == approx(travel, abs=0.01)


def test_the_force_that_holds_a_leg_does_the_work_of_its_weight_and_drag():
    leg = 'type = "leg", cylinder = "ram", mass = "200 kg", arm = "1 m", drag = "1 kN", swing = "90 deg"'
    bench, positions = Bench(leg=leg), np.linspace(0, 1, 101)

    def holding(position):
        free, pushed = (bench.rates(ram_position=position, PISTON=bar)["ram.speed"] for bar in (0, 1))
        return -free / (pushed - free) * BAR * BORE

    assert trapezoid([*map(holding, positions)], 0.2 * positions) == approx(200 * 9.80665 + 250 * math.pi, rel=1e-3)


@pytest.mark.parametrize(("position", "diameter"), [(0.5, 5), (0.1, 3), (0, 1)])
def test_a_snubber_narrows_the_outlet_over_the_end_of_the_stroke_and_lets_oil_in_freely(position, diameter):
    snubber = 'type = "snubber", length = "40 mm", diameter = "5 mm", shut_diameter = "1 mm", check = "4 mm"'
    bench = Bench("P > snubber > PISTON", snubber=snubber)
    assert bench.rates(PISTON=100, ram_position=position)["P"] == approx(jet(100, diameter))
    assert bench.rates(P=100, ram_position=position)["PISTON"] == approx(jet(100, diameter) + jet(100, 4))


@pytest.mark.parametrize(("meters", "inlet", "outlet"), [("in", 1, 0), ("out", 0, 1), ("both", 1, 1)])
def test_a_lock_actuators_ports_take_up_the_force_that_its_load_leaves(meters, inlet, outlet):
    lock = 'type = "lock_actuator", bore = "50 mm", rod = "30 mm", stroke = "0.1 m", port_diameter = "1 mm"'
    bench = Bench("P > lock.piston\nlock.rod > tank", lock=f'{lock}, load = "2 kN", meters = "{meters}"')
    speed = 0.1 * bench.rates(P=100)["lock.position"]
    drops = [BAR * (area * speed / jet(1, 1)) ** 2 for area in (BORE, ANNULUS)]
    assert (100 * BAR - inlet * drops[0]) * BORE - outlet * drops[1] * ANNULUS == approx(2e3, rel=1e-4)


def test_the_oil_that_a_pump_delivers_is_all_accounted_for():
    bench = Bench("P > gas", pump='speed = "600 rpm"', gas='type = "accumulator", volume = "1 L", precharge = "20 bar"')
    changes = {"hold_diameter": 1, "shut_diameter": 0.7, "supply_initial_pressure": 30}
    p, piston, position = bench.run("P", "PISTON", "ram.position", seconds=4, **changes)
    gas = 1e-3 * (21.01325e5 / (p[[0, -1]] + 101_325)) ** (1 / 1.4)
    compressed = (1e-3 * (p[-1] - p[0]) + trapezoid(1e-4 + BORE * 0.2 * position, piston)) / 1.7e9
    assert gas[0] - gas[1] + compressed + BORE * 0.2 * position[-1] == approx(4 * 3 * LPM, rel=2e-3)
