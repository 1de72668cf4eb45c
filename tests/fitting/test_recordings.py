import numpy as np
import pandas as pd
import pytest
from pytest import approx

from geardiag.errors import InputError
from geardiag.fitting.checks import check_recordings
from geardiag.fitting.strokes import guess_commands
from geardiag.fitting.workflow import start_from
from geardiag.plant.commands import STROKES
from geardiag.plant.quantities import NEVER

import rigs


@pytest.fixture
def start(read, gear):
    return lambda cycles: start_from(gear, read(cycles))


@pytest.fixture
def strokes(start):
    return lambda cycles: [(each.stroke.name, each.arrival) for each in next(iter(start(cycles).travels.values()))]


def first_commands(start, delay):
    recording, travels = next(iter(start.travels.items()))
    return guess_commands(recording, travels, dict.fromkeys(STROKES, delay), start.schematic.nominal())


def test_the_sensors_ranges_noise_and_resolution_come_from_the_recordings(start, cycles):
    sensors = start([cycle.clip(lower=0, upper=3100) for cycle in cycles]).sensors
    assert sensors.span == approx([0.2, 210, 210, 210], rel=0.03)
    assert sensors.noise[:2] / sensors.span[:2] == approx(0.006 * np.hypot(0.7, 0.5), rel=0.3)
    assert sensors.step == approx([0.0002, 0.207, 0.207, 0.207], rel=0.01)
    assert (sensors.floor[0], sensors.ceiling[2], sensors.ceiling[1]) == approx((0, 213.74, np.inf), abs=0.01)


def test_strokes_are_found_with_pressures_alone_and_one_at_a_time(strokes, cycles):
    (up, raised), (down, lowered) = strokes(cycles)
    assert (up, down) == ("retraction", "extension")
    by_pressures = strokes([cycle.drop(columns="Displacement [in]") for cycle in cycles])
    assert by_pressures == [(up, approx(raised, abs=0.2)), (down, approx(lowered, abs=0.2))]
    assert strokes([cycle[:350] for cycle in cycles]) == [(up, approx(raised, abs=0.05))]
    assert strokes([cycle[350:] for cycle in cycles]) == [(down, approx(lowered - 7, abs=0.05))]


def test_a_stroke_ends_where_the_gear_stops_and_not_where_a_weak_pump_has_recharged(strokes, rig):
    weak, rng = rig._replace(restrictors=(2e-3, 1.2e-3), pump_flow=1e-4), np.random.default_rng(0)
    cycles = [rigs.as_exported(rigs.record(weak, {}, rng), weak) for _ in range(3)]
    stopped = cycles[0]["Time [s]"][cycles[0]["Displacement [in]"] > 7.8].min()
    found = strokes([cycle.drop(columns="Displacement [in]") for cycle in cycles])
    assert found[0] == ("retraction", approx(stopped, abs=0.4))


def test_a_chamber_that_is_fed_against_its_lock_has_not_arrived(strokes, rig):
    trapping, rng = rig._replace(open_centre=False), np.random.default_rng(0)
    cycles = [rigs.as_exported(rigs.record(trapping, {"actuator_leak": 0.002}, rng), trapping) for _ in range(3)]
    found = strokes([cycle.drop(columns="Displacement [in]") for cycle in cycles])
    assert found == [("retraction", approx(5.3, abs=0.6)), ("extension", approx(15.4, abs=0.6))]


def test_a_gear_may_start_held_up_and_extend_first(start):
    rig, rng = rigs.RIGS["freighter"], np.random.default_rng(0)
    times = first_commands(start([rigs.as_exported(rigs.record(rig, {}, rng), rig) for _ in range(3)]), 0.35)
    assert (times["lever.down_time"], times["lever.up_time"]) == approx((3, 27), abs=0.5)
    assert times["lever.lead_time"] > 0
    assert times["lever.release_time"] == NEVER


@pytest.mark.parametrize(
    "channels",
    [
        lambda c: {"Command [V]": -10 * c},
        lambda c: {"command": 12 + 8 * c},
        lambda c: {"Up command": c > 0, "Down command": c < 0},
    ],
)
def test_a_command_channel_gives_the_times_however_it_is_scaled(start, cycles, channels):
    command = np.select([cycles[0]["Time [s]"] >= time for time in (9.5, 8, 1)], [-1.0, 0.0, 1.0])
    columns = {name: values.astype(float) for name, values in channels(command).items()}
    times = first_commands(start([cycle.assign(**columns) for cycle in cycles]), 0.7)
    assert [times[f"lever.{name}_time"] for name in ("up", "neutral", "down", "rest")] == approx(
        [1, 8, 9.5, NEVER], abs=0.02
    )


def test_a_fast_logger_is_brought_down_and_other_names_are_renamed(read, cycles):
    fast = [
        cycle.loc[cycle.index.repeat(10)].assign(**{"Time [s]": np.arange(10 * len(cycle)) / 500}) for cycle in cycles
    ]
    table = read(
        [cycle.rename(columns={"Left Pressure [psi]": "PT3 [psi]"}) for cycle in fast], rename={"PT3": "left_pressure"}
    )
    assert (table.rate, table.channels[-1].label) == (100, "left_pressure [bar]")
    assert table.rows["held_out"].tolist() == [False, False, False, True]


def test_the_last_quarter_is_held_out_and_the_fitted_cycles_are_spread_over_the_rest(read, cycles):
    rows = read([cycles[0].assign(**{"Left Pressure [psi]": cycles[0].iloc[:, -1] + n}) for n in range(40)]).rows
    numbers = rows["id"].str.removesuffix(".csv").astype(int)
    assert numbers[rows["held_out"]].tolist() == list(range(30, 40))
    assert numbers[~rows["held_out"]].agg(["size", "min", "max"]).tolist() == [16, 0, 29]


def hum(cycle):
    waves = {
        name: 1500 + 900 * np.sin(n + 3 * cycle["Time [s]"]) + cycle[name] / 100
        for n, name in enumerate(cycle.columns[2:])
    }
    return pd.DataFrame({"Time [s]": cycle["Time [s]"], **waves})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c.drop(columns="Left Pressure [psi]"), "no channel left_pressure.*--rename"),
        (lambda c: c.drop(columns="Time [s]"), "time in seconds"),
        (lambda c: c.rename(columns={"System Pressure [psi]": "System Pressure"}), "no landing gear's does"),
        (lambda c: c.set_axis(c.columns[[0, 1, 4, 3, 2]], axis=1), "system_pressure falls.*left_pressure stays high"),
        (
            lambda c: c.assign(**{"Displacement [in]": 1.2 * c["Displacement [in]"]}),
            "stroke is given as 200 mm.*24. mm",
        ),
        (hum, "no stroke of a landing gear"),
    ],
)
def test_recordings_that_no_fit_can_start_from_are_refused_with_the_cause(start, gear, cycles, spoil, cause):
    gear.write_text('cylinder.stroke = { value = 200, unit = "mm" }')
    with pytest.raises(InputError, match=cause):
        check_recordings(start(map(spoil, cycles)))


def test_copies_of_one_cycle_count_once(read, cycles):
    with pytest.raises(InputError, match="needs 3 different cycles, not 2"):
        read([cycles[0], cycles[1], cycles[0]])
