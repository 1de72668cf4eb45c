"""Which samples go into each transform.

A convolution with dilation d is d plain convolutions, each over every d-th sample. These strips, of
every cycle in the batch, are laid end to end in one stream, neighbours sharing their zero padding.
The stream is then cut into windows that overlap by the kernel's reach.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from geardiag.networks.spectral.kernels import NOWHERE, PAIRS


class Windows(NamedTuple):
    """Rows of a (batch × length, channels) matrix, each shaped (tiles, PAIRS, 2, window size)."""

    reads: np.ndarray
    writes: np.ndarray


def window_size(kernel: int) -> int:
    """The power of two that leaves at least two thirds of each window's outputs free of wrap-around."""
    return max(32, 1 << (3 * kernel - 1).bit_length())


@lru_cache(maxsize=64)
def plan_windows(batch: int, inputs: int, outputs: int, kernel: int, dilation: int, left: int) -> Windows:
    """Windows for y[t] = Σ w[j] x[t + j·dilation − left], with t < `outputs` and x of length `inputs`."""
    reads, writes = _strips(inputs, outputs, kernel, dilation, left)
    size = window_size(kernel)
    hop = size - kernel + 1
    read_stream, write_stream = _streams(_for_batch(reads, batch, inputs), _for_batch(writes, batch, outputs))
    per_tile = 2 * PAIRS
    count = per_tile * -(-len(write_stream) // (hop * per_tile))

    def cut(stream: np.ndarray) -> np.ndarray:
        padded = np.pad(stream, (0, count * hop + size - len(stream)), constant_values=NOWHERE)
        return sliding_window_view(padded, size)[::hop][:count].astype(np.int32).reshape(-1, PAIRS, 2, size)

    windows = Windows(cut(read_stream), cut(write_stream))
    windows.writes[..., hop:] = NOWHERE
    return windows


def _strips(inputs: int, outputs: int, kernel: int, dilation: int, left: int) -> tuple[np.ndarray, np.ndarray]:
    phases = np.arange(min(dilation, outputs))[:, None]
    times = phases + dilation * np.arange(-(-outputs // dilation) + kernel - 1)
    reads = np.where((times >= left) & (times < left + inputs), times - left, NOWHERE)
    return reads, np.where(times < outputs, times, NOWHERE)


def _for_batch(strips: np.ndarray, batch: int, length: int) -> np.ndarray:
    starts = length * np.arange(batch)[:, None, None]
    return np.where(strips == NOWHERE, NOWHERE, strips + starts).reshape(-1, strips.shape[1])


def _streams(reads: np.ndarray, writes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the strips, each starting as early as the zeros at both ends of a strip allow."""
    has_signal = (reads != NOWHERE).any(axis=0)
    shared_zeros = min(has_signal.argmax(), has_signal[::-1].argmax())
    stride = max(reads.shape[1] - shared_zeros, (writes != NOWHERE).any(axis=0).sum())
    return reads[:, :stride].ravel(), writes[:, :stride].ravel()
