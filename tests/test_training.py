from dataclasses import replace

import numpy as np
import pytest
import torch

from geardiag.inference.graph import Graph
from geardiag.inference.task import Target
from geardiag.settings.sections import Baseline, Network, Train
from geardiag.training.augment import add_noise, shift
from geardiag.training.baselines import fit_baseline
from geardiag.training.export import export_network
from geardiag.training.fit import fit_network

from tables import make_table, training_data

SETTINGS = Train(seeds=(0,), batch_size=8, accelerator="cpu", devices=1, precision="auto")


@pytest.fixture(scope="module")
def mixed():
    """Unbalanced classes, a number target, a constant channel and unequal lengths, all at once."""
    labels = "aaaabc" * 15
    table = make_table(labels, lengths=[60 + n % 20 for n in range(90)], size=[ord(label) - 97.0 for label in labels])
    return training_data(replace(table, targets=(*table.targets, Target("size", best=0, worst=2, limit=1.5))))


def assert_learned(outputs, labels):
    assert (outputs[:, :3].argmax(axis=1) == labels[:, 0]).all()
    assert np.abs(outputs[:, 4] - labels[:, 1]).mean() < 0.15


def test_one_loop_learns_classes_and_numbers_and_its_graph_agrees(mixed, tmp_path):
    recipe = Network(architecture="ResidualNet", epochs=15, learning_rate=0.004)
    fitted = fit_network(recipe, mixed, SETTINGS, 0, tmp_path / "last.ckpt")
    export_network(fitted.model, mixed.validation.signals, tmp_path / "model.onnx")
    assert_learned(Graph(tmp_path / "model.onnx", None)(mixed.validation.signals), mixed.validation.labels)
    assert (fitted.precision, fitted.device) == ("32-true", "cpu")


@pytest.mark.parametrize("architecture", ["LinearDiscriminant", "ExtraTrees"])
def test_baselines_learn_classes_and_numbers_as_graphs(mixed, tmp_path, architecture):
    (tmp_path / "model.onnx").write_bytes(fit_baseline(Baseline(architecture=architecture, segments=3), mixed, seed=0))
    assert_learned(Graph(tmp_path / "model.onnx", 3)(mixed.validation.signals), mixed.validation.labels)


def test_the_discriminant_handles_two_classes(tmp_path):
    data = training_data(make_table("ab" * 20))
    (tmp_path / "m.onnx").write_bytes(fit_baseline(Baseline(architecture="LinearDiscriminant", segments=2), data, 0))
    assert Graph(tmp_path / "m.onnx", 2)(data.validation.signals).argmax(axis=1).tolist() == [0, 1, 0, 1]


def test_a_resumed_training_ends_with_the_same_weights(tmp_path):
    data = training_data(make_table("abc" * 10), noise=0.1, shift=0.5)
    recipe = Network(architecture="CNN", epochs=5, learning_rate=0.002)  # It has dropout.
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


def test_the_best_epoch_by_validation_is_kept(tmp_path):
    data = training_data(make_table("ab" * 20))
    data.validation.labels[:] = 1 - data.validation.labels  # So that learning makes validation worse
    fitted = fit_network(
        Network(architecture="DDCNN2", epochs=6, learning_rate=0.002), data, SETTINGS, 0, tmp_path / "c"
    )
    outputs = torch.tensor(fitted.model.predict(data.validation.signals))
    loss = torch.nn.functional.cross_entropy(outputs, torch.tensor(data.validation.labels[:, 0]).long())
    losses = [epoch["val/loss"] for epoch in fitted.history]
    assert float(loss) == pytest.approx(min(losses), rel=1e-4)
    assert min(losses) < losses[-1]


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
