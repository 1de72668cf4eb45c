import subprocess
import sys

import pytest

from geardiag.errors import InputError
from geardiag.plant.parameters import load_plant


def test_conditions_are_in_the_papers_order(plant):
    faults = ("air_in_oil", "right_throttle_blocked", "left_throttle_blocked", "pump_leak", "actuator_leak")
    assert tuple(plant.faults_in("ideal")) == faults


def test_a_span_runs_from_the_healthiest_value_to_the_worst(plant):
    spans = [(fault.best, fault.worst) for fault in plant.faults_in("wear").values()]
    assert spans == [(0.1, 15), (3.25, 1), (2.3, 1), (0, 5), (0, 0.05)]


def test_only_the_ideal_regime_keeps_the_papers_pump_leak_limit(plant):
    paper = plant.faults_in("ideal")["pump_leak"]
    assert (paper.limit, paper.faulty) == (3, (3.15, 5))
    for regime in ("field", "wear", None):
        leak = plant.faults_in(regime)["pump_leak"]
        assert leak.limit < 2
        assert leak.faulty == (leak.limit, 5)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("gear.toml", "density =", "densty =", "oil.densty: there is no parameter .* Did you mean oil.density"),
        ("gear.toml", "[pump]", "[pomp]", "pomp.displacement: there is no parameter"),
        ("gear.toml", "850", "-850", "oil.density: must be a number above 0 kg/m3, not -850"),
        ("gear.toml", "850", "nan", "oil.density: must be a number"),
        ("gear.toml", "850", '"850"', "oil.density: must be a number"),
        ("gear.toml", "850", "true", "oil.density: must be a number"),
        ("gear.toml", "density = {", "density = 850 # {", "oil.density: must be written as"),
        ("gear.toml", '"bar"', '"mm"', "oil.bulk_modulus: mm cannot be converted to bar"),
        ("gear.toml", 'source = "published"', 'source = "guessed"', "oil.density: its source .*published"),
        ("gear.toml", "30.099", "80", "cylinder.rod_diameter: must be below cylinder.piston_diameter"),
        ("gear.toml", "[oil]", "[oil", "not valid TOML"),
        ("gear.toml", "neutral_time = { value = 15", "neutral_time = { value = 17", "selector.neutral_time: must be"),
        ("faults.toml", "[0.1, 2]", "[2, 0.1]", r"air_in_oil: healthy: must be \[low, high\]"),
        ("faults.toml", "limit = 5", "limit = 6", "air_in_oil: its limit must lie between"),
        ("faults.toml", "one_second_limit = 1", "one_second_limit = 7", "pump_leak: one_second_limit"),
        ("unseen.toml", "severe = 300", "severe = -1", "slow_pump: must be a number"),
        ("regimes.toml", "command_time = 0.5", "command_time = 0.6", "field.scatter: lets lever.neutral_time reach"),
        ("regimes.toml", "noise = 0.01", "nois = 0.01", "field.sensors.nois: no such parameter"),
        ("regimes.toml", "drag = 0.4", "oil.densty = 0.1", "field.scatter.oil.densty: there is no parameter"),
        ("regimes.toml", "drag = 0.4", "cycle.rate = 0.1", "field.scatter.cycle.rate: there is no parameter"),
        ("regimes.toml", "drag = 0.4", "valve.opening = 0.1", "takes selector.opening from 90 to 110"),
        ("regimes.toml", "drag = 0.4", "throttle.left_diameter = 0.2", "past the limit of left_throttle_blocked"),
        ("gear.toml", "value = 32,", "value = 16,", "down_time: must be below cycle.duration"),
        ("gear.toml", '100, unit = "Hz"', '1e6, unit = "Hz"', "cycle: must have 60 to 1,000,000 samples"),
    ],
)
def test_a_bad_parameter_is_refused_by_file_and_key(folder, edit, file, old, new, message):
    edit(file, old, new)
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        load_plant(folder)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gear\.toml"):
        load_plant(tmp_path)


def test_a_file_saved_on_windows_reads_the_same(folder):
    file, before = folder / "gear.toml", load_plant(folder).nominal
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert load_plant(folder).nominal == before


def test_parameters_load_without_numba():
    code = "import sys, geardiag.plant.parameters; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
