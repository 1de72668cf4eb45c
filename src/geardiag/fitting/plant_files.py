"""Write a fitted gear as a folder of plant files, which the simulator reads like any other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from geardiag.files import write_text
from geardiag.fitting.drawings import Drawings
from geardiag.fitting.fit import Fit
from geardiag.fitting.limits import PUMP_LEAK, faults_of, manual_times, timed, unseen_of
from geardiag.fitting.priors import FROM_RECORDINGS, SENSOR_GAIN, SENSOR_ZERO
from geardiag.fitting.recordings import CHANNELS
from geardiag.fitting.uncertainty import Posterior, mismatch_of, noise_share
from geardiag.plant.mismatch import TIMING
from geardiag.plant.parameters import packaged_plant
from geardiag.plant.quantities import DELAYING_FAULTS, DIAGNOSED_FAULTS, NEVER, QUANTITIES, SECTIONS, never_happens
from geardiag.plant.selector import in_order
from geardiag.plant.variation import Fault

HEADER = "Written by the fit stage, which replaces it. To change a value, put it in the project's own gear.toml."
DETERMINED = 0.6  # The most of its prior's spread that the recordings may leave
MEASURED = ("sensors.", "manual.retraction", "manual.extension", "unlock.bypass", "unlock.vent", "valve.neutral_open")
BEYOND_SEEN = 1.3  # Times the widest departure of any recorded cycle
# Where a plant that matches healthy cycles may still be wrong about a faulty one
TOLERANCES = {
    "orifice.flow_coefficient": 0.03,
    "cylinder.dead_volume": 0.5,
    "cylinder.viscous_friction": 0.5,
    "leg.inertia": 0.3,
    "pump.regulation_range": 0.1,
    "unlock.lead": 0.3,
    "valve.leakage": 0.5,
}


@dataclass(frozen=True)
class FittedPlant:
    fit: Fit
    drawings: Drawings
    posterior: Posterior | None  # None where nothing was fitted

    @cached_property
    def gear(self) -> dict[str, float]:
        """The gear in the cycle of its most typical recording."""
        cycles = self.fit.values
        times = np.array([[values[name] for name in TIMING] for values in cycles])
        typical = cycles[np.abs(times - np.median(times, axis=0)).sum(axis=1).argmin()]
        gear = self.fit.gear | {name: typical[name] for name in (*TIMING, "cycle.rate")}
        gear["cycle.duration"] = max(values["cycle.duration"] for values in cycles)
        late = [name for name, after in pairwise(in_order(gear)) if gear[name] >= gear[after]]
        return gear | dict.fromkeys(late, NEVER) | manual_times(self._timed, self.drawings)

    @cached_property
    def sources(self) -> dict[str, str]:
        """By parameter: given, fitted or assumed."""

        def source(name: str) -> str:
            if name in self.drawings.given and not name.startswith(FROM_RECORDINGS):
                return "given" if self.gear[name] == self.drawings.given[name] else "assumed"
            is_measured = name.startswith((*FROM_RECORDINGS, *MEASURED)) and name not in self.remaining
            return "fitted" if is_measured or self.remaining.get(name, 1) <= DETERMINED else "assumed"

        return {name: source(name) for name in QUANTITIES}

    @cached_property
    def remaining(self) -> dict[str, float]:
        """For each parameter that the fit could move, the share of its prior's spread that is left."""
        return self.posterior.remaining if self.posterior else dict.fromkeys(self.fit.problem.priors.of_gear, 1.0)

    @cached_property
    def faults(self) -> dict[str, Fault]:
        """With the limits that the model will have."""
        faults, leak_limit = self._faults
        return faults | {PUMP_LEAK: faults[PUMP_LEAK].starting_at(leak_limit)}

    def write(self, folder: Path) -> None:
        faults, leak_limit = self._faults
        ranges: dict[str, dict[str, Any]] = {
            name: {"unit": each.unit, "healthy": each.healthy, "limit": each.limit, "faulty": each.faulty}
            for name, each in faults.items()
        }
        ranges[PUMP_LEAK]["one_second_limit"] = leak_limit
        unseen = {
            name: {"unit": unit, "one_second_limit" if name in DELAYING_FAULTS else "mild": mild, "severe": severe}
            for name, (unit, mild, severe) in unseen_of(self.gear, self._timed).items()
        }
        variation = self._variation()
        regimes = {"field": {"faults": "one", **variation}, "wear": {"faults": "several", **variation}}
        for name, tables in {"faults": ranges, "unseen": unseen, "regimes": regimes}.items():
            write_text(folder / f"{name}.toml", f"# {HEADER}\n\n{tomlkit.dumps(_rounded(tables))}")
        write_text(folder / "gear.toml", self._gear_file())
        gears = self.posterior.likely_gears(np.random.default_rng(0)) if self.posterior else []
        mismatch_of(self.fit, gears).save(folder)

    @cached_property
    def _timed(self) -> dict[str, float]:
        return timed(self.fit.gear | {"cycle.rate": 100.0}, self.fit.problem.stroke_seconds)

    @cached_property
    def _faults(self) -> tuple[dict[str, Fault], float]:
        return faults_of(self._timed, self.drawings)

    def _gear_file(self) -> str:
        document = tomlkit.document().add(tomlkit.comment(HEADER))
        for section, keys in SECTIONS.items():
            table = tomlkit.table()
            for key in keys:
                if never_happens(name := f"{section}.{key}", self.gear[name]):
                    continue
                value = self.gear[name] if section == "cycle" else _rounded(self.gear[name], digits=6)
                entry = tomlkit.inline_table()
                entry.update(value=value, unit=keys[key].unit, source=self.sources[name])
                if self.remaining.get(name, 0) > DETERMINED:
                    entry.comment("The recordings do not determine it.")
                table[key] = entry
            document[section] = table
        return document.as_string()

    def _variation(self) -> dict[str, Any]:
        """What both regimes share: the scatter of the packaged `field`, and more where the recordings have it."""
        gear, cycles, packaged = self.gear, self.fit.values, packaged_plant()
        field, priors = packaged.regime("field"), self.fit.problem.priors.of_cycle
        apart = (*DIAGNOSED_FAULTS.values(), "oil.viscosity", "zero.", "gain.")
        scatter: dict[str, Any] = {}
        for name, prior in ((name, prior) for name, prior in priors.items() if not name.startswith(apart)):
            share = field.scatter[name][1] / packaged.nominal[name] if name in field.scatter else 3 * prior.spread
            seen = max(abs(values[name] - gear[name]) for values in cycles)
            width = max(share * (1 if prior.additive else gear[name]), BEYOND_SEEN * seen)
            scatter[name] = _within(name, gear[name], width)
        sensors, viscosities = self.fit.problem.sensors, [values["oil.viscosity"] for values in cycles]
        zeros, gains = (
            np.std([[v[f"{kind}.{c}"] for c in CHANNELS] for v in cycles], axis=0) for kind in ("zero", "gain")
        )
        assert field.viscosity
        return {
            "other_parts": "healthy",
            "limits": "one_second",
            "as_recorded": True,
            "viscosity": [min(field.viscosity[0], *viscosities), max(field.viscosity[1], *viscosities)],
            "scatter": scatter,
            "sensors": {
                "noise": noise_share(self.fit),
                "offset": max(SENSOR_ZERO, (zeros / sensors.span).max()),
                "gain": max(SENSOR_GAIN, gains.max()),
            },
            "tolerances": {name: _within(name, gear[name], share * gear[name]) for name, share in TOLERANCES.items()},
            "logging": {"noise_factor": {"share": 0.3, "range": [0.6, 1.5]}},
        }


def _within(name: str, value: float, width: float) -> list[float]:
    """The range of that width either way, as far as the parameter can go."""
    quantity = QUANTITIES[name]
    return [max(value - width, quantity.least or 0.1 * value), min(value + width, quantity.most)]


def _rounded(value: Any, digits: int = 4) -> Any:
    if isinstance(value, Mapping):
        return {key: _rounded(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value
