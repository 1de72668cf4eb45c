"""Levenberg-Marquardt over a gear's parameters and each cycle's own, with priors and a bounded loss.

The unknowns are standard scores of the priors: a vector for the gear, and a row for each cycle.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from geardiag.errors import SimulationError
from geardiag.fitting.misfit import Misfit
from geardiag.fitting.priors import Prior, Priors, moved
from geardiag.fitting.recordings import Recording, Sensors
from geardiag.plant.commands import COMMAND_TIMES
from geardiag.plant.quantities import NEVER, signed
from geardiag.plant.schematic import Schematic
from geardiag.plant.trajectory import quick_rodas, trajectory

# The most that one bin or one part can cost. The fit gives up on what the plant cannot follow, in all channels at
# once, and lets a part be plainly faulty.
WORST_BIN, WORST_PART = 30.0, 60.0
PATIENCE = 200  # How the first of these grows with the blur
TIME_SPREAD = 0.02  # Of a stroke's time: how far a guessed command may be off
OF_SENSORS = (".zero", ".gain", ".sensor_lag")
CONVERGED = 5e-4  # The share of the cost that a step must gain
FIRST_NUDGE, NUDGE_EFFECT = 0.03, 2.0  # In standard scores, and in the norm of the residuals
SCANNED_SCORES = np.linspace(-2.5, 2.5, 11)
FAILED = 1e3  # The residuals of a gear that cannot be simulated

Item = TypeVar("Item")
T = TypeVar("T")


class Point(NamedTuple):
    gear: np.ndarray  # (parameters of the gear,)
    cycles: np.ndarray  # (cycles, parameters of a cycle)


class Cycle(NamedTuple):
    recording: Recording
    commands: Mapping[str, float]  # As guessed, or as recorded


@dataclass(frozen=True)
class Problem:
    schematic: Schematic
    priors: Priors
    cycles: Sequence[Cycle]
    sensors: Sensors
    stroke_seconds: float
    blur: float = 0.0
    _nudges: dict[tuple[bool, str], float] = field(default_factory=dict, repr=False)

    @cached_property
    def own_priors(self) -> dict[str, Prior]:
        """Those of each cycle. A command channel leaves its times uncertain by a sample."""
        recording = self.cycles[0].recording
        spread = TIME_SPREAD * self.stroke_seconds if recording.command is None else 1 / recording.rate
        return {**self.priors.of_cycle, **dict.fromkeys(COMMAND_TIMES, Prior(signed("s"), spread, additive=True))}

    @cached_property
    def misfits(self) -> list[Misfit]:
        return [Misfit(self.schematic, *each, self.sensors, self.stroke_seconds, self.blur) for each in self.cycles]

    @property
    def start(self) -> Point:
        return Point(np.zeros(len(self.priors.of_gear)), np.zeros((len(self.cycles), len(self.own_priors))))

    def gear_values(self, scores: np.ndarray) -> dict[str, float]:
        return self.priors.moved(scores)

    def values(self, point: Point, n: int) -> dict[str, float]:
        """Every parameter of cycle n."""
        cycle = self.cycles[n]
        timing = {"cycle.rate": cycle.recording.rate, "cycle.duration": cycle.recording.duration, **cycle.commands}
        values = moved(self.gear_values(point.gear) | timing, self.own_priors, point.cycles[n])
        return values | {name: NEVER for name, time in cycle.commands.items() if time == NEVER}

    def holding_gear(self, scores: np.ndarray, cycles: Sequence[Cycle]) -> Self:
        """The problem of fitting these cycles to a gear that is settled."""
        priors = replace(self.priors, values=self.gear_values(scores), of_gear={})
        return replace(self, priors=priors, cycles=cycles, _nudges=dict(self._nudges))  # Each thread has its own.

    def bin_costs(self, point: Point, n: int) -> np.ndarray:
        return _loss((self._residuals(self.values(point, n), n)[0] ** 2).sum(axis=0), self._worst_bin)

    def cost(self, point: Point) -> float:
        """Twice the negative logarithm of the posterior, but for a constant."""
        counts, worst = self._prior_terms
        errors = in_parallel(lambda n: self.bin_costs(point, n).sum(), range(len(self.cycles)))
        return float(sum(errors) + counts @ _loss(_flat(point) ** 2, worst))

    def solve(self, point: Point, steps: int) -> Point:
        """The point after at most that many steps."""
        cost, damping = self.cost(point), 1e-2
        for _ in range(steps):
            curvature, slope = self.linearise(point)
            for _attempt in range(6):
                step = np.linalg.solve(curvature + damping * np.diag(np.sqrt(curvature.diagonal())), -slope)
                trial = moved_by(point, step / max(1, np.abs(step).max() / 1.5))
                if (trial_cost := self.cost(trial)) < cost:
                    break
                damping *= 8
            else:
                break
            # Reweighting makes steps too short, so a longer one often does better.
            further = moved_by(point, 2 * (_flat(trial) - _flat(point)))
            if (further_cost := self.cost(further)) < trial_cost:
                trial, trial_cost = further, further_cost
            point, gain, cost, damping = trial, cost - trial_cost, trial_cost, damping / 5
            if gain < max(CONVERGED, self.blur / 10) * cost:
                break
        return point

    def scan(self, point: Point, names: Collection[str]) -> Point:
        """Try each of these parameters over its whole prior, to leave a hollow that steps cannot."""
        for index in (index for index, name in enumerate(self.priors.of_gear) if name in names):
            is_scanned = np.arange(len(point.gear)) == index
            trials = [Point(np.where(is_scanned, z, point.gear), point.cycles) for z in SCANNED_SCORES]
            point = min([point, *trials], key=self.cost)
        return point

    def linearise(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """Half of the cost's curvature, as Gauss and Newton have it, and half of its slope."""
        counts, worst = self._prior_terms
        weights = counts * _weights(_flat(point) ** 2, worst)
        curvature, slope = np.diag(weights), weights * _flat(point)
        shared, own = len(point.gear), point.cycles.shape[1]
        found = in_parallel(lambda n: self._jacobian(point, n), range(len(self.cycles)))
        for n, (residuals, jacobian) in enumerate(found):
            columns = np.r_[:shared, shared + n * own : shared + (n + 1) * own]
            weighted = jacobian * np.tile(_weights((residuals**2).sum(axis=0), self._worst_bin), len(residuals))
            curvature[np.ix_(columns, columns)] += weighted @ jacobian.T
            slope[columns] += weighted @ residuals.ravel()
        # Each nudge is next made just large enough to stand clear of the solver's own error.
        effects = np.max([np.linalg.norm(jacobian, axis=1) for _, jacobian in found], axis=0)
        self._nudges.update(zip(self._unknowns, (NUDGE_EFFECT / (effects + 1e-9)).clip(1e-3, 0.3), strict=True))
        return curvature, slope

    @property
    def _worst_bin(self) -> float:
        """While the fit is coarse, all is far off and nothing may be given up."""
        return WORST_BIN * (1 + PATIENCE * self.blur)

    @cached_property
    def _prior_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """For each unknown, how often its prior counts and the most that it can cost.

        The plant's errors recur in every cycle, so the gear's priors must too, or many cycles would overrule them.
        """
        gear = [(len(self.cycles), np.inf)] * len(self.priors.of_gear)
        own = [(1, WORST_PART if name in self.priors.of_faults else np.inf) for name in self.own_priors]
        counts, worst = np.array(gear + own * len(self.cycles)).T
        return counts, worst

    @cached_property
    def _unknowns(self) -> list[tuple[bool, str]]:
        """Whether each is the gear's, and its name."""
        return [*((True, name) for name in self.priors.of_gear), *((False, name) for name in self.own_priors)]

    def _jacobian(self, point: Point, n: int) -> tuple[np.ndarray, np.ndarray]:
        """A cycle's residuals, and their slopes as (unknowns, residuals)."""
        values = self.values(point, n)
        residuals, true = self._residuals(values, n)
        priors = {True: self.priors.of_gear, False: self.own_priors}
        by_value: dict[str, np.ndarray] = {}  # A parameter that both the gear and the cycle move is simulated once.
        rows = np.zeros((len(self._unknowns), residuals.size))
        for row, (is_shared, name) in zip(rows, self._unknowns, strict=True):
            prior, nudge = priors[is_shared][name], self._nudges.get((is_shared, name), FIRST_NUDGE)
            if name not in by_value and not (name in COMMAND_TIMES and values[name] == NEVER):
                nudged = values | {name: prior.move(values[name], nudge)}
                changed = self._residuals(nudged, n, true if name.endswith(OF_SENSORS) else None)[0]
                by_value[name] = (changed - residuals).ravel() / (nudge * prior.spread) * (changed.max() != FAILED)
            row[:] = by_value.get(name, 0.0) * prior.spread
        return residuals, rows

    def _residuals(
        self, values: Mapping[str, float], n: int, true: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """And the true signals behind them."""
        try:
            true = trajectory(self.schematic, values, quick_rodas).signals if true is None else true
        except SimulationError:
            still = np.zeros_like(self.cycles[n].recording.signals)
            return np.full_like(self.misfits[n](values, still), FAILED), still
        return self.misfits[n](values, true), true


def in_parallel(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def moved_by(point: Point, step: np.ndarray) -> Point:
    shared = len(point.gear)
    return Point(point.gear + step[:shared], point.cycles + step[shared:].reshape(point.cycles.shape))


def _flat(point: Point) -> np.ndarray:
    return np.concatenate([point.gear, point.cycles.ravel()])


def _loss(squares: np.ndarray, most: float | np.ndarray) -> np.ndarray:
    """Geman and McClure's: the squares themselves while they are small, and never more than `most`."""
    return squares / (1 + squares / most)


def _weights(squares: np.ndarray, most: float | np.ndarray) -> np.ndarray:
    """What least squares must weigh each residual by, to have the slope of that loss."""
    return (1 + squares / most) ** -2
