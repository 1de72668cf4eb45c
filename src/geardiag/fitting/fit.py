"""A gear and its cycles at one point of the fit, and the ways to improve on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from geardiag.errors import SimulationError
from geardiag.fitting.least_squares import Cycle, Point, Problem, in_parallel
from geardiag.fitting.recordings import SMOOTHING
from geardiag.plant.trajectory import Trace, trajectory

COARSE = {0.1: 6, 0.03: 6}  # By blur, the most steps
FINE = {0.01: 8, 0.0: 10}
FOLLOWING_STEPS = 3  # At each blur, for a cycle that joins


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

    def scanned(self, endings: tuple[str, ...], blur: float) -> Self:
        """With the best value, over its whole prior, of each parameter whose name ends so."""
        problem = replace(self.problem, blur=blur)
        return type(self)(problem, problem.scan(self.point, [n for n in problem.priors.of_gear if n.endswith(endings)]))

    def only(self, cycles: Sequence[int]) -> Self:
        problem = replace(self.problem, cycles=[self.problem.cycles[n] for n in cycles])
        return type(self)(problem, Point(self.point.gear, self.point.cycles[list(cycles)]))

    def adding(self, cycles: Sequence[Cycle], blurs: Mapping[float, int] = COARSE | FINE) -> Self:
        """The same with these cycles too, each fitted to the gear as it is."""

        def follow(n: int) -> np.ndarray:
            alone = self.problem.holding_gear(self.point.gear, [cycles[n]])
            return Fit(alone, alone.start).refined(dict.fromkeys(blurs, FOLLOWING_STEPS)).point.cycles[0]

        point = Point(self.point.gear, np.array([*self.point.cycles, *in_parallel(follow, range(len(cycles)))]))
        return type(self)(replace(self.problem, cycles=[*self.problem.cycles, *cycles]), point)

    def own_deviations(self, n: int) -> dict[str, float]:
        """How well cycle n tells each of its own parameters, in standard scores."""
        alone = self.problem.holding_gear(self.point.gear, [self.problem.cycles[n]])
        curvature = alone.linearise(Point(np.empty(0), self.point.cycles[[n]]))[0]
        return dict(zip(alone.own_priors, np.sqrt(np.linalg.inv(curvature).diagonal()).tolist(), strict=True))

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
    def traces(self) -> list[Trace]:
        """A cycle that cannot be simulated stands still."""

        def trace(n: int) -> Trace:
            try:
                return trajectory(self.problem.schematic, self.values[n])
            except SimulationError:
                still = np.zeros_like(self.problem.cycles[n].recording.signals)
                return Trace(still, still[0])

        return in_parallel(trace, range(len(self.values)))

    @cached_property
    def errors(self) -> list[np.ndarray]:
        """For each cycle, the recording less the simulation."""
        cycles = zip(self.problem.misfits, self.values, self.traces, strict=True)
        return [misfit.errors(values, trace.signals) for misfit, values, trace in cycles]

    @cached_property
    def smooth_errors(self) -> list[np.ndarray]:
        """The same without most of the noise."""
        width = round(2 * SMOOTHING * self.values[0]["cycle.rate"]) + 1
        return [uniform_filter1d(errors, width) for errors in self.errors]

    @property
    def mean_errors(self) -> np.ndarray:
        """By channel, their mean size as a share of its span."""
        return (
            np.mean([np.abs(errors).mean(axis=1) for errors in self.smooth_errors], axis=0) / self.problem.sensors.span
        )


OnStep = Callable[[str, Fit], None]  # Gets what was just done, and its result
