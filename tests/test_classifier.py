import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from geardiag import Classifier


def waves(count, lengths=None):
    y = np.array([10, 2, 7] * count)
    rng, lengths = np.random.default_rng(0), lengths or [80]
    sizes = np.resize(lengths, len(y))
    return [label * np.sin(np.arange(n) / 5) + rng.normal(0, 1, (2, n)) for label, n in zip(y, sizes, strict=True)], y


@parametrize_with_checks([Classifier()])
def test_it_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_it_cross_validates_by_group_and_keeps_the_labels_type():
    X, y = waves(12)
    groups = np.arange(36) // 6
    scores = cross_val_score(Classifier(), np.array(X), y, groups=groups, cv=GroupKFold(2), params={"groups": groups})
    assert scores.tolist() == [1, 1]


def test_cycles_may_differ_in_length_but_not_wildly():
    X, y = waves(10, lengths=[70, 80, 90, 100])
    classifier = Classifier().fit(X[:24], y[:24])
    assert classifier.predict(X[24:]).tolist() == y[24:].tolist()
    assert 0.9 < classifier.predict_proba(X[24:]).max(axis=1).mean() < 0.99  # 24 cycles justify no certainty.
    with pytest.raises(ValueError, match="20 samples"):
        classifier.predict([X[0][:, :20]])
    with pytest.raises(ValueError, match="1 channels"):
        classifier.predict([X[0][:1]])


def test_one_cycle_of_each_class_is_enough():
    X, y = waves(2)
    assert Classifier().fit(X[:3], y[:3]).predict(X[3:]).tolist() == [10, 2, 7]


def test_the_linear_member_leads_where_only_levels_tell():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X = rng.normal(0, 50, (120, 1, 1)) + rng.normal(0, 0.3, (120, 2, 60))
    X[:, 1] += y[:, None]  # Only the difference between the channels tells.
    classifier = Classifier(segments=1).fit(X[:90], y[:90])
    assert classifier.score(X[90:], y[90:]) == 1
    assert classifier.weights_["LinearDiscriminant"] == max(classifier.weights_.values())


def test_a_frame_gives_no_warning_and_its_names_are_checked():
    X, y = waves(4)
    frame = pd.DataFrame(np.array(X)[:, 0]).add_prefix("t")
    with warnings.catch_warnings(action="error"):
        classifier = Classifier().fit(frame, y)
        assert classifier.predict(frame).tolist() == y.tolist()
    assert classifier.feature_names_in_.tolist() == list(frame)


def test_shuffled_windows_of_noise_give_no_confidence():
    rng = np.random.default_rng(0)
    X = np.concatenate([sliding_window_view(rng.normal(size=1100), 100)[::5] for _ in range(3)])
    y, order = np.arange(3).repeat(len(X) // 3), rng.permutation(len(X))
    classifier = Classifier().fit(X[order], y[order])
    assert classifier.predict_proba(rng.normal(size=(200, 100))).max(axis=1).mean() < 0.5
