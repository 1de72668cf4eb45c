"""The detector, on a made-up machine. The benchmarks measure it on real ones and on the gear."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf

from geardiag.cycles.table import CycleTable
from geardiag.inference.detector import Detector, levels, statistics
from geardiag.inference.task import Channel
from geardiag.models.augment import add_noise, shift
from geardiag.models.data import TrainingData
from geardiag.models.detector import FalseAlarmBound, fit_detector, rarely_passed, terms_when_disturbed, with_limits
from geardiag.settings.sections import Augment
from geardiag.settings.sorts import HEALTHY_ONLY, SIMULATED


def strokes(units, each, seed, channels=3, samples=160, levels=(0,), noise=0.02):
    """Each unit has its own gains, and runs at one of the levels."""
    rng, unit = np.random.default_rng(seed), np.arange(units).repeat(each)
    gains, level = rng.normal(1, 0.03, (units, channels, 1)), rng.choice(levels, (units, 1, 1))
    shape = np.sin(np.pi * np.arange(1, channels + 1)[:, None] * np.linspace(0, 1, samples))
    return ((gains * shape + level)[unit] + rng.normal(0, noise, (len(unit), channels, samples))).astype(np.float32)


def data_of(signals, each=None, noise=0, shift=0, sort=HEALTHY_ONLY):
    rows = pd.DataFrame({"group": np.arange(len(signals)) // each} if each else {}, index=range(len(signals)))
    table = CycleTable.from_cycles(rows, signals, [Channel(str(n)) for n in range(signals.shape[1])], [], None)
    positions = np.arange(len(signals))
    return TrainingData(table, positions, positions[:0], Augment(noise=noise, shift=shift), (), sort)


def fit(signals, each=None, false_alarms=0.02, noise=0):
    return with_limits(*fit_detector(data_of(signals, each, noise)), false_alarms)


@pytest.fixture(scope="module")
def detector():
    return fit(strokes(60, 2, 0), each=2)


def flags(detector, signals):
    return ~(detector.score(signals) <= 1)


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_false_alarms_on_fresh_units_are_near_the_setting(rate):
    fresh = strokes(1000, 1, 99)
    found = np.mean([flags(fit(strokes(100, 2, seed), 2, rate), fresh).mean() for seed in range(6)])
    assert rate / 2 < found < 1.5 * rate


def test_folds_that_ignored_the_units_would_set_the_threshold_too_low():
    signals, fresh = strokes(8, 20, 0), strokes(500, 1, 1)
    mixed_up = signals[np.random.default_rng(0).permutation(len(signals))]
    assert flags(fit(signals, each=20), fresh).mean() < 0.15 < flags(fit(mixed_up), fresh).mean()


@given(st.integers(0, 2), st.integers(0, 150), st.sampled_from(["step", "tremor"]))
def test_a_local_fault_is_flagged_and_placed(detector, channel, start, fault):
    cycle = strokes(1, 1, start)[0]
    cycle[channel, start : start + 10] += 0.6 if fault == "step" else 0.2 * (-1) ** np.arange(10)
    assert flags(detector, cycle[None])[0]
    first = detector.differences(cycle)[0]
    assert first.channel == channel
    assert start - 20 < first.start < start + 10 and start < first.stop < start + 30


def test_each_operating_point_has_its_own_limits():
    detector = fit(strokes(120, 1, 0, levels=(0, 10, 20)))
    assert flags(detector, strokes(200, 1, 1, levels=(0, 10, 20))).mean() < 0.06
    assert flags(detector, strokes(50, 1, 2, levels=(5, 11))).all()


def test_a_cycle_from_better_sensors_is_familiar_to_a_model_of_simulations():
    data = data_of(strokes(400, 1, 0, samples=800), sort=SIMULATED)
    detector = fit_detector(data)[0]
    detector = with_limits(detector, detector.terms(strokes(400, 1, 1, samples=800))[None], 0.02)
    exact = strokes(100, 1, 2, samples=800, noise=0)
    assert flags(detector, exact).mean() < 0.1
    assert flags(replace(detector, least_noise=np.zeros(3)), exact).all()
    assert detector.score(exact[7:8]) == pytest.approx(detector.score(exact)[7], rel=1e-4)


def test_it_bears_the_noise_that_augment_allows():
    signals, rng = strokes(60, 1, 0), np.random.default_rng(0)
    noisy = add_noise(strokes(100, 1, 1), np.ptp(signals, axis=(0, 2)), 0.04, rng)
    assert flags(fit(signals, noise=0.05), noisy).mean() < 0.05 < 0.95 < flags(fit(signals), noisy).mean()


@settings(max_examples=20)
@given(st.integers(1, 12), st.integers(60, 300), st.integers(2, 50))
def test_a_few_cycles_of_any_shape_are_enough(channels, samples, count):
    def with_constant(signals):
        return np.concatenate([signals, np.full((len(signals), 1, samples), 24, np.float32)], axis=1)

    signals = with_constant(strokes(count, 1, 0, channels, samples))
    detector = fit(signals)
    assert not flags(detector, signals).any()
    assert flags(detector, with_constant(-10 * strokes(5, 1, 1, channels, samples))).all()


def test_identical_cycles_are_familiar_and_others_are_not():
    same = np.ones((12, 1, 60), np.float32)
    detector = fit(same)
    assert flags(detector, np.array([same[0], 1.1 * same[0], np.nan * same[0]])).tolist() == [False, True, True]


def test_its_arrays_give_the_same_scores_whatever_the_batch(detector):
    loaded, signals = Detector.from_arrays(detector.arrays()), strokes(70, 1, 1)
    np.testing.assert_allclose([loaded.score(each[None])[0] for each in signals], detector.score(signals), rtol=1e-5)


def test_the_term_of_the_levels_is_the_mahalanobis_distance_of_ledoit_and_wolf(detector):
    known, new = (statistics(signals, 0) for signals in (strokes(60, 2, 0), strokes(5, 1, 1)))
    deviation = levels(known).std(axis=0)
    squares = LedoitWolf().fit(levels(known) / deviation).mahalanobis(levels(new) / deviation)
    assert detector.terms_of_statistics(new)[:, 0] == pytest.approx(np.sqrt(squares / 12))


def test_the_term_of_the_neighbours_is_the_mean_of_the_largest_differences(detector):
    plain = replace(detector, own_scatter=np.ones_like(detector.own_scatter))
    point = (statistics(strokes(1, 1, 1), 0).reshape(1, -1) - plain.mean) / plain.deviation
    neighbours = plain.references[cdist(point, plain.references)[0].argsort()[:8]]
    differences = np.sort(np.abs(point[0] - neighbours.mean(axis=0)) / plain.scatter)
    assert plain.terms(strokes(1, 1, 1))[0, 1] == pytest.approx(differences[-6:].mean(), rel=1e-5)


def test_one_odd_training_cycle_does_not_hide_a_slight_shift_in_a_very_repeatable_machine():
    signals = 100 * strokes(1, 80, 0, samples=1600)
    signals[40, 0, 800] += 3000
    shifted = signals[:20] + np.array([[0], [1], [0]], np.float32)
    assert flags(fit(signals[20:]), shifted).all()


def test_limits_from_calibration_cycles_hold_under_the_most_noise_and_shift():
    data, rng = data_of(strokes(600, 1, 0), noise=0.05, shift=5, sort=SIMULATED), np.random.default_rng(0)
    detector, _ = fit_detector(data)
    detector = with_limits(detector, terms_when_disturbed(detector, data, data_of(strokes(600, 1, 1)).table), 0.02)
    new = strokes(1000, 1, 2)
    disturbed = add_noise(shift(new, rng.choice([-5, 5], 1000)), data.disturb.full_scale, 0.05, rng)
    assert max(flags(detector, new).mean(), flags(detector, disturbed).mean()) < 0.035
    assert flags(detector, new[:, ::-1]).all() and flags(detector, new * np.float32(1e30)).all()


def test_with_many_independent_cycles_a_brief_new_shape_is_unfamiliar_wherever_it_lies():
    data = data_of(strokes(1200, 1, 0, samples=600), sort=SIMULATED)
    detector, _ = fit_detector(data)
    detector = with_limits(
        detector, terms_when_disturbed(detector, data, data_of(strokes(400, 1, 1, samples=600)).table), 0.02
    )
    detector, ringing = Detector.from_arrays(detector.arrays()), strokes(50, 1, 2, samples=600)
    assert flags(detector, ringing).mean() < 0.1
    for start, cycle in zip(range(0, 500, 10), ringing, strict=True):
        cycle[1, start : start + 36] += 0.1 * np.sin(np.arange(36) * np.pi / 9)
    assert (detector.terms(ringing)[:, 2] > detector.limits[2]).all()


def test_the_stated_bound_holds_as_often_as_it_says():
    rng, bound = np.random.default_rng(0), FalseAlarmBound(aim=0.02, cycles=199, groups=199).most(199)
    rates = np.array([2 - rarely_passed(1 + rng.random(199), 0.02) for _ in range(2000)])
    assert rates.mean() == pytest.approx(0.02, abs=0.001)
    assert np.mean(rates < bound) == pytest.approx(0.95, abs=0.015)
    words = str(FalseAlarmBound(aim=0.02, cycles=20, groups=4))
    assert "20 cycles" in words and "under 13.9%, or 53%" in words and "fewer than 49 cycles" in words


@pytest.mark.parametrize("count", [10, 60])
def test_one_spoilt_recording_does_not_hide_a_gross_fault(count):
    signals, faulty = strokes(count, 1, 0), strokes(20, 1, 1)
    signals[-1, 0] += 100
    faulty[:, 1] += 2
    assert flags(fit(signals), faulty).all()
