"""The cycles of a project that no model trains on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from geardiag.cycles.gear import HELD_OUT
from geardiag.cycles.table import CycleTable, read_table
from geardiag.settings.layout import HEALTHY, LABELLED, LEFT_OUT
from geardiag.settings.sorts import Sort


@dataclass(frozen=True)
class GearRecordings:
    """Those of the gear that a plant was fitted to."""

    healthy: CycleTable
    labelled: CycleTable | None

    @classmethod
    def load(cls, channels: Sequence[str], pipeline: Path = Path()) -> Self:
        labelled = read_table(pipeline / LABELLED, channels) if (pipeline / LABELLED).exists() else None
        healthy, file = read_table(pipeline / HEALTHY, channels), pipeline / LEFT_OUT
        left_out = json.loads(file.read_bytes()) if file.exists() else []
        return cls(healthy.take(np.flatnonzero(~healthy.rows["id"].isin(left_out))), labelled)

    @property
    def fitted(self) -> CycleTable:
        return self.healthy.take(np.flatnonzero(~self.healthy.rows[HELD_OUT]))

    @property
    def caveat(self) -> str:
        basis = f"Trained on a simulation fitted to {len(self.fitted)} healthy cycles of this gear."
        if not (faulty := (self.labelled.rows["condition"] != "normal").sum() if self.labelled else 0):
            return f"{basis} No fault of this gear was ever seen, so every score for a fault is simulated."
        return f"{basis} It was scored, but not trained, on {faulty:,} recorded cycles with a fault."


@dataclass(frozen=True)
class SetsApart:
    """The tables that a sort of project has beside its splits. `Sort` says what each is for."""

    calibration: CycleTable | None = None
    held_out: CycleTable | None = None
    noise_free: CycleTable | None = None
    unseen: CycleTable | None = None
    gear: GearRecordings | None = None

    @classmethod
    def load(cls, sort: Sort, channels: Sequence[str]) -> Self:
        """Those of the pipeline in the current folder, with these channels."""

        def read(path: Path | None) -> CycleTable | None:
            return read_table(path, channels) if path and path.exists() else None

        gear = GearRecordings.load(channels) if sort.fits_plant else None
        return cls(read(sort.calibration), read(sort.held_out), read(sort.noise_free), read(sort.unseen), gear)
