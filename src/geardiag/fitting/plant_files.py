"""Write a fitted gear as a folder of plant files, which the simulator reads like any other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from geardiag.errors import InputError
from geardiag.files import write_text
from geardiag.fitting.fit import Fit
from geardiag.fitting.priors import held_to
from geardiag.fitting.uncertainty import Posterior, mismatch_of, noise_share
from geardiag.plant.commands import in_order
from geardiag.plant.faintness import HealthyScatter
from geardiag.plant.faults import Fault, faults_of
from geardiag.plant.gear_file import written_schematic
from geardiag.plant.lateness import late_limit, own_times
from geardiag.plant.mismatch import TIMING
from geardiag.plant.parameters import Plant
from geardiag.plant.quantities import NEVER
from geardiag.plant.regimes import around, regimes_from, usual_regimes
from geardiag.plant.schematic import Schematic
from geardiag.plant.unseen_faults import usual_unseen

HEADER = "Written by the fit stage, which replaces it. To change a value, put it in the project's own gear.toml."
DETERMINED = 0.6  # The most of its prior's spread that the recordings may leave
MEASURED = (".full_scale", "_time", "cycle.duration", "cycle.rate")
BEYOND_SEEN = 1.3  # Times the widest departure of any recorded cycle
# Where a plant that matches healthy cycles may still be wrong about a faulty one
TOLERANCES = {
    "orifice.flow_coefficient": 0.03,
    "volume": 0.6,  # Healthy oil has too little air to show where a fault's would gather.
    ".inertia": 0.3,
    ".regulation_range": 0.1,
    ".return_leak": 0.5,
}


@dataclass(frozen=True)
class FittedPlant:
    fit: Fit
    file: Path  # Of the user's gear
    posterior: Posterior | None  # None where nothing was fitted

    @property
    def schematic(self) -> Schematic:
        return self.fit.problem.schematic

    @cached_property
    def gear(self) -> dict[str, float]:
        """The gear in the cycle of its most typical recording."""
        cycles = self.fit.values
        times = np.array([[values[name] for name in TIMING] for values in cycles])
        typical = cycles[np.abs(times - np.median(times, axis=0)).sum(axis=1).argmin()]
        gear = self.fit.gear | {name: typical[name] for name in (*TIMING, "cycle.rate")}
        gear["cycle.duration"] = max(values["cycle.duration"] for values in cycles)
        gear |= {name: NEVER for name, after in pairwise(in_order(gear)) if gear[name] >= gear[after]}
        return gear | self._manual_times(gear)

    @cached_property
    def sources(self) -> dict[str, str]:
        """By parameter: given, fitted or assumed."""
        given = held_to(self.schematic)

        def source(name: str) -> str:
            if name in given and not name.endswith(".full_scale"):
                return "given"
            is_measured = name.endswith(MEASURED) and self.gear[name] != NEVER
            return "fitted" if is_measured or self.remaining.get(name, 1) <= DETERMINED else "assumed"

        return {name: source(name) for name in self.gear}

    @cached_property
    def remaining(self) -> dict[str, float]:
        """For each parameter that the fit could move, the share of its prior's spread that is left."""
        return self.posterior.remaining if self.posterior else dict.fromkeys(self.fit.problem.priors.of_gear, 1.0)

    @cached_property
    def faults(self) -> dict[str, Fault]:
        """Each healthy range takes in the recorded cycles."""
        faults = faults_of(self.schematic, self.gear, self.file, partial(late_limit, self.schematic, self.gear))
        for name, fault in faults.items():
            low, high = self._seen(fault.parameter)
            faults[name] = fault.healthy_over(min(low, fault.healthy[0]), max(high, fault.healthy[1]))
        return faults

    @cached_property
    def shown_faults(self) -> dict[str, Fault]:
        """With the limits that the model will have. A usual limit moves out to where the sensors start to show it.

        Otherwise every healthy cycle might hide a part that is just past it.
        """
        regimes = regimes_from(self._regimes(), self.file, self.schematic, self.gear, self.faults)
        scatter = HealthyScatter(Plant(self.schematic, self.gear, self.faults, {}, regimes), "wear")
        stated = {name for name, entry in self.schematic.faults.items() if isinstance(entry, dict) and "limit" in entry}
        limits = {name: scatter.first_showing(fault) for name, fault in self.faults.items() if name not in stated}
        moved = {name: limit for name, limit in limits.items() if limit != self.faults[name].limit}
        return self.faults | {name: self.faults[name].starting_at(limit) for name, limit in moved.items()}

    def write(self, folder: Path) -> None:
        unseen = usual_unseen(self.schematic, self.gear, partial(late_limit, self.schematic, self.gear))
        faults = {name: fault.as_entry() for name, fault in self.shown_faults.items()}
        for name, tables in {"faults": faults, "unseen": unseen, "regimes": self._regimes()}.items():
            write_text(folder / f"{name}.toml", f"# {HEADER}\n\n{tomlkit.dumps(_rounded(tables))}")
        write_text(folder / "gear.toml", f"# {HEADER}\n\n{written_schematic(self.schematic, self.gear, self._comment)}")
        gears = self.posterior.likely_gears(np.random.default_rng(0)) if self.posterior else []
        mismatch_of(self.fit, gears).save(folder)

    def _comment(self, name: str) -> str:
        is_open = self.sources[name] == "assumed" and name in self.remaining
        return "assumed, as the recordings do not determine it" if is_open else self.sources[name]

    def _manual_times(self, gear: Mapping[str, float]) -> dict[str, float]:
        """The gear's own, unless its file gives them."""
        try:
            own = own_times(self.schematic, gear)
        except ValueError as error:
            raise InputError(f"In the plant that fits these recordings best, {error}.") from error
        times = {name: self.schematic.drawn.get(name) or usual for name, usual in own.items()}
        for name, usual in own.items():
            if (limit := times[name] + gear["manual.allowance"]) <= usual:
                target = name.removeprefix("manual.")
                raise InputError(
                    f"The healthy gear's {target} is {usual:.3g} s, which is past its limit of {limit:g} s."
                )
        return times

    def _seen(self, name: str) -> tuple[float, float]:
        """A little beyond the least and the most that the recorded cycles have of a parameter."""
        departures = [0, *(values[name] - self.gear[name] for values in self.fit.values)]
        quantity = self.schematic.parameters[name].quantity
        low, high = (quantity.clip(self.gear[name] + BEYOND_SEEN * end(departures)) for end in (min, max))
        return low, high

    def _regimes(self) -> dict[str, Any]:
        """The usual ones, widened where the recordings scatter more, and taking after those."""
        regimes, parameters = usual_regimes(self.schematic, self.gear, self.faults), self.schematic.parameters
        usual, scatter = regimes["wear"], {}
        for name in (name for name in usual["scatter"] if name in self.gear):
            width = np.abs(np.array([*self._seen(name), *usual["scatter"][name]]) - self.gear[name]).max()
            scatter[name] = around(parameters[name].quantity, self.gear[name], float(width))
        tolerances = {
            name: around(parameters[name].quantity, value, share * value)
            for name, value in self.gear.items()
            for ending, share in TOLERANCES.items()
            if name.endswith(ending) and value and name not in self.schematic.drawn
        }
        viscosities = [values["oil.viscosity"] for values in self.fit.values]
        fitted = {
            "as_recorded": True,
            "viscosity": [min(usual["viscosity"][0], *viscosities), max(usual["viscosity"][1], *viscosities)],
            "scatter": scatter,
            "sensors": self._sensor_errors(usual["sensors"]),
            "tolerances": tolerances,
        }
        return {name: regime | fitted for name, regime in regimes.items()}

    def _sensor_errors(self, usual: Mapping[str, float]) -> dict[str, float]:
        value, sensors = self.schematic.value, self.schematic.sensors
        zeros, gains = (
            np.std([[value(values, f"{each.name}.{key}") for each in sensors] for values in self.fit.values], axis=0)
            for key in ("zero", "gain")
        )
        offset = max(usual["offset"], (zeros / self.fit.problem.sensors.span).max())
        return {"noise": noise_share(self.fit), "offset": offset, "gain": max(usual["gain"], gains.max())}


def _rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
