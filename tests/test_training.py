from dataclasses import replace

import numpy as np
import pytest
import torch

from geardiag.inference.graph import Graph
from geardiag.inference.task import Target
from geardiag.models import kind_of
from geardiag.models.augment import add_noise, shift
from geardiag.models.muon import orthogonalised
from geardiag.models.trainer import fit_network
from geardiag.settings.sections import Baseline, Network

from tables import MEMBERS, SETTINGS, make_table, training_data


@pytest.fixture(scope="module")
def mixed():
    """Unbalanced classes, a number target, a constant channel and unequal lengths, all at once."""
    labels = "aaaabc" * 15
    table = make_table(labels, lengths=[60 + n % 20 for n in range(90)], size=[ord(label) - 97.0 for label in labels])
    return training_data(replace(table, targets=(*table.targets, Target("size", best=0, worst=2, limit=1.5))))


def assert_learned(outputs, labels):
    assert (outputs[:, :3].argmax(axis=1) == labels[:, 0]).all()
    assert np.abs(outputs[:, 4] - labels[:, 1]).mean() < 0.15


def fit_graph(recipe, data):
    fitted = kind_of(recipe, SETTINGS).fit(data, seed=0)
    return Graph(fitted.graph)


@pytest.mark.parametrize(
    "recipe",
    [Network(architecture=name, epochs=15, learning_rate=0.004) for name in ("ResidualNet", "PyramidNet")]
    + [Network(architecture="ResidualNet", epochs=4, learning_rate=0.004, min_cycles=300, inputs="relative")]
    + [Baseline(**member) for member in MEMBERS]
    + [Baseline(architecture="ExtraTrees", segments=3), Baseline(architecture="Mixture", options={"members": MEMBERS})],
    ids=lambda recipe: recipe.architecture,
)
def test_every_kind_learns_classes_and_numbers_and_its_graph_agrees(mixed, recipe):
    kind, signals = kind_of(recipe, SETTINGS), mixed.validation.signals
    fitted = kind.fit(mixed, seed=0)
    outputs = Graph(fitted.graph)(signals)
    assert_learned(outputs, mixed.validation.labels)
    np.testing.assert_allclose(kind.predictor(fitted, mixed)(signals), outputs, atol=1e-4)


def test_the_discriminant_handles_two_classes():
    data = training_data(make_table("ab" * 20))
    graph = fit_graph(Baseline(architecture="LinearDiscriminant", segments=2), data)
    assert graph(data.validation.signals).argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_muon_evens_out_a_gradients_singular_values_and_keeps_its_directions():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(40, 12), full_matrices=False)
    found = left.T @ orthogonalised(left @ torch.logspace(0, -2, 12).diag() @ right) @ right.T
    assert 0.6 < found.diag().min() <= found.diag().max() < 1.25
    assert (found - found.diag().diag()).abs().max() < 1e-3


@pytest.mark.parametrize(
    "recipe", [{}, {"optimizer": "muon", "schedule": "linear", "max_cycles": 16}, {"min_cycles": 40}]
)
def test_a_resumed_training_ends_with_the_same_weights(tmp_path, recipe):
    data = training_data(make_table("abc" * 10), noise=0.1, shift=0.5)
    recipe = Network(architecture="CNN", epochs=5, learning_rate=0.002, **recipe)  # It has dropout.
    undisturbed = fit_network(recipe, data, SETTINGS, 3, tmp_path / "one.ckpt")
    seen = []

    def stop_once(history):
        seen.append(len(history))
        if seen == [1, 2, 3]:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fit_network(recipe, data, SETTINGS, 3, tmp_path / "two.ckpt", stop_once)
    for _ in range(2):  # The second time, nothing is left to do.
        resumed = fit_network(recipe, data, SETTINGS, 3, tmp_path / "two.ckpt", stop_once)
        torch.testing.assert_close(resumed.model.state_dict(), undisturbed.model.state_dict(), rtol=0, atol=0)
    assert seen == [1, 2, 3, 3, 4, 5]


@pytest.mark.parametrize("keep", ["best", "last"])
def test_the_best_epoch_by_validation_is_kept_or_else_the_last(tmp_path, keep):
    data = training_data(make_table("ab" * 20))
    data.validation.labels[:] = 1 - data.validation.labels  # So that learning makes validation worse
    recipe = Network(architecture="DDCNN2", epochs=6, learning_rate=0.002, keep=keep)
    fitted = fit_network(recipe, data, SETTINGS, 0, tmp_path / "c")
    outputs = torch.tensor(fitted.model.predict(data.validation.signals))
    loss = torch.nn.functional.cross_entropy(outputs, torch.tensor(data.validation.labels[:, 0]).long())
    losses = [epoch["val/loss"] for epoch in fitted.history]
    assert float(loss) == pytest.approx(min(losses) if keep == "best" else losses[-1], rel=1e-4)
    assert min(losses) < losses[-1]


def test_relative_inputs_show_a_faint_wave_on_levels_that_differ_widely():
    table = make_table("abc" * 20)
    table.signals[:, 0] = table.signals[:, 0] / 100 + np.random.default_rng(0).normal(0, 10, (60, 1))
    data, right = training_data(table), {}
    for inputs in ("standard", "relative"):
        recipe = Network(
            architecture="ResidualNet", epochs=3, learning_rate=0.004, min_cycles=200, inputs=inputs, keep="last"
        )
        right[inputs] = np.mean(
            fit_graph(recipe, data)(data.validation.signals).argmax(axis=1) == data.validation.labels[:, 0]
        )
    assert right["standard"] < 0.7 < right["relative"] == 1


def test_scaling_comes_from_the_training_cycles_alone():
    table = make_table("ab" * 20)
    table.signals[-8:] += 1000
    mean, deviation = training_data(table).scaling
    np.testing.assert_allclose(mean, table.signals[:-8].mean(axis=(0, 2)), rtol=1e-5)
    assert deviation[1] == 1


def test_noise_and_shift_have_their_stated_size():
    noisy = add_noise(np.zeros((4, 2, 5000), np.float32), np.array([200.0, 0.0]), 0.1, np.random.default_rng(0))
    assert noisy.std(axis=(0, 2)) == pytest.approx([20, 0], rel=0.02)
    ramps = np.tile(np.arange(6.0), (2, 1, 1))
    assert shift(ramps, np.array([2, -1]))[:, 0].tolist() == [[2, 1, 0, 1, 2, 3], [1, 2, 3, 4, 5, 4]]


def test_as_many_classes_as_cycles_give_the_nearest_class():
    data = training_data(make_table("abcdefghijklm" * 3))
    graph = fit_graph(Baseline(architecture="LinearDiscriminant", segments=6), data)
    assert graph(data.train.signals).argmax(axis=1).tolist() == list(range(13))
    assert np.abs(graph(data.validation.signals).argmax(axis=1) - np.arange(13)).mean() < 1


@pytest.mark.parametrize(("long_ones", "length"), [([0], 64), ([0, 9], 64), (range(0, 120, 12), 1200)])
def test_a_stray_long_cycle_sets_no_window_but_a_class_of_them_does(long_ones, length):
    table = make_table("abbbbbcccccc" * 10, lengths=[1200 if n in long_ones else 64 for n in range(120)])
    assert training_data(table).window.length == length


def test_each_task_of_a_slurm_job_trains_by_itself(tmp_path, monkeypatch):
    for name, value in {"NTASKS": 4, "PROCID": 2, "LOCALID": 2, "NODEID": 0, "JOB_NAME": "search"}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    recipe, seen = Network(architecture="ResidualNet", epochs=1, learning_rate=0.004), []
    fit_network(recipe, training_data(make_table("ab" * 10)), SETTINGS, 0, tmp_path / "c", seen.append)
    assert len(seen) == 1
