from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.errors import InputError
from geardiag.plant.earlier import RENAMED
from geardiag.plant.faults import faults_of
from geardiag.plant.gear_file import read_schematic

PER_UNIT = [  # What one of the user's units is in ours
    ("cylinder.stroke", "in", 25.4),
    ("cylinder.stroke", "M", 1000),
    ("accumulator.precharge", "PSI", 0.0689476),
    ("accumulator.precharge", "MPa", 10),
    ("accumulator.volume", "in3", 0.0163871),
    ("pump.displacement", "in3/rev", 16.3871),
    ("pump.displacement", "cm3", 1),
    ("pump.displacement", "mL/r", 1),
    ("pump.speed", "RPM", 1),
    ("pump.speed", "1/min", 1),
    ("pump.speed", "Hz", 60),
    ("pump.speed", "rad/s", 9.5493),
    ("valve.rated_flow", "gpm", 3.78541),
    ("valve.rated_flow", "L/min", 1),
    ("cylinder.leakage", "cc/min/bar", 1e-3),
    ("cylinder.friction", "lbf", 0.00444822),
    ("leg.inertia", "lb ft2", 0.0421401),
    ("leg.swing", "rad", 57.2958),
    ("oil.viscosity", "mm2/s", 1),
    ("oil.air_content", "%", 1),
    ("orifice.flow_coefficient", "1", 1),
]


@pytest.fixture(scope="module")
def drawings(tmp_path_factory):
    file = tmp_path_factory.mktemp("drawings") / "gear.toml"

    def read(text):
        file.write_text(text, encoding="utf-8")
        return read_schematic(file, for_fit=True)

    return read


@pytest.mark.parametrize(("name", "unit", "factor"), PER_UNIT)
@given(value=st.floats(0.1, 1))
def test_any_convertible_unit_gives_the_same_gear(drawings, name, unit, factor, value):
    found = drawings(f'{name} = {{ value = {value}, unit = "{unit}" }}').drawn
    assert found[RENAMED[name]] == pytest.approx(value * factor, rel=1e-5)


def test_a_whole_plant_file_is_a_drawing_whose_assumed_values_are_only_guesses():
    found = read_schematic(Path(__file__).parents[1] / "stored/plant-0.2.0/gear.toml", for_fit=True)
    assert (found.drawn["actuator.stroke"], found.guessed["leg.mass"]) == (276.1, 200)
    assert not found.drawn.keys() & found.guessed.keys()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('cylinder.strok = { value = 3, unit = "mm" }', "Did you mean cylinder.stroke"),
        ("cylinder.stroke = 300", "must be written as"),
        ("stroke = 300", "there is no parameter"),
        ('cylinder.stroke = { value = 3, unit = "bar" }', "bar cannot be converted to mm"),
        ('cylinder.stroke = { value = "3", unit = "mm" }', "must be a number"),
        ('cylinder.stroke = { value = -3, unit = "mm" }', "above 0"),
        ('accumulator.precharge = { value = 900, unit = "psia" }', "psia cannot be converted"),
        ('[cylinder]\nrod_diameter = {value=4, unit="in"}\npiston_diameter = {value=90, unit="mm"}', "must be below"),
    ],
)
def test_a_bad_entry_is_refused_by_name(drawings, text, cause):
    with pytest.raises(InputError, match=cause):
        drawings(text)


def test_limits_follow_the_gear_unless_the_user_sets_them(drawings):
    def faults(schematic):
        return faults_of(schematic, schematic.nominal(), Path("gear.toml"), late_limit=lambda *_: 1.65)

    throttle = 'throttle.right_diameter = { value = 6, unit = "mm" }'
    usual = faults(drawings(throttle))
    assert [usual[name].limit for name in ("right_throttle_blocked", "pump_leak")] == pytest.approx([5, 1.65], 1e-3)

    own = drawings(f"""{throttle}
        [limits]
        right_throttle_blocked = {{ value = 0.22, unit = "in" }}
        pump_leak = {{ value = 1, unit = "mm" }}
        actuator_leak = {{ value = 0.003, unit = "L/min/bar" }}
        extension_time = {{ value = 11, unit = "s" }}""")
    limits = [faults(own)[name].limit for name in ("right_throttle_blocked", "actuator_leak", "pump_leak")]
    assert limits == pytest.approx([5.588, 0.003, 1])
    assert not any(fault.is_past_limit(size) for fault in faults(own).values() for size in fault.healthy)
    assert own.drawn["manual.extension_time"] == 10
