"""The transforms against their definitions, and the kinds of model that read them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geardiag.cycles.table import CycleTable
from geardiag.errors import InputError
from geardiag.inference.features import PATTERNS, Kernels, Quantiles, from_json, intervals, to_json
from geardiag.inference.graph import Graph
from geardiag.inference.task import Channel, Target
from geardiag.models import kind_of, modules_of
from geardiag.models.heads import Forest
from geardiag.models.mixture import Pool
from geardiag.models.onnx_graphs import GraphWriter
from geardiag.settings.sections import Baseline

from tables import MEMBERS, SETTINGS, make_table, training_data

CLASS = Target("condition", ("a", "b"))
NEW_KINDS = ["IntervalQuantiles", "RandomKernels"]


def data_of(signals, labels, **columns):
    rows = pd.DataFrame({"id": map(str, range(len(labels))), "condition": np.take(CLASS.classes, labels), **columns})
    channels = [Channel(str(n)) for n in range(signals.shape[1])]
    return training_data(CycleTable.from_cycles(rows, signals, channels, [CLASS], None))


def kind(architecture, **settings):
    return kind_of(Baseline(architecture=architecture, **settings), SETTINGS)


def accuracy(kind, data):
    outputs = Graph(kind.fit(data, seed=0).graph)(data.validation.signals)
    return np.mean(outputs.argmax(axis=1) == data.validation.labels[:, 0])


@given(st.integers(1, 3000), st.integers(1, 7))
def test_intervals_are_distinct_and_lie_within_the_cycle(length, depth):
    found = intervals(length, depth)
    assert found[0] == (0, length)
    assert len(set(found)) == len(found) <= sum(2 ** (level + 1) - 1 for level in range(depth))
    assert all(0 <= start < stop <= length for start, stop in found)


def test_quantiles_are_numpys_with_every_second_taken_from_the_mean():
    signal = np.random.default_rng(0).normal(5, 1, 65).astype(np.float32)
    transform = Quantiles(np.zeros(1, "f"), np.ones((1, 1), "f"), depth=1, samples_per_quantile=16)
    expected = np.quantile(signal, [0, 0.25, 0.5, 0.75, 1]) - signal.mean() * np.array([0, 1, 0, 1, 0])
    np.testing.assert_allclose(transform(signal[None, None])[0, :5], expected, atol=1e-5)


@given(st.integers(1, 7), st.booleans(), st.booleans(), st.integers(0, len(PATTERNS) - 1))
def test_a_kernels_features_are_those_of_a_plain_convolution(dilation, differenced, padded, pattern):
    signals = np.random.default_rng(pattern).normal(size=(1, 2, 70)).astype(np.float32)
    fields = [np.array([each]) for each in (dilation, differenced, padded, [pattern])]
    transform = Kernels(np.ones(2, "f"), np.array([[1, -2]], "f"), *fields, biases=np.array([[[0, 3]]], "f"))
    summed, kernel = (signals[0, 0] - 1) - 2 * (signals[0, 1] - 1), np.zeros(8 * dilation + 1)
    kernel[::dilation] = PATTERNS[pattern]
    outputs = np.correlate(
        np.append(0, np.diff(summed)) if differenced else summed, kernel, "same" if padded else "valid"
    )
    expected = [np.mean(outputs > 0), np.mean(outputs > 3), np.log(np.abs(outputs).mean())]
    np.testing.assert_allclose(from_json(to_json(transform))(signals)[0], expected, atol=1e-4)


@pytest.mark.parametrize("architecture", NEW_KINDS)
def test_a_faint_ripple_anywhere_in_the_cycle_is_found(architecture):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    signals = rng.normal(0, 1, (200, 1, 256))
    for cycle in np.flatnonzero(labels):
        start = rng.integers(128)
        signals[cycle, 0, start : start + 128] += 0.9 * np.sin(np.arange(128))
    assert accuracy(kind(architecture), data_of(signals, labels)) >= 0.9


@pytest.mark.parametrize("architecture", NEW_KINDS)
def test_a_small_gap_between_a_command_and_its_follower_is_found(architecture):
    rng, labels = np.random.default_rng(0), np.arange(100) % 2
    command = rng.normal(0, 1, (100, 1, 128)).cumsum(axis=2)
    follower = 3 * command + 40 + rng.normal(0, 1, command.shape) * (0.1 + 0.1 * labels[:, None, None])
    data = data_of(np.concatenate([command, follower, np.ones_like(command), 2 * command], axis=1), labels)
    assert len(data.derived.mixing) == 4  # Neither the constant nor the exact copy leaves a residual.
    assert accuracy(kind(architecture), data) == 1


@pytest.mark.parametrize("channels", [1, 30])
def test_quantiles_stay_within_their_budget_however_long_the_cycles(channels):
    data = data_of(np.random.default_rng(0).normal(size=(10, channels, 20_000)), np.arange(10) % 2)
    assert 6000 < kind("IntervalQuantiles").transform(data, 0)(data.train.signals[:1]).shape[1] <= 12_000


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans())
def test_a_forests_graph_gives_scikit_learns_answers(seed, is_class):
    rng, graph = np.random.default_rng(seed), GraphWriter()
    features, truth = rng.normal(size=(60, 4)).astype(np.float32), rng.choice([0, 2], 60)
    trees = {"n_estimators": 5, "random_state": seed}
    if is_class:
        forest = Forest.for_class(features[:40], truth[:40], Target("c", ("a", "b", "c")), 0.01, **trees)
    else:
        forest = Forest.for_number(features[:40], truth[:40], Target("n"), **trees)
    first = Quantiles(np.zeros(4, "f"), np.eye(4, dtype="f"), depth=1, samples_per_quantile=1)
    written = graph.finish([forest.write(graph, graph.features(first, 4))], width=3)
    np.testing.assert_allclose(Graph(written)(features[:, :, None]), forest(features), atol=1e-5)


@pytest.mark.parametrize(
    "recipe",
    [
        *MEMBERS,
        {"architecture": "ExtraTrees", "segments": 4, "max_cycles": 90},
        {"architecture": "Mixture", "options": {"members": MEMBERS}},
    ],
    ids=lambda recipe: recipe["architecture"],
)
def test_answers_out_of_fold_owe_nothing_to_a_cycles_own_group(recipe):
    rng, groups = np.random.default_rng(0), np.arange(160) // 4
    labels = rng.permutation(40)[groups] % 2  # Each group can be recognised, but says nothing of the others.
    data = data_of(rng.normal(size=(40, 2, 64))[groups] + rng.normal(0, 0.05, (160, 2, 64)), labels, group=groups).known
    fitted, truth = kind(**recipe).cross_fit(data, seed=0), data.train.labels[:, 0]
    assert np.mean(Graph(fitted.graph)(data.train.signals).argmax(axis=1) == truth) > 0.9
    assert np.mean(fitted.out_of_fold.argmax(axis=1) == truth) < 0.7


def test_a_pool_favours_the_member_that_is_right_whatever_the_size_of_its_logits():
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    outputs = np.array([np.eye(2)[truth] + rng.normal(0, 0.2, (200, 2)), rng.normal(0, 1000, (200, 2))])
    pool = Pool.learn(CLASS, outputs, truth)
    assert pool.weights[0] > 0.9
    assert np.mean(pool(outputs).argmax(axis=1) == truth) > 0.99
    estimates = np.array([np.tile(truth + miss, (3, 1)).T for miss in (0.1, -0.2)])
    assert Pool.learn(Target("gap"), estimates, truth).weights == pytest.approx([16 / 17, 1 / 17], abs=1e-4)


def test_a_network_may_be_a_member_and_its_code_is_then_watched():
    network = {"architecture": "ResidualNet", "epochs": 4, "learning_rate": 0.01, "width": 8, "inputs": "relative"}
    mixture = kind("Mixture", options={"members": [MEMBERS[-1], network]})
    assert accuracy(mixture, training_data(make_table("ab" * 20))) == 1
    assert "geardiag.networks.residual" in modules_of(mixture.recipe)


@pytest.mark.parametrize(
    ("architecture", "options", "words"),
    [
        ("RandomKernels", {"kernels": 0.5}, "whole number of kernels"),
        ("IntervalQuantiles", {"depth": 3}, "no other option"),
        ("Mixture", {"members": MEMBERS[:1]}, "two members or more"),
        ("Mixture", {"members": ["RandomKernels"]}, "list of models"),
        ("Mixture", {"members": [*MEMBERS, {"architecture": "Forest"}]}, "Forest is none of"),
        ("Mixture", {"members": [*MEMBERS, {"architecture": "CNN", "epochs": 2}]}, "learning_rate: missing"),
    ],
)
def test_impossible_options_are_refused_by_name(architecture, options, words):
    with pytest.raises(InputError, match=words):
        kind(architecture, options=options).resolve(100)


def test_the_same_seed_gives_the_same_graph_and_a_wild_reading_a_finite_answer():
    data, mixture = training_data(make_table("abc" * 10)), kind("Mixture", options={"members": MEMBERS})
    graph = mixture.fit(data, seed=1).graph
    assert graph == mixture.fit(replace(data), seed=1).graph != mixture.fit(data, seed=2).graph
    assert np.isfinite(Graph(graph)(data.validation.signals * np.float32(1e14))).all()
