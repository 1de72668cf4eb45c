"""Numba's compiler, with its cache wherever there is room for one."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled_once(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` with a cache on disk. Where no folder can be written, each process compiles the function anew."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate
