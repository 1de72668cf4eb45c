"""What a model's cycles look like from afar, and how well a stretch of a log matches them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

BLOCKS = 128  # Whose means are a channel's template
ONSET_SHARE = 1 / 16  # Of a cycle. It is kept in finer blocks, to tell just where a cycle starts.
ONSET_DETAIL = 4
MOST_VALUES = 200_000  # In all the templates
FEWEST_KEPT, MOST_CONSIDERED = 64, 4000  # Cycles
LEVEL_WEIGHT = 0.05  # Of a difference in level, against one in movement
LEAST_RELEVANCE = 0.01  # Of a channel whose course differs in every cycle


def block_size(samples: int) -> int:
    return max(1, samples // BLOCKS)


def in_blocks(signals: np.ndarray, size: int) -> np.ndarray:
    """The means of consecutive blocks of that many samples, along the last axis."""
    count = signals.shape[-1] // size
    return signals[..., : count * size].reshape(*signals.shape[:-1], count, size).mean(axis=-1)


@dataclass(frozen=True)
class Shapes:
    """A sample of the training cycles, faulty ones included, each as a template."""

    templates: np.ndarray  # (cycles, channels, blocks)
    onsets: np.ndarray  # (cycles, channels, finer blocks)
    lengths: np.ndarray  # In samples
    block: int  # Samples in a block of a template
    lowest: np.ndarray  # By channel
    highest: np.ndarray
    weights: np.ndarray  # By channel: 1 over its range, and less where it does not repeat from cycle to cycle
    typical_match: float  # Of one of them with the others. Near 0 a machine runs on, and has no cycles of its own.

    @classmethod
    def of(cls, cycles: np.ndarray, lengths: np.ndarray) -> Self:
        """From (cycles, channels, samples). Half of those kept are drawn at random, and half are the rarest."""
        drawn = np.random.default_rng(0).permutation(len(cycles))[:MOST_CONSIDERED]
        samples, block = cycles.shape[2], block_size(cycles.shape[2])
        onset = cycles[:, :, : max(1, int(ONSET_SHARE * samples))]
        templates, onsets = in_blocks(cycles, block)[drawn], in_blocks(onset, max(1, block // ONSET_DETAIL))[drawn]
        lowest, highest = (np.percentile(end(cycles, axis=2), q, axis=0) for end, q in ((np.min, 1), (np.max, 99)))
        weights = _channel_weights(templates, highest - lowest)
        every = cls(templates, onsets, lengths[drawn].clip(block, samples), block, lowest, highest, weights, 1.0)
        if len(cycles) == 1:
            return every
        matches = every.matches(templates)
        kept = _covering(matches, max(FEWEST_KEPT, MOST_VALUES // templates[0].size))
        np.fill_diagonal(matches, -np.inf)
        some = {name: getattr(every, name)[kept] for name in ("templates", "onsets", "lengths")}
        return replace(every, **some, typical_match=float(np.median(matches[:, kept].max(axis=1))))

    @property
    def span(self) -> np.ndarray:
        return self.highest - self.lowest

    @property
    def onset_block(self) -> int:
        return max(1, self.block // ONSET_DETAIL)

    def matches(self, windows: np.ndarray) -> np.ndarray:
        """(windows, templates): the share of each window's movement that each template explains.

        So a stretch at rest matches nothing, and a stalled gear's one drop in pressure counts as much as a whole
        stroke. The windows are (windows, channels, blocks), and each is read only as far as the template goes.
        """
        centred, levels, blocks = self._centred_templates
        seen = (windows * self.weights[:, None]).astype(np.float32)
        seen_levels = seen.mean(axis=2)
        seen -= seen_levels[:, :, None]
        explained = 2 * seen.reshape(len(seen), -1) @ centred.T - (centred**2).sum(axis=1)
        explained -= LEVEL_WEIGHT * windows.shape[2] * _squared_distances(seen_levels, levels)
        counts, which = np.unique(blocks, return_inverse=True)
        within = (np.arange(seen.shape[2])[:, None] < counts).astype(np.float32)
        movement = (seen**2).sum(axis=1) @ within - ((seen @ within) ** 2).sum(axis=1) / counts.astype(np.float32)
        return explained / movement.clip(1e-9)[:, which]

    def onset_errors(self, onsets: np.ndarray) -> np.ndarray:
        """(windows, onsets): the mean squared distances, from (windows, channels, finer blocks)."""
        weighted = ((each * self.weights[:, None]).reshape(len(each), -1) for each in (onsets, self.onsets))
        return _squared_distances(*weighted) / self.onsets[0].size

    @cached_property
    def _centred_templates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each template less its level and zero past its end, that level, and the number of its blocks."""
        weighted, blocks = (self.templates * self.weights[:, None]).astype(np.float32), self.lengths // self.block
        within = (np.arange(weighted.shape[2]) < blocks[:, None])[:, None]
        centred = within * (weighted - weighted.mean(axis=2, keepdims=True, where=within))
        return centred.reshape(len(centred), -1), weighted.mean(axis=2), blocks

    def save(self, path: Path) -> None:
        np.savez(path, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            return cls.from_arrays(file)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(**{name: array if array.ndim else array.item() for name, array in arrays.items()})


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    centre = others.mean(axis=0)  # Or large levels would swamp the differences
    points, others = points - centre, others - centre
    return ((points**2).sum(axis=1)[:, None] - 2 * points @ others.T + (others**2).sum(axis=1)).clip(0)


def _channel_weights(templates: np.ndarray, span: np.ndarray) -> np.ndarray:
    """1 over each channel's range, times the root of the share of its movement that the nearest template explains."""
    weights = np.divide(1, span, out=np.zeros(len(span)), where=span > 0)
    moves = (templates - templates.mean(axis=2, keepdims=True)) * weights[:, None]
    distances = _squared_distances(*[moves.reshape(len(moves), -1)] * 2)
    np.fill_diagonal(distances, np.inf)
    unexplained = ((moves - moves[distances.argmin(axis=1)]) ** 2).sum((0, 2)) / (moves**2).sum((0, 2)).clip(1e-12)
    return weights * np.sqrt((1 - unexplained).clip(LEAST_RELEVANCE))


def _covering(matches: np.ndarray, count: int) -> list[int]:
    """At most that many templates: the first few, and then each time the one that they match worst."""
    kept = list(range(min(count // 2, len(matches))))
    covered = matches[:, kept].max(axis=1)
    while len(kept) < min(count, len(matches)):
        covered[kept] = np.inf
        kept.append(int(covered.argmin()))
        covered = np.maximum(covered, matches[:, kept[-1]])
    return kept
