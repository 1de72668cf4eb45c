"""The fit, from coarse to fine: the circuit's layout, then a few cycles, then all of them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple, Self

import numpy as np

from geardiag.fitting.drawings import Drawings
from geardiag.fitting.least_squares import Cycle, Point, Problem, in_parallel
from geardiag.fitting.priors import priors_for
from geardiag.fitting.recordings import SYSTEM, Recording, Sensors
from geardiag.fitting.strokes import Travel, drains_in_neutral, find_travels, guess_commands
from geardiag.plant.circuit import RELEASE_END, RELEASE_START
from geardiag.plant.components import disc
from geardiag.plant.quantities import BAR
from geardiag.plant.selector import Stroke
from geardiag.plant.trajectory import trajectory, true_signals

UNLOCK_DELAYS = (0.015, 0.03, 0.05, 0.08, 0.12, 0.18)  # Of a stroke's time
# Ways to unlock. No slope leads from one to another, so each is tried.
SEQUENCES = [{"unlock.bypass": bypass, "unlock.vent": vent} for bypass, vent in ((0, 0), (0, 20), (100, 0))]
OPEN_CENTRE = 20.0  # % of the valve's area
COARSE = {0.1: 6, 0.03: 6}  # By blur, the most steps
FINE = {0.01: 8, 0.0: 12}
# Ringing fits in many phases, and a leak or a snubber that has shrunk to nothing has no slope to grow by.
RUGGED = ("leg.inertia", "hose.compliance", "snubber.strength", "valve.leakage", "valve.supply_leakage", "sensors.lag")
FIRST_CYCLES = 4  # That shape the gear before the others join
FINAL_STEPS = 12


@dataclass(frozen=True)
class Fit:
    """A gear and its cycles at a point."""

    problem: Problem
    point: Point

    def refined(self, steps_by_blur: Mapping[float, int]) -> Self:
        fit = self
        for blur, steps in steps_by_blur.items():
            problem = replace(fit.problem, blur=blur)
            fit = type(self)(problem, problem.solve(fit.point, steps))
        return fit

    def first(self, count: int) -> Self:
        """The same for its first few cycles."""
        problem = replace(self.problem, cycles=self.problem.cycles[:count])
        return type(self)(problem, Point(self.point.gear, self.point.cycles[:count]))

    def adding(self, cycles: Sequence[Cycle]) -> Self:
        """The same with these cycles too, each fitted to the gear as it is."""

        def follow(n: int) -> np.ndarray:
            alone = self.problem.holding_gear(self.point.gear, [cycles[n]])
            return Fit(alone, alone.start).refined(dict.fromkeys([*COARSE, *FINE], 4)).point.cycles[0]

        point = Point(self.point.gear, np.array([*self.point.cycles, *in_parallel(follow, range(len(cycles)))]))
        return type(self)(replace(self.problem, cycles=[*self.problem.cycles, *cycles]), point)

    def anchored(self) -> Self:
        """The same signals, with any loss that all the cycles' throttles share put down to their hoses.

        The two are interchangeable, and steps make slow headway along so narrow a valley.
        """
        gear, cycles = self.point.gear.copy(), self.point.cycles.copy()
        shared, own = self.problem.priors.of_gear, self.problem.own_priors
        for hose, throttle in ((f"hose.{side}_diameter", f"throttle.{side}_diameter") for side in ("right", "left")):
            if hose in shared:
                losses = np.array([values[throttle] for values in self.values]) ** -4
                common = max(np.median(losses) - self.gear[throttle] ** -4, 0)
                common = min(common, 0.9 * losses.min())
                gear[list(shared).index(hose)] -= np.log1p(common * self.gear[hose] ** 4) / 4 / shared[hose].spread
                cycles[:, list(own).index(throttle)] -= np.log1p(-common / losses) / 4 / own[throttle].spread
        return type(self)(self.problem, Point(gear, cycles))

    @cached_property
    def cost(self) -> float:
        """The mean for a cycle."""
        return self.problem.cost(self.point) / len(self.problem.cycles)

    @property
    def gear(self) -> dict[str, float]:
        return self.problem.gear_values(self.point.gear)

    @cached_property
    def values(self) -> list[dict[str, float]]:
        """Each cycle's parameters."""
        return [self.problem.values(self.point, n) for n in range(len(self.problem.cycles))]

    @cached_property
    def states(self) -> list[np.ndarray]:
        return [trajectory(values) for values in self.values]

    @cached_property
    def errors(self) -> list[np.ndarray]:
        """For each cycle, the recording less the simulation."""
        cycles = zip(self.problem.misfits, self.values, self.states, strict=True)
        return [misfit.errors(values, true_signals(states)) for misfit, values, states in cycles]


OnStep = Callable[[str, Fit], None]  # Gets what was just done, and its result


class Trial(NamedTuple):
    """The first cycles in one layout of the circuit."""

    fit: Fit
    delay: float  # From a command until the fed chamber's pressure rises

    def mean_error(self) -> float:
        """As a share of the span. The fit's own loss gives up just where layouts differ."""
        span = self.fit.problem.sensors.span
        return float(np.mean([np.abs(errors).mean(axis=1) / span for errors in self.fit.errors]))


@dataclass(frozen=True)
class Start:
    """Recordings with their strokes, from which a fit can begin."""

    drawings: Drawings
    travels: Mapping[Recording, list[Travel]]

    @classmethod
    def of(cls, drawings: Drawings, recordings: Sequence[Recording]) -> Self:
        return cls(drawings, {recording: find_travels(recording) for recording in recordings})

    def only(self, recordings: Iterable[Recording]) -> Self:
        """With these alone. If they differ in their strokes, the kinds take turns, so that the first few show each."""
        kinds: dict[tuple[Stroke, ...], list[Recording]] = {}
        for recording in recordings:
            kinds.setdefault(tuple(travel.stroke for travel in self.travels[recording]), []).append(recording)
        in_turn = filter(None, chain.from_iterable(zip_longest(*kinds.values())))
        return replace(self, travels={recording: self.travels[recording] for recording in in_turn})

    @cached_property
    def sensors(self) -> Sensors:
        return Sensors.of(list(self.travels))

    @cached_property
    def layouts(self) -> list[Trial]:
        """Each layout of the circuit, likeliest first: the first cycles before any fit, and the best delay."""
        sensors = self.sensors
        priors, given = priors_for(self.drawings, sensors, self.travels), self.drawings.given
        seconds = float(np.median([travel.seconds for each in self.travels.values() for travel in each]))
        found = []
        for sequence in SEQUENCES:
            fits = []
            for delay in (share * seconds for share in UNLOCK_DELAYS):
                before = 0.0 if sequence["unlock.bypass"] else delay  # With a bypass the pressure rises at once.
                cycles = self.cycles(list(self.travels)[:FIRST_CYCLES], before)
                layout = sequence | {
                    "unlock.port_diameter": _unlock_port(priors.values, sensors, delay),
                    "valve.neutral_opening": OPEN_CENTRE * all(drains_in_neutral(*cycle) for cycle in cycles),
                }
                values = {**priors.values, **{name: given.get(name, value) for name, value in layout.items()}}
                problem = Problem(replace(priors, values=values), cycles, sensors, seconds, blur=min(COARSE))
                fits.append(Trial(Fit(problem, problem.start), before))
            found.append(min(fits, key=Trial.mean_error))
        return sorted(found, key=Trial.mean_error)

    def cycles(self, recordings: Sequence[Recording], delay: float) -> list[Cycle]:
        return [Cycle(each, guess_commands(each, self.travels[each], delay)) for each in recordings]

    @cached_property
    def coarse(self) -> Trial:
        """The first cycles roughly fitted in the layout that suits them best."""
        return min((Trial(fit.refined(COARSE), delay) for fit, delay in self.layouts), key=Trial.mean_error)

    def unfitted(self) -> Fit:
        """The drawings and the first guesses alone."""
        fit, delay = self.layouts[0]
        problem = replace(fit.problem, cycles=self.cycles(list(self.travels), delay), blur=0.0)
        return Fit(problem, problem.start)

    def fitted(self, on_step: OnStep) -> Fit:
        """The gear that best explains the recordings."""
        fit, delay = self.coarse
        on_step("the layout", fit)
        for blur, steps in FINE.items():
            problem = replace(fit.problem, blur=blur)
            fit = Fit(problem, problem.scan(fit.point, RUGGED)).refined({blur: steps})
        on_step("the first cycles", fit := fit.anchored())
        on_step("each cycle", fit := fit.adding(self.cycles(list(self.travels)[FIRST_CYCLES:], delay)))
        on_step("all cycles together", fit := fit.anchored().refined({0.0: FINAL_STEPS}))
        return fit


def _unlock_port(values: Mapping[str, float], sensors: Sensors, delay: float) -> float:
    """The diameter in mm through which the unlock actuator frees the lock in that many seconds."""
    swept = (RELEASE_START + RELEASE_END) / 2 * disc(values["unlock.piston_diameter"]) * values["unlock.stroke"] / 1e9
    speed = values["orifice.flow_coefficient"] * math.sqrt(2 * sensors.span[SYSTEM] * BAR / values["oil.density"])
    return 1e3 * math.sqrt(4 / math.pi * swept / delay / speed)
