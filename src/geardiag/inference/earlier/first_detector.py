"""The detector of release 0.1.0, which only scores. It must never change, or that release's models would."""

from pathlib import Path

import numpy as np


class FirstDetector:
    """Three terms add in quadrature: the rarity of a cycle's course, that of its sorted values, and a silent sensor."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as file:
            self._stored = dict(file)

    def score(self, framed: np.ndarray) -> np.ndarray:
        """Each cycle's anomaly score."""
        stored, margin = self._stored, int(self._stored["measure.margin"])
        scaled, length = framed / stored["measure.scale"][:, None], framed.shape[2] - 2 * margin
        alignments = [scaled[:, :, start : start + length] for start in np.linspace(0, 2 * margin, 5).astype(int)]
        edges = np.linspace(0, length, min(54, length) + 1).round().astype(int)
        blocks = np.stack([np.add.reduceat(each, edges[:-1], axis=2) / np.diff(edges) for each in alignments], axis=1)
        noise = _noise(alignments[2])
        variance = np.median(noise.mean(axis=2), axis=1).clip(max=stored["measure.most_noise"]) ** 2 / length
        variance = variance.clip(stored["usual_noise_variance"])
        watched = stored["least_noise"] > 0
        loudness = (noise.min(axis=2)[:, watched] / stored["least_noise"][watched]).clip(0.05, 1)
        terms = [
            self._distance("outline", blocks, variance),
            self._distance("levels", np.sort(blocks), 6 * variance),
            loudness.max(axis=1, initial=0.05) / loudness.min(axis=1, initial=1),
        ]
        return np.linalg.norm(np.column_stack(terms) / stored["limits"], axis=1) / stored["threshold"]

    def _distance(self, clusters: str, blocks: np.ndarray, noise_variance: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance of the blocks' cosine series from the nearest cluster, at the best alignment."""
        centres, axes, variances = (self._stored[f"{clusters}.{name}"] for name in ("centres", "axes", "variances"))
        count, terms = blocks.shape[-1], int(self._stored["measure.terms"])
        cosines = np.cos(np.outer(np.pi * (np.arange(count) + 0.5) / count, np.arange(min(terms, count))))
        cosines[:, 1:] *= np.sqrt(2)
        offsets = (blocks @ cosines / count).reshape(*blocks.shape[:2], -1) - centres[:, None, None]
        along = (offsets @ axes[:, None]) ** 2
        left = ((offsets**2).sum(axis=-1, keepdims=True) - along.sum(axis=-1, keepdims=True)).clip(0)
        squares = np.concatenate([along, left], axis=-1) / (variances[:, None, None] + noise_variance[:, None, None])
        return np.sqrt(squares.sum(axis=3).min(axis=(0, 2)))


def _noise(signals: np.ndarray) -> np.ndarray:
    """The noise's deviation in up to eight parts of each channel, from the median second difference."""
    inner = signals.shape[2] - 2
    if inner < 1:
        return np.zeros((*signals.shape[:2], 1))
    parts = np.clip(inner // 16, 1, 8)
    at = np.linspace(1, inner, parts * min(inner // parts, 96)).round().astype(int).reshape(parts, -1)
    bends = signals[:, :, at - 1] - 2 * signals[:, :, at] + signals[:, :, at + 1]
    return np.median(np.abs(bends), axis=3) / (0.6745 * 6**0.5)
