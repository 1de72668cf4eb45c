"""Transform a tile of windows, mix its channels frequency by frequency, and transform back, all in cache.

The weights are real, so two windows ride through one complex FFT as its real and imaginary parts.
Spectra are (frequency, row, RE or IM, channel), with channels padded to whole lanes.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import prange

from geardiag.compiling import compiled_once
from geardiag.files import digest_folder
from geardiag.networks.spectral.fft import IM, RE, Array, Complex, compiled, fft, inverse_fft
from geardiag.networks.spectral.lanes import LANES, load, load_first, splat, store, store_first, where_positive, zeros

PAIRS = 8  # Pairs of windows in a tile
ROWS = 4  # Rows of a product whose sums stay in registers
NOWHERE = -1


class Job(NamedTuple):
    """One pass of a layer. Signals are (rows, channels)."""

    x: Array  # Going forward the layer's input; going back, the gradient of its output
    y: Array  # The result; no rows if it is not wanted
    partner: Array  # Going back, the layer's input; no rows going forward
    rectify: bool  # Whether the layer's input passes a ReLU first
    response: Array
    bias: Array
    reads: Array
    writes: Array
    twiddles: Array


@compiled
def _scratch(shape: tuple[int, ...]) -> Array:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    size = 1
    for extent in shape:
        size *= extent
    memory = np.zeros(size + LANES, np.float32)
    start = -(memory.ctypes.data // 4) % LANES
    return memory[start : start + size].reshape(shape)


@compiled
def _spectra(size: int, channels: int) -> Array:
    # The spare row keeps successive frequencies out of the same cache set.
    return _scratch((size, PAIRS + 1, 2, -(-channels // LANES) * LANES))


@compiled
def _analyse(
    signal: Array, rows: Array, twiddles: Array, z: Array, spectra: Array, rectify: bool, conjugate: bool
) -> None:
    """Fill `spectra` with the transforms of one tile's windows."""
    channels = signal.shape[1]
    for pair in range(PAIRS):
        for c in range(0, channels, LANES):
            for part in range(2):
                for n in range(len(z)):
                    row = rows[pair, part, n]
                    value = zeros() if row == NOWHERE else load_first(signal, (row, c), channels - c)
                    store(z, (n, part, 0), where_positive(value, value) if rectify else value)
            fft(z, twiddles)
            for f in range(len(z)):
                imaginary = load(z, (f, IM, 0))
                store(spectra, (f, pair, RE, c), load(z, (f, RE, 0)))
                store(spectra, (f, pair, IM, c), zeros() - imaginary if conjugate else imaginary)


@compiled
def _synthesise(
    spectra: Array, bias: Array, gate: Array, rows: Array, twiddles: Array, z: Array, signal: Array
) -> None:
    """Write the inverses of `spectra`, plus `bias`, to a tile's rows of `signal`, where `gate` is positive."""
    channels = signal.shape[1]
    for pair in range(PAIRS):
        for c in range(0, channels, LANES):
            for f in range(len(z)):
                store(z, (f, RE, 0), load(spectra, (f, pair, RE, c)))
                store(z, (f, IM, 0), load(spectra, (f, pair, IM, c)))
            inverse_fft(z, twiddles)
            offset = load_first(bias, (c,), channels - c)
            for part in range(2):
                for n in range(len(z)):
                    row = rows[pair, part, n]
                    if row == NOWHERE:
                        continue
                    value = load(z, (n, part, 0)) + offset
                    if len(gate):
                        value = where_positive(load_first(gate, (row, c), channels - c), value)
                    store_first(signal, (row, c), channels - c, value)


@compiled
def _start(total: Array, f: int, row: int, c: int, accumulate: bool) -> Complex:
    return (load(total, (f, row, RE, c)), load(total, (f, row, IM, c))) if accumulate else (zeros(), zeros())


@compiled
def _add_product(total: Complex, a: Array, f: int, row: int, k: int, b: Complex) -> Complex:
    a_re, a_im = splat(a, (f, row, RE, k)), splat(a, (f, row, IM, k))
    return total[RE] + a_re * b[RE] - a_im * b[IM], total[IM] + a_re * b[IM] + a_im * b[RE]


@compiled
def _finish(total: Array, f: int, row: int, c: int, value: Complex) -> None:
    store(total, (f, row, RE, c), value[RE])
    store(total, (f, row, IM, c), value[IM])


@compiled
def _multiply(a: Array, b: Array, total: Array, rows: int, depth: int, accumulate: bool) -> None:
    """The complex product of (rows, depth) and (depth, channels) matrices at each frequency."""
    for f in range(len(total)):
        for c in range(0, total.shape[3], LANES):
            for r in range(0, rows, ROWS):
                s0 = _start(total, f, r, c, accumulate)
                s1 = _start(total, f, r + 1, c, accumulate)
                s2 = _start(total, f, r + 2, c, accumulate)
                s3 = _start(total, f, r + 3, c, accumulate)
                for k in range(depth):
                    factor = load(b, (f, k, RE, c)), load(b, (f, k, IM, c))
                    s0 = _add_product(s0, a, f, r, k, factor)
                    s1 = _add_product(s1, a, f, r + 1, k, factor)
                    s2 = _add_product(s2, a, f, r + 2, k, factor)
                    s3 = _add_product(s3, a, f, r + 3, k, factor)
                _finish(total, f, r, c, s0)
                _finish(total, f, r + 1, c, s1)
                _finish(total, f, r + 2, c, s2)
                _finish(total, f, r + 3, c, s3)


@compiled
def _correlate_tiles(job: Job, first: int, last: int, cross_spectrum: Array) -> None:
    reads, writes, backward = job.reads, job.writes, len(job.partner) > 0
    size, channels, filters = reads.shape[3], job.x.shape[1], job.y.shape[1]
    yes, no, pairs = np.bool_(True), np.bool_(False), np.int64(PAIRS)  # Literals would each be compiled anew.
    z = _scratch((size, 2, LANES))
    x_spectra, y_spectra = _spectra(size, channels), _spectra(size, filters)
    gate = job.partner if job.rectify else job.partner[:0]
    for tile in range(first, last):
        _analyse(job.x, reads[tile], job.twiddles, z, x_spectra, job.rectify and not backward, no)
        if backward:
            _analyse(job.partner, writes[tile], job.twiddles, z, y_spectra, job.rectify, yes)
            _multiply(y_spectra.transpose((0, 3, 2, 1)), x_spectra, cross_spectrum, filters, pairs, yes)
        if len(job.y):
            _multiply(x_spectra, job.response, y_spectra, pairs, channels, no)
            _synthesise(y_spectra, job.bias, gate, writes[tile], job.twiddles, z, job.y)


def _cached_kernel() -> Callable[[Job, Array], None]:
    """Numba's cache watches one file and a function's closure, so the other sources go into the closure."""
    sources = digest_folder(Path(__file__).parent, "*.py")

    @compiled_once(nogil=True, parallel=True)
    def correlate(job: Job, cross_spectra: Array) -> None:
        """Filter `x` into `y`. Each thread adds the cross-spectrum of `partner` and `x` to its own sum."""
        _ = sources
        threads, tiles = len(cross_spectra), len(job.reads)
        for thread in prange(threads):
            i = np.int64(thread)
            _correlate_tiles(job, i * tiles // threads, (i + 1) * tiles // threads, cross_spectra[i])

    return correlate


correlate = _cached_kernel()
