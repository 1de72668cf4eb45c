"""A gear as a value: its parameters, its cycle and sensors, its faults and the regimes of operation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from geardiag.errors import InputError
from geardiag.inference.task import Channel
from geardiag.plant.files import read_faults, read_gear, read_regimes, read_unseen
from geardiag.plant.mismatch import FILE, Mismatch
from geardiag.plant.quantities import CHANNEL_UNITS
from geardiag.plant.variation import Fault, Regime, UnseenRange

PACKAGED = Path(__file__).with_name("packaged")  # The files of the paper's nose gear


@dataclass(frozen=True)
class Plant:
    nominal: Mapping[str, float]  # by "section.key", in the units of gear.toml
    paper_faults: Mapping[str, Fault]
    one_second_limits: Mapping[str, float]
    unseen: Mapping[str, UnseenRange]
    regimes: Mapping[str, Regime]
    mismatch: Mismatch | None = None  # Where it was fitted to recordings

    @property
    def rate(self) -> float:
        return self.nominal["cycle.rate"]

    @property
    def times(self) -> np.ndarray:
        return sample_times(self.nominal)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(Channel(name, unit, self.nominal[f"sensors.{name}"]) for name, unit in CHANNEL_UNITS.items())

    @property
    def full_scale(self) -> np.ndarray:
        """Each sensor's range, as (channels, 1)."""
        return np.array([[channel.full_scale] for channel in self.channels])

    @property
    def conditions(self) -> tuple[str, ...]:
        return ("normal", *self.paper_faults)

    def regime(self, name: str) -> Regime:
        if name not in self.regimes:
            raise InputError(f"Unknown regime {name!r}. The regimes are {', '.join(self.regimes)}.")
        return self.regimes[name]

    def mismatch_in(self, regime: str | None) -> Mismatch | None:
        """What that regime's cycles take after, if anything."""
        return self.mismatch if regime and self.regime(regime).as_recorded else None

    def faults_in(self, regime: str | None) -> dict[str, Fault]:
        """The diagnosed faults with that regime's limits. With no regime, the one-second limits hold."""
        faults = dict(self.paper_faults)
        if regime is None or not self.regime(regime).paper_limits:
            faults |= {name: faults[name].starting_at(limit) for name, limit in self.one_second_limits.items()}
        return faults


def sample_times(values: Mapping[str, float]) -> np.ndarray:
    """The seconds at which a gear with these parameters is sampled."""
    rate = values["cycle.rate"]
    return np.arange(round(values["cycle.duration"] * rate) + 1) / rate


@cache
def packaged_plant() -> Plant:
    return load_plant(PACKAGED)


def load_plant(folder: Path) -> Plant:
    """Read and check gear.toml, faults.toml, unseen.toml and regimes.toml, and a fitted plant's mismatch."""
    nominal = read_gear(folder / "gear.toml")
    faults, one_second_limits = read_faults(folder / "faults.toml", nominal)
    unseen = read_unseen(folder / "unseen.toml", nominal)
    regimes, mismatch = read_regimes(folder / "regimes.toml", nominal, faults), Mismatch.load(folder)
    if not mismatch and any(regime.as_recorded for regime in regimes.values()):
        raise InputError(f"{folder / 'regimes.toml'}: as_recorded needs the {FILE} that the fit writes beside it.")
    return Plant(nominal, faults, one_second_limits, unseen, regimes, mismatch)
