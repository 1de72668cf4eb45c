"""Numba's compiler, with its cache wherever there is room for one."""

from collections.abc import Callable
from typing import Any

from numba import njit

# For the plant's inner loops, which allocate nothing. Division by zero gives NaN, which fails a solver's step.
# Counting references to each table that they are handed, or copying those for each call, would double their time.
compiled = njit(error_model="numpy", _nrt=False, forceinline=True, fastmath={"arcp", "contract", "nsz"})


def compiled_once(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` with a cache on disk. Where no folder can be written, each process compiles the function anew."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate
