"""In-place complex FFTs of a vector of channels at once, on (sample, RE or IM, lane).

The forward transform leaves frequencies in bit-reversed order and the inverse takes them so, which
spares both the shuffle. Each sweep over the samples does two radix-2 stages while they are in registers.
"""

import numpy as np
from numba import njit

from geardiag.networks.spectral.lanes import load, splat, store

RE, IM = 0, 1

Array = np.ndarray
Complex = tuple  # Real and imaginary lanes
compiled = njit(nogil=True, error_model="numpy")


@compiled
def _get(z: Array, n: int) -> Complex:
    return load(z, (n, RE, 0)), load(z, (n, IM, 0))


@compiled
def _put(z: Array, n: int, value: Complex) -> None:
    store(z, (n, RE, 0), value[RE])
    store(z, (n, IM, 0), value[IM])


@compiled
def _twiddles(table: Array, k: int, quarter: int) -> tuple[Complex, Complex, Complex]:
    """The two factors of the wider stage and the one of the narrower."""
    first = k * len(table) // (2 * quarter)
    second, narrow = first + len(table) // 2, 2 * first
    return (
        (splat(table, (first, RE)), splat(table, (first, IM))),
        (splat(table, (second, RE)), splat(table, (second, IM))),
        (splat(table, (narrow, RE)), splat(table, (narrow, IM))),
    )


@compiled
def _split(a: Complex, b: Complex, w: Complex) -> tuple[Complex, Complex]:
    """a + b and (a − b) w̄."""
    re, im = a[RE] - b[RE], a[IM] - b[IM]
    return (a[RE] + b[RE], a[IM] + b[IM]), (re * w[RE] + im * w[IM], im * w[RE] - re * w[IM])


@compiled
def _join(a: Complex, b: Complex, w: Complex) -> tuple[Complex, Complex]:
    """a + b w and a − b w."""
    re, im = b[RE] * w[RE] - b[IM] * w[IM], b[IM] * w[RE] + b[RE] * w[IM]
    return (a[RE] + re, a[IM] + im), (a[RE] - re, a[IM] - im)


@compiled
def _odd_stage(z: Array) -> None:
    """The stage between neighbours, left over when the size is not a power of four."""
    for n in range(0, len(z), 2):
        a, b = _get(z, n), _get(z, n + 1)
        _put(z, n, (a[RE] + b[RE], a[IM] + b[IM]))
        _put(z, n + 1, (a[RE] - b[RE], a[IM] - b[IM]))


@compiled
def fft(z: Array, table: Array) -> None:
    """Decimation in frequency. `table` holds exp(2πi k / N) for k < N / 2."""
    span = len(z)
    while span >= 4:
        q = span // 4
        for k in range(q):
            first, second, narrow = _twiddles(table, k, q)
            for n in range(k, len(z), span):
                a, c = _split(_get(z, n), _get(z, n + 2 * q), first)
                b, d = _split(_get(z, n + q), _get(z, n + 3 * q), second)
                (a, b), (c, d) = _split(a, b, narrow), _split(c, d, narrow)
                for i, value in enumerate((a, b, c, d)):
                    _put(z, n + i * q, value)
        span = q
    if span == 2:
        _odd_stage(z)


@compiled
def inverse_fft(z: Array, table: Array) -> None:
    """Decimation in time, unscaled."""
    q = len(z)
    while q >= 4:
        q //= 4
    if q == 2:
        _odd_stage(z)
    while q < len(z):
        for k in range(q):
            first, second, narrow = _twiddles(table, k, q)
            for n in range(k, len(z), 4 * q):
                a, b = _join(_get(z, n), _get(z, n + q), narrow)
                c, d = _join(_get(z, n + 2 * q), _get(z, n + 3 * q), narrow)
                (a, c), (b, d) = _join(a, c, first), _join(b, d, second)
                for i, value in enumerate((a, b, c, d)):
                    _put(z, n + i * q, value)
        q *= 4
