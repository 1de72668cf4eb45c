"""Making and comparing answers."""

import numpy as np
import pytest

from geardiag.evaluation.truth import Truth
from geardiag.inference.judgements import Judgements


def assert_same(found, expected):
    """But for the last digits, which differ between processors."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(found[key], value)
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other)
    else:
        assert found == (pytest.approx(expected, rel=1e-3, abs=1e-4) if isinstance(expected, float) else expected)


def judged(outputs, labels, targets, calibration, unfamiliar=(), refused=(), groups=None):
    """The judgements of these outputs, and the truth of (cycles, targets) labels."""
    cycles = np.arange(len(outputs))
    scores = np.where(np.isin(cycles, unfamiliar), 2.0, 0.5)
    judgements = Judgements.of(outputs, scores, np.isin(cycles, refused), targets, calibration)
    by_name = {target.name: np.asarray(labels)[:, n] for n, target in enumerate(targets)}
    return judgements, Truth(by_name, cycles if groups is None else np.asarray(groups))
