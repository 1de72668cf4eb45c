"""The detector on made-up pulses. Its rates on the gear's unseen faults are measured by each evaluation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis

from geardiag.evaluation.novelty import fit_novelty
from geardiag.inference.novelty import Clusters, Novelty
from geardiag.inference.novelty_features import Measure, noise_by_stretch
from geardiag.models.augment import Disturbance, add_noise, shift

FULL_SCALE = np.full(3, 100.0)
SHIFT = 20
DISTURB = Disturbance(FULL_SCALE, noise=0.12, shift=SHIFT + 2)


def pulses(count, seed, noise=0.01, heights=(40, 80), channels=3, samples=600):
    """Two conditions, which differ in height. Each channel has its own pulse on its own baseline."""
    rng = np.random.default_rng(seed)
    time = np.linspace(0, 1, samples)
    channel = np.linspace(0, 1, channels)[:, None]
    height = rng.choice(heights, (count, 1, 1)) * rng.uniform(0.95, 1.05, (count, 1, 1))
    middle = 0.3 + 0.4 * channel + rng.uniform(-0.02, 0.02, (count, 1, 1))
    signals = 10 + 10 * channel + height * np.exp(-(((time - middle) / 0.15) ** 4))
    return (signals + rng.normal(0, 100 * noise, signals.shape)).astype(np.float32)


def flagged(novelty, signals):
    return np.mean(novelty.score(signals) > novelty.threshold)


@pytest.fixture(scope="module")
def novelty():
    return fit_novelty(pulses(400, 0), pulses(800, 1), DISTURB, seed=0)


@pytest.mark.parametrize("noise", [0, 0.003, 0.01, 0.03, 0.1])
@pytest.mark.parametrize("delay", [-SHIFT, 0, SHIFT])
def test_false_alarms_are_rare_at_every_noise_and_start(novelty, noise, delay):
    assert flagged(novelty, shift(pulses(600, 2, noise), np.full(600, delay))) <= 0.02


def test_a_short_noisy_recording_that_holds_its_last_sample_is_familiar(novelty):
    signals = pulses(600, 2, noise=0.1)
    signals[:, :, -SHIFT:] = signals[:, :, [-SHIFT]]
    assert flagged(novelty, signals) <= 0.02


def test_a_condition_between_the_known_ones_is_unfamiliar(novelty):
    assert flagged(novelty, pulses(100, 3, heights=[60])) == 1


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda signals: signals[:, [2, 1, 0]], id="swapped"),
        pytest.param(lambda signals: signals * [[1], [1.25], [1]], id="misscaled"),
        pytest.param(lambda signals: signals[:, :, ::-1], id="backwards"),
        pytest.param(lambda signals: signals * np.float32(1e30), id="huge"),
        pytest.param(lambda signals: add_noise(signals, FULL_SCALE, 1, np.random.default_rng(0)), id="drowned"),
    ],
)
def test_spoiled_cycles_are_unfamiliar(novelty, spoil):
    assert flagged(novelty, spoil(pulses(100, 3))) == 1


def test_a_sensor_frozen_at_the_right_value_is_unfamiliar(novelty):
    signals = pulses(100, 3)
    signals[:, 0, 400:] = 10
    assert flagged(novelty, signals) == 1


def test_a_score_does_not_depend_on_the_batch(novelty):
    signals = pulses(70, 4)
    alone = [novelty.score(cycle[None])[0] for cycle in signals]
    np.testing.assert_allclose(novelty.score(signals), alone, rtol=1e-9)


def test_the_same_fit_saves_the_same_bytes_and_loads_to_the_same_scores(tmp_path):
    for name in ("first.npz", "second.npz"):
        novelty = fit_novelty(pulses(90, 0), pulses(30, 1), DISTURB, seed=7)
        novelty.save(tmp_path / name)
    assert (tmp_path / "first.npz").read_bytes() == (tmp_path / "second.npz").read_bytes()
    loaded = Novelty.load(tmp_path / "first.npz")
    assert loaded.threshold == novelty.threshold
    np.testing.assert_array_equal(loaded.score(pulses(5, 2)), novelty.score(pulses(5, 2)))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    channels=st.integers(1, 24),
    samples=st.integers(60, 400),
    count=st.integers(12, 70),
    disturbed=st.booleans(),
)
def test_a_handful_of_cycles_of_any_shape_is_enough(channels, samples, count, disturbed):
    def recordings(count, seed, **changes):
        signals = pulses(count, seed, channels=channels, samples=samples, **changes)
        ends = np.random.default_rng(seed).integers(0.9 * samples, samples, (count, 1, 1))
        constant = np.full((count, 1, samples), 5)
        return np.concatenate([signals, constant, np.arange(samples) < ends], axis=1, dtype=np.float32)

    full_scale = np.array([100.0] * channels + [0, 0])
    disturb = Disturbance(full_scale, 0.05, 2) if disturbed else Disturbance(full_scale)
    novelty = fit_novelty(recordings(count, 0), recordings(3, 1), disturb, seed=0)
    assert flagged(novelty, recordings(100, 2)) <= 0.05
    assert flagged(novelty, recordings(20, 3, heights=[-200])) == 1


def test_identical_cycles_are_familiar_and_others_are_not():
    same = np.ones((60, 1, 60), np.float32)
    novelty = fit_novelty(same, same[:3], Disturbance(np.zeros(1)), seed=0)
    assert flagged(novelty, same) == 0
    assert flagged(novelty, 1.1 * same) == 1


def test_distance_is_mahalanobis_under_the_cluster_plus_the_noise():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(5, 2))).Q
    centre, point = rng.normal(size=(2, 5))
    clusters = Clusters(centre[None], axes[None], np.array([[9, 4, 0.5]]))
    covariance = axes @ np.diag([8.5, 3.5]) @ axes.T + (0.5 + 0.25) * np.eye(5)
    expected = mahalanobis(point, centre, np.linalg.inv(covariance))
    assert clusters.distance(point[None, None], np.array([0.25])) == pytest.approx([expected])


def test_noise_is_measured_apart_from_the_signal():
    assert noise_by_stretch(pulses(50, 0, noise=0.03)).mean() == pytest.approx(3, rel=0.03)


def test_the_noise_variance_is_what_noise_adds_to_the_outline():
    noise = np.random.default_rng(0).normal(0, 2, (2000, 1, 540))
    features = Measure(np.array([10.0]), margin=0, terms=6, most_noise=1)(noise)
    np.testing.assert_allclose(features.outline.var(axis=0), features.noise_variance.mean(), rtol=0.12)


def test_a_brief_motif_that_no_training_cycle_has_is_unfamiliar_and_the_detector_saves_whole(tmp_path):
    plain, with_motifs = (fit_novelty(pulses(1200, 0), pulses(400, 1), DISTURB, 0, wanted) for wanted in (False, True))
    with_motifs.save(tmp_path / "novelty.npz")
    loaded, ringing = Novelty.load(tmp_path / "novelty.npz"), pulses(100, 3)
    ringing[:, 1, 40:64] += 8 * np.sin(np.arange(24) * np.pi / 6)
    assert flagged(plain, ringing) < 0.1 < 0.95 < flagged(loaded, ringing)
    assert max(flagged(loaded, pulses(300, 2, noise)) for noise in (0, 0.01, 0.1)) <= 0.03
