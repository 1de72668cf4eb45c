"""Which stretches of a cycle drove an answer: those whose repair with healthy signal moves it most."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .departures import Stretch
from .model import Model
from .task import output_slices

STRETCHES_PER_CHANNEL = 16
MOST_HIGHLIGHTS = 6


def all_stretches(model: Model) -> list[Stretch]:
    edges = np.linspace(0, model.manifest.window.length, STRETCHES_PER_CHANNEL + 1).astype(int).tolist()
    channels = range(len(model.manifest.channels))
    return [Stretch(channel, start, stop) for channel in channels for start, stop in pairwise(edges)]


def repair(framed: np.ndarray, healthy: np.ndarray, stretches: Sequence[Stretch]) -> np.ndarray:
    repaired = framed.copy()
    for channel, start, stop in stretches:
        repaired[channel, start:stop] = healthy[channel, start:stop]
    return repaired


def movement(model: Model, framed: np.ndarray, variants: np.ndarray) -> np.ndarray:
    """How far each variant moves the answer: a class's lead in logits as it falls, a number in wear."""
    outputs = model.graph(np.concatenate([framed[None], variants]))
    moved = np.zeros(len(variants))
    for target, part in zip(model.manifest.targets, output_slices(model.manifest.targets), strict=True):
        block = outputs[:, part]
        if target.parts:
            continue
        if target.is_class:
            chosen = block[0].argmax()
            lead = block[:, chosen] - np.delete(block, chosen, axis=1).max(axis=1)
            moved += (lead[0] - lead[1:]) / model.manifest.calibration[target.name]
        else:
            middle = np.median(block, axis=1)
            moved += np.abs(middle[1:] - middle[0])
    return moved


def driving_stretches(model: Model, framed: np.ndarray) -> list[Stretch]:
    """Greedily, each being the repair that adds most to those before it. With no targets, the detector's own."""
    if not model.manifest.targets:
        return model.novelty.differences(framed) if model.novelty.flags(framed[None])[0] else []
    healthy, remaining = model.healthy_band[1], all_stretches(model)
    chosen: list[Stretch] = []
    reached = 0.0
    for _ in range(MOST_HIGHLIGHTS):
        moved = movement(model, framed, np.stack([repair(framed, healthy, [*chosen, s]) for s in remaining]))
        if moved.max() <= reached:
            break
        reached = moved.max()
        chosen.append(remaining.pop(moved.argmax()))
    return chosen
