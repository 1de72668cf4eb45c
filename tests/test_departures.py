"""The detector of recorded cycles, on a made-up machine. benchmarks/recordings.py measures it on real ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geardiag.cycles.table import CycleTable
from geardiag.evaluation.departures import OWN_VARIANCE, Firmness, _axes, fit_departures, rarely_passed
from geardiag.inference.departures import whitened
from geardiag.inference.novelty import load_detector
from geardiag.inference.task import Channel
from geardiag.models.augment import add_noise
from geardiag.models.data import TrainingData
from geardiag.settings.sections import Augment


def strokes(units, each, seed, channels=3, samples=160, levels=(0,)):
    """Each unit has its own gains, and runs at one of the levels."""
    rng, unit = np.random.default_rng(seed), np.arange(units).repeat(each)
    gains, level = rng.normal(1, 0.03, (units, channels, 1)), rng.choice(levels, (units, 1, 1))
    shape = np.sin(np.pi * np.arange(1, channels + 1)[:, None] * np.linspace(0, 1, samples))
    return ((gains * shape + level)[unit] + rng.normal(0, 0.02, (len(unit), channels, samples))).astype(np.float32)


def fit(signals, each=None, false_alarms=0.02, noise=0):
    rows = pd.DataFrame({"group": np.arange(len(signals)) // each} if each else {}, index=range(len(signals)))
    table = CycleTable.from_cycles(rows, signals, [Channel(str(n)) for n in range(signals.shape[1])], [], None)
    positions = np.arange(len(signals))
    return fit_departures(
        TrainingData(table, positions, positions[:0], Augment(noise=noise, shift=0), ()), false_alarms
    )


@pytest.fixture(scope="module")
def detector():
    return fit(strokes(60, 2, 0), each=2)[0]


def flags(detector, signals):
    return ~(detector.score(signals) <= detector.threshold)


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_false_alarms_on_fresh_units_are_near_the_setting(rate):
    fresh = strokes(1000, 1, 99)
    found = np.mean([flags(fit(strokes(100, 2, seed), 2, rate)[0], fresh).mean() for seed in range(6)])
    assert rate / 2 < found < 1.5 * rate


def test_folds_that_ignored_the_units_would_set_the_threshold_too_low():
    signals, fresh = strokes(8, 20, 0), strokes(500, 1, 1)
    mixed_up = signals[np.random.default_rng(0).permutation(len(signals))]
    assert flags(fit(signals, each=20)[0], fresh).mean() < 0.15 < flags(fit(mixed_up)[0], fresh).mean()


@given(st.integers(0, 2), st.integers(0, 150), st.sampled_from(["step", "tremor"]))
def test_a_local_fault_is_flagged_and_placed(detector, channel, start, fault):
    cycle = strokes(1, 1, start)[0]
    cycle[channel, start : start + 10] += 0.6 if fault == "step" else 0.2 * (-1) ** np.arange(10)
    assert flags(detector, cycle[None])[0]
    first = detector.differences(cycle)[0]
    assert first.channel == channel
    assert start - 20 < first.start < start + 10 and start < first.stop < start + 30


def test_each_operating_point_has_its_own_limits():
    detector = fit(strokes(120, 1, 0, levels=(0, 10, 20)))[0]
    assert flags(detector, strokes(200, 1, 1, levels=(0, 10, 20))).mean() < 0.06
    assert flags(detector, strokes(50, 1, 2, levels=(5, 11))).all()


def test_it_bears_the_noise_that_augment_allows():
    signals, rng = strokes(60, 1, 0), np.random.default_rng(0)
    noisy = add_noise(strokes(100, 1, 1), np.ptp(signals, axis=(0, 2)), 0.04, rng)
    assert flags(fit(signals, noise=0.05)[0], noisy).mean() < 0.05 < 0.95 < flags(fit(signals)[0], noisy).mean()


@settings(max_examples=20)
@given(st.integers(1, 12), st.integers(60, 300), st.integers(2, 50))
def test_a_few_cycles_of_any_shape_are_enough(channels, samples, count):
    def with_constant(signals):
        return np.concatenate([signals, np.full((len(signals), 1, samples), 24, np.float32)], axis=1)

    signals = with_constant(strokes(count, 1, 0, channels, samples))
    detector = fit(signals)[0]
    assert not flags(detector, signals).any()
    assert flags(detector, with_constant(-10 * strokes(5, 1, 1, channels, samples))).all()


def test_identical_cycles_are_familiar_and_others_are_not():
    same = np.ones((12, 1, 60), np.float32)
    detector = fit(same)[0]
    assert flags(detector, np.array([same[0], 1.1 * same[0], np.nan * same[0]])).tolist() == [False, True, True]


def test_it_loads_to_the_same_scores(detector, tmp_path):
    detector.save(tmp_path / "novelty.npz")
    loaded, signals = load_detector(tmp_path / "novelty.npz"), strokes(70, 1, 1)
    assert loaded.threshold == detector.threshold
    np.testing.assert_allclose([loaded.score(each[None])[0] for each in signals], detector.score(signals))


def test_whitening_gives_the_mahalanobis_distance():
    rng = np.random.default_rng(0)
    scores, fresh = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 6)), rng.normal(size=(1, 6))
    precision = np.linalg.inv(scores.T @ scores / 30 / OWN_VARIANCE + np.eye(6))
    assert (whitened(fresh, _axes(scores)) ** 2).sum() == pytest.approx((fresh @ precision @ fresh.T).item(), rel=1e-4)


def test_the_stated_bound_holds_as_often_as_it_says():
    rng, bound = np.random.default_rng(0), Firmness(aim=0.02, cycles=149, groups=149).most(149)
    rates = np.array([2 - rarely_passed(1 + rng.random(149), 0.02) for _ in range(2000)])
    assert rates.mean() == pytest.approx(0.02, abs=0.001)
    assert np.mean(rates < bound) == pytest.approx(0.95, abs=0.015)
    assert "20 cycles" in (words := str(Firmness(aim=0.02, cycles=20, groups=4)))
    assert "under 13.9%, or 53%" in words and "takes 49 cycles" in words
