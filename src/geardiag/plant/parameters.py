"""A gear as a value: its schematic, its nominal values, its faults and the regimes of operation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.plant.commands import in_order, sample_times, strokes_of
from geardiag.plant.faults import Fault, faults_of
from geardiag.plant.gear_file import read_document, read_schematic
from geardiag.plant.mismatch import FILE, Mismatch
from geardiag.plant.regimes import Regime, regimes_from, usual_regimes
from geardiag.plant.schematic import Schematic
from geardiag.plant.unseen_faults import UnseenRange, unseen_from, usual_unseen

PACKAGED = Path(__file__).with_name("packaged")  # The files of the paper's nose gear
SAMPLES = (60, 1_000_000)  # The fewest and the most in a cycle


@dataclass(frozen=True)
class Plant:
    schematic: Schematic
    nominal: Mapping[str, float]  # By "part.key", each in its quantity's unit
    faults: Mapping[str, Fault]
    unseen: Mapping[str, UnseenRange]
    regimes: Mapping[str, Regime]
    mismatch: Mismatch | None = None  # Where it was fitted to recordings

    @property
    def rate(self) -> float:
        return self.nominal["cycle.rate"]

    @property
    def times(self) -> np.ndarray:
        return sample_times(self.nominal)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        sensors, value = self.schematic.sensors, self.schematic.value
        return tuple(Channel(each.name, each.unit, value(self.nominal, f"{each.name}.full_scale")) for each in sensors)

    @property
    def full_scale(self) -> np.ndarray:
        """Each sensor's range, as (channels, 1)."""
        return np.array([[channel.full_scale] for channel in self.channels])

    @cached_property
    def fault_parameters(self) -> dict[str, str]:
        """The parameter that each fault sets, whether it is diagnosed or kept for testing."""
        unseen = {name: each.parameter for name, each in self.unseen.items() if each.parameter}
        return unseen | {name: fault.parameter for name, fault in self.faults.items()}

    def regime(self, name: str) -> Regime:
        if name not in self.regimes:
            raise InputError(f"Unknown regime {name!r}. The regimes are {', '.join(self.regimes)}.")
        return self.regimes[name]

    def mismatch_in(self, regime: str | None) -> Mismatch | None:
        """What that regime's cycles take after, if anything."""
        return self.mismatch if regime and self.regime(regime).as_recorded else None

    def faults_in(self, regime: str | None) -> dict[str, Fault]:
        """The faults that the regime diagnoses, with its limits. With no regime, all, and the one-second limits."""
        chosen = self.regime(regime) if regime else None
        faults = {name: self.faults[name] for name in (chosen.diagnoses if chosen else self.faults)}
        if chosen and chosen.paper_limits:
            return faults
        return faults | {name: f.starting_at(f.one_second_limit) for name, f in faults.items() if f.one_second_limit}


@cache
def packaged_plant() -> Plant:
    return load_plant(PACKAGED)


def load_plant(path: Path) -> Plant:
    """Read and check a gear's file, or a folder with gear.toml and any of faults.toml, unseen.toml and regimes.toml.

    What those three would say otherwise follows from the gear's parts.
    """
    gear = path if path.is_file() else path / "gear.toml"
    schematic = read_schematic(gear)
    nominal = _with_cycle(schematic, gear)

    def beside(name: str) -> tuple[Any, Path]:
        file = path / name
        return (read_document(file).unwrap(), file) if file.is_file() else (None, gear)

    def late_limit(parameter: str, severe: float) -> float:
        from geardiag.plant.lateness import late_limit  # Numba is slow to import.

        return late_limit(schematic, nominal, parameter, severe)

    listed, file = beside("faults.toml")
    faults = faults_of(schematic, nominal, file, late_limit, listed)
    tables, file = beside("unseen.toml")
    unseen = unseen_from(usual_unseen(schematic, nominal, late_limit) if tables is None else tables, file, schematic)
    tables, file = beside("regimes.toml")
    regimes = regimes_from(tables or usual_regimes(schematic, nominal, faults), file, schematic, nominal, faults)
    mismatch = Mismatch.load(path, schematic.parameters)
    if not mismatch and any(regime.as_recorded for regime in regimes.values()):
        raise InputError(f"{file}: as_recorded needs the {FILE} that the fit writes beside it.")
    return Plant(schematic, nominal, faults, unseen, regimes, mismatch)


def _with_cycle(schematic: Schematic, file: Path) -> dict[str, float]:
    """The nominal values. Commands, a duration or travel times that the file leaves out follow from the gear's own."""
    values = schematic.nominal()
    stated = schematic.drawn.keys() | schematic.guessed.keys()
    if not (strokes_of(values) and {"cycle.duration", "manual.retraction_time", "manual.extension_time"} <= stated):
        from geardiag.plant.lateness import with_own_times

        try:
            values = with_own_times(schematic, values, stated)
        except ValueError as error:
            raise InputError(f"{file}: {error}") from error
    for earlier, later in pairwise(in_order(values)):
        if values[earlier] >= values[later]:
            raise InputError(f"{file}: {earlier}: must be below {later} ({values[later]:g}), not {values[earlier]:g}")
    if not SAMPLES[0] <= (samples := values["cycle.duration"] * values["cycle.rate"]) <= SAMPLES[1]:
        raise InputError(f"{file}: cycle: must have {SAMPLES[0]} to {SAMPLES[1]:,} samples, not {samples:,.0f}")
    return values
