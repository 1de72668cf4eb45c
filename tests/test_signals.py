"""The checks of a recording's signals, on made-up strokes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from geardiag.cycles.table import CycleTable
from geardiag.inference.signals import Signal, check_signals
from geardiag.inference.task import Channel, Target
from geardiag.models.signal_limits import learn_signal_limits
from geardiag.settings.sorts import LABELLED, SIMULATED

from tables import training_data

CHANNELS = [Channel("pressure", "bar"), Channel("flow")]
SAMPLES = 1000


def stroke(seed, noise=1.0):
    rng, time = np.random.default_rng(seed), np.arange(SAMPLES) / 100
    pulse = np.tanh(30 * (time - 2 - rng.random())) - np.tanh(30 * (time - 7 - rng.random()))
    return np.array([[100], [20]]) * (0.1 + pulse) + noise * rng.normal(0, [[2], [0.4]], (2, SAMPLES))


def checker(cycles, regime=None):
    rows = pd.DataFrame({"id": map(str, range(len(cycles))), "condition": np.resize(["a", "b"], len(cycles))})
    table = CycleTable.from_cycles(rows, cycles, CHANNELS, [Target("condition", ("a", "b"))], 100.0, regime)
    usual = learn_signal_limits(training_data(table, sort=SIMULATED if regime else LABELLED))
    return lambda cycle: check_signals(cycle, usual, CHANNELS, 100.0)


@pytest.fixture(scope="module")
def check():
    return checker([stroke(seed) for seed in range(40)])


def test_sound_cycles_pass_unchanged_and_without_a_word(check):
    for seed in range(100, 300):
        checked = check(stroke(seed, noise=[0.3, 1, 3][seed % 3]).round(2))
        assert (checked.notes, checked.problems) == ([], [])
    assert np.array_equal(check(stroke(1)).signals, stroke(1))


@settings(max_examples=200)
@given(st.sampled_from([0, 1, SAMPLES - 1]) | st.integers(0, SAMPLES - 1), st.sampled_from([9999, -9999, -999, 65535]))
def test_no_sample_escapes(check, sample, sentinel):
    cycle = stroke(500)
    cycle[0, sample] = sentinel
    checked = check(cycle)
    (finding,) = checked.notes + checked.problems
    assert finding.startswith("pressure") and f"at {sample / 100:g} s" in finding
    assert checked.problems or np.abs(checked.signals - stroke(500)).max() < 15


@pytest.mark.parametrize(
    ("spoil", "is_harmless", "words"),
    [
        (lambda x: np.put(x, [500, 501], 0), True, "jumps to 0 bar at 5 s, and is off in 2 samples"),
        (lambda x: np.put(x, range(500, 540), 0), False, "jumps to 0 bar at 5 s, and is off in 40 samples"),
        (lambda x: np.put(x, range(100, 900, 100), 9999), False, "jumps to 9999 bar at 1 s"),
        (lambda x: np.put(x, range(400, 500), x[400]), False, "from 4 s to 4.99 s"),
        (lambda x: x.fill(3), False, "is flat at 3 bar from 0 s to 9.99 s"),
        (lambda x: x.clip(max=150, out=x), False, "saturates at 150 bar, first at"),
        (lambda x: np.multiply(x, 14.5, out=x), False, "far outside"),
        (lambda x: np.copyto(x, x[::10].repeat(10)), False, "logged slowly"),
        (lambda x: np.copyto(x, signal.sosfiltfilt(signal.butter(2, 0.05, output="sos"), x)), False, "was filtered"),
    ],
)
def test_each_flaw_is_named_with_its_channel_and_time(check, spoil, is_harmless, words):
    cycle = stroke(500)
    spoil(cycle[0])
    checked = check(cycle)
    assert bool(checked.problems) != is_harmless
    assert words in (checked.problems or checked.notes)[0]
    assert all(finding.startswith("pressure") for finding in checked.notes + checked.problems)


def test_saturation_that_the_model_learned_from_is_noted_and_no_more():
    cycles = [stroke(seed).clip(max=205 if seed % 4 == 0 else np.inf) for seed in range(40)]
    assert checker(cycles)(stroke(500).clip(max=208))[1:] == ([], [])  # A recorded machine may rest there.
    check = checker(cycles, "wide")
    first = (stroke(500)[0] >= 208).argmax() / 100
    note = f"pressure saturates at 208 bar, first at {first:g} s, which the model allows for."
    assert check(stroke(500).clip(max=208))[1:] == ([note], [])
    assert check(stroke(500).clip(max=190)).problems


def test_spikes_that_belong_to_the_machine_are_left_alone_but_one_dirty_file_teaches_nothing():
    def with_spike(seed, height):
        return stroke(seed) + height * (np.arange(SAMPLES) == 500) * np.array([[1], [0]])

    knocking = checker([with_spike(seed, 150) for seed in range(40)])
    assert knocking(with_spike(500, 150))[1:] == ([], [])
    assert knocking(with_spike(500, 9999)).notes
    dirty = checker([with_spike(seed, 9999 * (seed == 0)) for seed in range(40)])
    assert dirty(with_spike(500, 9999)).notes
    assert dirty(5 * stroke(500)).problems


@pytest.mark.parametrize("frequency", [0.01, 0.05, 0.2])
def test_the_bandwidth_of_a_wave_is_its_frequency(frequency):
    wave = np.sin(2 * np.pi * frequency * 1.003 * np.arange(5000))
    assert Signal(wave, span=2).bandwidth() == pytest.approx(frequency, rel=0.02)
