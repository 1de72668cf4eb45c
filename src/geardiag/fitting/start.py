"""Where a fit begins: each recording's strokes and commands, and the first guess that comes nearest to them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple, Self

import numpy as np

from geardiag.errors import SimulationError
from geardiag.fitting.fit import COARSE, FINE, Fit, OnStep
from geardiag.fitting.least_squares import Cycle, Point, Problem, in_parallel
from geardiag.fitting.priors import Priors, priors_for
from geardiag.fitting.recordings import POSITION, Recording, Sensors
from geardiag.fitting.strokes import Travel, find_travels, guess_commands, listed_travels
from geardiag.plant.commands import STROKES, Stroke, strokes_of
from geardiag.plant.lateness import in_roomy_cycle
from geardiag.plant.parts.cylinders import LockActuator
from geardiag.plant.schematic import Schematic
from geardiag.plant.trajectory import quick_rodas, trajectory, travel_times

COARSE_CYCLES, FIRST_CYCLES = 2, 4  # That shape the gear before the others join
PORT_FACTORS = (0.5, 0.65, 0.8, 1.0, 1.3, 1.7)  # For the unknown port of a lock's actuator, which delays each stroke
MOST_LAYOUTS = 3  # That are fitted roughly
ROOM = 4  # Times a recorded stroke: what a trial leaves for one
PACE_STEPS, PACE_ERROR = 4, 0.02
STALLED = 0.012  # A channel's mean error, as a share of its span, from which other starts are tried
RESTARTS, RESTART_SPREAD = 3, 0.7
# Ringing fits in many phases, and a leak or a snubber that has shrunk to nothing has no slope to grow by.
LEAKS = ("_leak", ".leak")
RUGGED = (*LEAKS, ".inertia", ".mass", ".compliance", ".shut_diameter", "lag")
FINAL_STEPS = 5


class Trial(NamedTuple):
    """The first cycles from one start."""

    fit: Fit
    delays: Mapping[Stroke, float]  # From a command until the gear is seen to depart

    def mean_error(self) -> float:
        """As a share of the span. The fit's own loss gives up just where layouts differ."""
        return float(self.fit.mean_errors.mean())


@dataclass(frozen=True)
class Start:
    """Recordings with their strokes."""

    schematic: Schematic
    travels: Mapping[Recording, list[Travel]]

    @classmethod
    def of(cls, schematic: Schematic, recordings: Sequence[Recording]) -> Self:
        """Where the pressures alone do not show the strokes that the gear's file lists, the list is taken as it is."""
        travels = {recording: find_travels(recording) for recording in recordings}
        listed = strokes_of(nominal := schematic.nominal())
        as_listed = sum([travel.stroke for travel in each] == listed for each in travels.values())
        if listed and recordings[0].roles[POSITION] is None and 2 * as_listed <= len(recordings):
            seconds = dict(
                zip(STROKES, travel_times(schematic, nominal | {"cycle.duration": recordings[0].duration}), strict=True)
            )
            travels = {recording: listed_travels(recording, nominal, seconds) for recording in recordings}
        return cls(schematic, travels)

    def only(self, recordings: Iterable[Recording]) -> Self:
        """With these alone. If they differ in their strokes, the kinds take turns, so that the first few show each."""
        kinds: dict[tuple[Stroke, ...], list[Recording]] = {}
        for recording in recordings:
            kinds.setdefault(tuple(travel.stroke for travel in self.travels[recording]), []).append(recording)
        in_turn = filter(None, chain.from_iterable(zip_longest(*kinds.values())))
        return replace(self, travels={recording: self.travels[recording] for recording in in_turn})

    @cached_property
    def sensors(self) -> Sensors:
        return Sensors.of(self.schematic, list(self.travels))

    @cached_property
    def seconds(self) -> dict[Stroke, float]:
        """The median time of each stroke that was recorded."""
        found = {s: [t.seconds for each in self.travels.values() for t in each if t.stroke is s] for s in STROKES}
        return {stroke: float(np.median(times)) for stroke, times in found.items() if times}

    @cached_property
    def trials(self) -> list[Trial]:
        """Each layout of the circuit, likeliest first, before any fit."""
        every = [priors_for(self.schematic, self.sensors, self.travels, each) for each in self.schematic.layouts]
        paced = self._paced(every[0])
        best = (
            min((self._trial(each, paced) for each in self._with_ports(priors)), key=Trial.mean_error)
            for priors in every
        )
        return sorted(best, key=Trial.mean_error)

    def cycles(self, recordings: Sequence[Recording], delays: Mapping[Stroke, float]) -> list[Cycle]:
        listed = self.schematic.nominal()
        return [Cycle(each, guess_commands(each, self.travels[each], delays, listed)) for each in recordings]

    def roughly_fitted(self, trial: Trial) -> Trial:
        fit = trial.fit
        for blur, steps in COARSE.items():
            fit = fit.scanned(LEAKS, blur).refined({blur: steps})
        return Trial(fit, trial.delays)

    @cached_property
    def coarse(self) -> Trial:
        """The first cycles roughly fitted in their best layout. If that stalls, other starts are tried."""
        trials = self.trials[:MOST_LAYOUTS]
        best = min(map(self.roughly_fitted, trials), key=Trial.mean_error)
        rng, (gear, cycles) = np.random.default_rng(0), trials[0].fit.point
        for _ in range(RESTARTS):
            if best.fit.mean_errors.max() > STALLED:
                elsewhere = Point(gear + rng.normal(0, RESTART_SPREAD, len(gear)), cycles)
                other = self.roughly_fitted(Trial(Fit(trials[0].fit.problem, elsewhere), trials[0].delays))
                best = min(best, other, key=lambda each: each.fit.cost)
        return best

    def unfitted(self) -> Fit:
        """The file's values and the first guesses alone."""
        fit, delays = self.trials[0]
        problem = replace(fit.problem, cycles=self.cycles(list(self.travels), delays), blur=0.0)
        return Fit(problem, Point(fit.point.gear, problem.start.cycles))

    def fitted(self, on_step: OnStep) -> Fit:
        """The gear that best explains the recordings."""
        (fit, delays), recordings = self.coarse, list(self.travels)
        on_step("the layout", fit)
        fit = fit.adding(self.cycles(recordings[COARSE_CYCLES:FIRST_CYCLES], delays), COARSE)
        for blur, steps in FINE.items():
            fit = fit.scanned(RUGGED, blur).refined({blur: steps})
        on_step("the first cycles", fit)
        on_step("each cycle", fit := fit.adding(self.cycles(recordings[FIRST_CYCLES:], delays)))
        on_step("all cycles together", fit := fit.refined({0.0: FINAL_STEPS}))
        return fit

    def _with_ports(self, priors: Priors) -> Iterator[Priors]:
        ports = [f"{part.name}.port_diameter" for part in self.schematic.of_kind(LockActuator)]
        unknown = [name for name in ports if name in priors.values and name not in self.schematic.drawn]
        for factor in PORT_FACTORS if unknown else (1,):
            yield replace(priors, values={**priors.values, **{name: factor * priors.values[name] for name in unknown}})

    def _trial(self, priors: Priors, scores: Mapping[str, float]) -> Trial:
        gear = np.array([scores.get(name, 0.0) for name in priors.of_gear])
        departures = self._as_recorded(priors.moved(gear))
        delays = {travel.stroke: travel.departure for travel in departures}
        cycles = self.cycles(list(self.travels)[:COARSE_CYCLES], delays)
        seconds = float(np.mean(list(self.seconds.values())))
        problem = Problem(self.schematic, priors, cycles, self.sensors, seconds, blur=min(COARSE))
        return Trial(Fit(problem, Point(gear, problem.start.cycles)), delays)

    def _as_recorded(self, values: Mapping[str, float]) -> list[Travel]:
        """The strokes that would be found in a recording of this gear, each timed from its command."""
        roomy, example = in_roomy_cycle(values, ROOM * max(self.seconds.values())), next(iter(self.travels))
        try:
            signals = trajectory(self.schematic, roomy | {"cycle.rate": example.rate}, quick_rodas).signals
        except SimulationError:
            return []
        found = find_travels(replace(example, signals=signals, command=None))
        return [Travel(t.stroke, t.departure - roomy[t.stroke.start], t.arrival - roomy[t.stroke.start]) for t in found]

    def _paced(self, priors: Priors) -> dict[str, float]:
        """The least move, in standard scores, after which the gear's strokes take about as long as the recorded ones.

        The signals pull together only once their events lie near each other.
        """
        recorded = [STROKES.index(stroke) for stroke in self.seconds]
        wanted, room = np.array(list(self.seconds.values())), ROOM * max(self.seconds.values())

        def errors(scores: np.ndarray) -> np.ndarray:
            values = in_roomy_cycle(priors.moved(scores), room)
            try:
                travel = trajectory(self.schematic, values, quick_rodas).travel
            except SimulationError:
                return np.full(len(wanted), math.nan)
            # By the middle of the travel, as the recorded time leaves out the unlocking
            moving = np.abs(travel - 0.5) < 0.4
            halves = np.array([half.sum() for half in np.split(moving, [round(100 * values[STROKES[1].start])])])
            return np.log((halves[recorded] / 100 / 0.8).clip(1e-2) / wanted)

        scores, nudges = np.zeros(len(priors.of_gear)), 0.2 * np.eye(len(priors.of_gear))
        for _ in range(PACE_STEPS):
            if not 5 * PACE_ERROR < np.abs(now := errors(scores)).max() < math.log(ROOM):
                break
            nudged = np.array(in_parallel(errors, scores + nudges))
            slopes = np.nan_to_num((nudged - now) / 0.2)
            step = slopes @ np.linalg.solve(slopes.T @ slopes + PACE_ERROR**2 * np.eye(len(now)), -now)
            scores = scores + step / max(1, np.abs(step).max())
        return dict(zip(priors.of_gear, scores.tolist(), strict=True))
