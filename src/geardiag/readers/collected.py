"""Labelled cycles, as every layout gives them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from geardiag.inference.task import Channel

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class LabelledCycle:
    id: str
    position: int  # Of its labels in the sheet
    path: Path
    cycle: str | None
    signals: np.ndarray


@dataclass
class Collected:
    channels: list[Channel]
    rate: float | None
    cycles: list[LabelledCycle] = field(default_factory=list)
