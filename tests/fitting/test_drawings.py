import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.errors import InputError
from geardiag.fitting.drawings import Drawings, read_drawings
from geardiag.fitting.limits import faults_of, manual_times, timed
from geardiag.plant.parameters import PACKAGED, packaged_plant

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
        return read_drawings(file)

    return read


@pytest.mark.parametrize(("name", "unit", "factor"), PER_UNIT)
@given(value=st.floats(0.1, 1))
def test_any_convertible_unit_gives_the_same_gear(drawings, name, unit, factor, value):
    found = drawings(f'{name} = {{ value = {value}, unit = "{unit}" }}').given
    assert found == {name: pytest.approx(value * factor, rel=1e-5)}


def test_a_whole_plant_file_is_a_drawing_whose_assumed_values_are_only_guesses():
    found = read_drawings(PACKAGED / "gear.toml")
    assert (found.given["cylinder.stroke"], found.guessed["leg.mass"]) == (276.1, 200)
    assert not found.given.keys() & found.guessed.keys()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('cylinder.strok = { value = 3, unit = "mm" }', "Did you mean cylinder.stroke"),
        ("cylinder.stroke = 300", "must be written as"),
        ("stroke = 300", "no such parameter"),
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
    gear = timed(packaged_plant().nominal | {"throttle.right_diameter": 6}, seconds=9)
    faults, leak = faults_of(gear, Drawings())
    assert (faults["right_throttle_blocked"].limit, leak) == pytest.approx((5, 1.65), abs=0.02)
    assert manual_times(gear, Drawings())["manual.extension_time"] == pytest.approx(10.8, abs=0.05)

    own = drawings("""[limits]
        right_throttle_blocked = { value = 0.22, unit = "in" }
        pump_leak = { value = 1, unit = "mm" }
        actuator_leak = { value = 0.003, unit = "L/min/bar" }
        extension_time = { value = 11, unit = "s" }""")
    faults, leak = faults_of(gear, own)
    assert [faults["right_throttle_blocked"].limit, faults["actuator_leak"].limit, leak] == pytest.approx(
        [5.588, 0.003, 1]
    )
    assert not any(fault.is_past_limit(size) for fault in faults.values() for size in fault.healthy)
    assert manual_times(gear, own)["manual.extension_time"] == 10
    with pytest.raises(InputError, match="past its limit of 9 s"):
        manual_times(gear, Drawings(limits={"extension_time": 9}))
