"""Finding cycles in logs, with the shapes of a few hundred simulated ones."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geardiag.inference.logs import cut_log
from geardiag.inference.pieces import blind_pieces
from geardiag.inference.shapes import Shapes
from geardiag.inference.window import Window
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.simulation import simulate_set

from logs import IDLES, make_log

pytestmark = pytest.mark.xdist_group("logs")

PLANT = packaged_plant()
WINDOW = Window(3201, 3091, 3311, marks_end=False)


@pytest.fixture(scope="module")
def shapes():
    cycles = simulate_set(PLANT, "field", 360, seed=1)
    return Shapes.of(cycles.signals[:, 1:], cycles.samples)


@pytest.fixture(scope="module")
def fresh():
    return simulate_set(PLANT, "field", 36, seed=2)


def pressures(cycles, idle="as the next cycle starts", seed=0):
    log, starts = make_log(PLANT, list(cycles), IDLES[idle], np.random.default_rng(seed))
    return log.to_numpy(np.float32).T[2:], starts * PLANT.rate


@pytest.mark.parametrize("idle", IDLES)
def test_every_cycle_is_found_where_it_starts_and_nothing_else(shapes, fresh, idle):
    log, starts = pressures(fresh.signals, idle)
    pieces = cut_log(log, shapes, WINDOW)
    assert fresh.truth["stalled"].sum() >= 3
    assert all(piece.is_cycle for piece in pieces)
    assert [piece.start for piece in pieces] == pytest.approx(starts, abs=40)


def test_a_cycle_that_the_log_or_the_next_cycle_cuts_off_is_activity(shapes, fresh):
    whole = fresh.signals[::6]
    log, starts = pressures([whole[0][:, 1200:], whole[1], whole[2][:, :1400], whole[3], whole[4]], seed=3)
    first, last = int(starts[0]), int(starts[-1]) + 2000
    pieces = cut_log(log[:, first:last], shapes, WINDOW)
    assert [piece.is_cycle for piece in pieces] == [False, True, False, True, False]
    assert [pieces[1].start, pieces[3].start] == pytest.approx(starts[[1, 3]] - first, abs=10)


@given(st.lists(st.floats(0, 210), min_size=3, max_size=3), st.floats(0, 20), st.integers(0, 99))
def test_a_log_at_rest_holds_nothing_whatever_its_level_and_noise(shapes, levels, noise, seed):
    log = np.array(levels)[:, None] + np.random.default_rng(seed).normal(0, noise, (3, 7000))
    assert cut_log(log, shapes, WINDOW) == []


def test_a_pump_that_runs_up_long_before_the_command_is_no_activity(shapes):
    times = ("lever.up_time", "lever.neutral_time", "lever.down_time", "cycle.duration")
    later = replace(PLANT, nominal=PLANT.nominal | {name: PLANT.nominal[name] + 10 for name in times})
    (piece,) = cut_log(simulate_set(later, "field", 1, seed=0).signals[0, 1:], shapes, WINDOW)
    assert (piece.is_cycle, piece.start) == (True, pytest.approx(1000, abs=110))


@pytest.mark.parametrize("fault", [{"pump_leak": 4.5}, {"pump_leak": 3}, {"binding_piston": 40}])
@pytest.mark.parametrize("start", [500, 1800, 2500])
def test_a_log_that_starts_inside_a_stall_says_so(shapes, fresh, fault, start):
    stalled = simulate_set(PLANT, "field", 1, 0, impose=fault).signals[0]
    pieces = cut_log(np.hstack([stalled[1:, start:], fresh.signals[0, 1:]]), shapes, WINDOW)
    assert [piece.is_cycle for piece in pieces] == [False, True]


@pytest.mark.parametrize("idle", IDLES)
def test_a_log_that_starts_at_rest_does_not(shapes, fresh, idle):
    for seed, cycle in enumerate(fresh.signals[::6]):
        rest = IDLES[idle](cycle[1:, -1:], cycle[1:, :1], np.arange(2000) / PLANT.rate)
        log = np.hstack([rest + np.random.default_rng(seed).normal(0, 2.5, rest.shape), cycle[1:]])
        assert [piece.kind for piece in cut_log(log, shapes, WINDOW)] == ["cycle"]


def test_only_noisy_sensors_that_could_read_lower_can_freeze(fresh):
    cycle, exact = fresh.signals[0, 1:], simulate_set(PLANT, "ideal", 1, 0).signals[0, 1:].round(-1)
    for signals, level, frozen in ((cycle, cycle[:, -1], 1), (cycle, cycle.min(axis=1), 0), (exact, exact[:, -1], 0)):
        log = np.hstack([signals, np.tile(level[:, None], 4000)])
        assert [piece.kind for piece in blind_pieces(log, WINDOW.shortest, PLANT.rate)] == ["frozen"] * frozen


def test_a_sentinel_hides_no_cycle(shapes, fresh):
    log, starts = pressures(fresh.signals[:6])
    log[:, starts.astype(int) + 900] = 9999
    assert [piece.start for piece in cut_log(log, shapes, WINDOW)] == pytest.approx(starts, abs=40)


def test_healthy_shapes_alone_find_a_slow_gear_and_report_a_stalled_one(fresh):
    healthy = fresh.signals[::6, 1:]
    slow, stalled = (
        simulate_set(PLANT, "field", 1, 0, impose=f) for f in ({"left_throttle_blocked": 1.7}, {"pump_leak": 5})
    )
    log, starts = pressures([slow.signals[0], fresh.signals[0], stalled.signals[0]], seed=1)
    pieces = cut_log(log, Shapes.of(healthy, np.full(len(healthy), 3201)), WINDOW)
    assert [piece.is_cycle for piece in pieces[:3]] == [True, True, False]
    assert [piece.start for piece in pieces[:3]] == pytest.approx(starts, abs=60)


def test_cycles_of_several_lengths_are_each_cut_at_their_own():
    rng = np.random.default_rng(0)

    def tightening(length):
        return np.linspace(0, 1, length)[None] ** 3 + rng.normal(0, 0.01, (1, length))

    lengths = rng.integers(300, 500, 80)
    known = np.array([np.pad(tightening(n), ((0, 0), (0, 500 - n)), mode="edge") for n in lengths])
    parts = [part for n in (320, 480, 400) for part in (rng.normal(0, 0.01, (1, 250)), tightening(n))]
    log = np.hstack([*parts, np.zeros((1, 300))])
    pieces = cut_log(log, Shapes.of(known, lengths), Window.around(lengths, shift=0))
    assert [piece.is_cycle for piece in pieces] == [True] * 3
    assert [piece.stop for piece in pieces] == pytest.approx([570, 1300, 1950], abs=5)


def test_a_machine_that_runs_on_is_cut_into_one_window_after_another():
    rng = np.random.default_rng(0)
    shapes = Shapes.of(rng.normal(size=(50, 4, 200)), np.full(50, 200))
    pieces = cut_log(rng.normal(size=(4, 650)), shapes, Window(200, 198, 202, marks_end=False))
    assert pieces == [(0, 200, "cycle"), (200, 400, "cycle"), (400, 600, "cycle"), (600, 650, "activity")]
