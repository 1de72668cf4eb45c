"""Simulate one cycle, or a set of them on several threads."""

import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from geardiag.errors import InputError, SimulationError
from geardiag.plant.commands import STROKES, strokes_of
from geardiag.plant.draws import draw_faults, draw_gear, generator
from geardiag.plant.mismatch import Mismatch, landmarks_of, pause_after
from geardiag.plant.parameters import Plant
from geardiag.plant.quantities import NEVER
from geardiag.plant.regimes import Regime
from geardiag.plant.sensors import draw_readings, sensed
from geardiag.plant.trajectory import Solver, Trace, is_late, rodas, rough_rodas, trajectory, travel_times

ATTEMPTS = 3
PROMPT_NEUTRAL = 1.0  # s
DRIVEN = 0.6  # Of full scale: the pressure from which a gear has the whole of a recording's error
SWITCHED_SHARE = 0.8  # A timer might have given it, too.

Truth = dict[str, float | bool | str]


@dataclass(frozen=True)
class Cycle:
    signals: np.ndarray  # float32 (channels, samples), as the sensors report
    magnitudes: dict[str, float]  # the true value for each diagnosed fault
    retraction_time: float  # seconds from the command; infinite if the travel never completes, NaN if never ordered
    extension_time: float
    late: bool

    @property
    def stalled(self) -> bool:
        return math.inf in (self.retraction_time, self.extension_time)

    @property
    def truth(self) -> Truth:
        times = {"retraction_time": self.retraction_time, "extension_time": self.extension_time}
        return {**self.magnitudes, **times, "stalled": self.stalled, "late": self.late}


@dataclass(frozen=True)
class CycleSet:
    signals: np.ndarray  # float32 (cycles, channels, samples). A shorter cycle holds its last value.
    truth: dict[str, np.ndarray]  # one value a cycle
    samples: np.ndarray  # each cycle's own length


def simulate_cycle(
    plant: Plant, faults: Mapping[str, float] = MappingProxyType({}), regime: str | None = None, seed: int = 0
) -> Cycle:
    """A gear with `faults` that is otherwise healthy. With no regime: nominal, with exact sensors."""
    _check_faults(plant, faults)
    return run_cycle(plant, faults, regime, generator(seed))


def simulate_set(
    plant: Plant,
    regime: str,
    count: int,
    seed: int,
    workers: int | None = None,
    on_progress: Callable[[int], None] | None = None,
    impose: Mapping[str, float] | None = None,
) -> CycleSet:
    """Cycles with the regime's faults, or all with those of `impose`. Cycle i depends only on `seed` and i.

    `on_progress` gets the number of cycles just finished, on the calling thread.
    """
    _check_faults(plant, impose or {})

    def simulate(index: int) -> tuple[np.ndarray, Truth]:
        rng = generator(seed, index)
        faults = draw_faults(plant, regime, index, rng) if impose is None else impose
        cycle = run_cycle(plant, faults, regime, rng)
        return cycle.signals, {"condition": _condition(plant, regime, faults), **cycle.truth}

    return gather(plant, simulate, count, workers, on_progress)


def run_cycle(plant: Plant, faults: Mapping[str, float], regime: str | None, rng: np.random.Generator) -> Cycle:
    values = draw_gear(plant, regime, faults, rng)
    magnitudes = {name: values[fault.parameter] for name, fault in plant.faults.items()}
    if regime and (mismatch := plant.mismatch_in(regime)):
        readings, times = _record_like(mismatch, plant, values, plant.regime(regime), rng)
    else:
        trace, errors = _integrate(plant, values, rodas), plant.regime(regime) if regime else None
        readings = draw_readings(sensed(plant.schematic, values, trace.signals), plant, errors, rng)
        times = travel_times(plant.schematic, values, trace.travel)
    return Cycle(readings, magnitudes, *times, late=is_late(values, *times))


def _integrate(plant: Plant, values: Mapping[str, float], solver: Solver) -> Trace:
    try:
        return trajectory(plant.schematic, values, solver)
    except SimulationError as error:
        raise SimulationError(f"A cycle failed to integrate: {error}. {_describe(plant, values)}") from error


def _record_like(
    mismatch: Mismatch, plant: Plant, drawn: Mapping[str, float], regime: Regime, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[float, float]]:
    """The readings and travel times of a cycle that takes after one of the recordings."""
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            recording = int(rng.integers(len(mismatch.samples)))
            values = mismatch.vary(drawn, plant.schematic.parameters, plant.faults.values(), recording, rng)
            values = _waiting_for_arrival(plant, values, mismatch.landmarks[recording], rng)
            trace = _integrate(plant, values, rough_rodas)
            break
        except SimulationError:  # One odd gear among thousands must not end the set.
            if not attempts_left:
                raise
    # A gear with no pressure behind it has none of the transients that the plant gets wrong.
    pressures = (trace.signals / plant.full_scale)[[channel.unit == "bar" for channel in plant.channels]]
    drive = (pressures.max(axis=0) / DRIVEN).clip(0, 1) if len(pressures) else 1
    error = drive * mismatch.error(recording, landmarks_of(values, trace.travel), plant.rate, rng)
    readings = draw_readings(sensed(plant.schematic, values, trace.signals) + error, plant, regime, rng)
    return mismatch.logged(readings, recording, rng), travel_times(plant.schematic, values, trace.travel)


def _waiting_for_arrival(
    plant: Plant, values: dict[str, float], recorded: np.ndarray, rng: np.random.Generator
) -> dict[str, float]:
    """Where a recording's neutral came on the heels of an arrival, a switch gave it, and waits for a slower gear."""
    for stroke in strokes_of(values):
        if (pause := pause_after(stroke, recorded)) < PROMPT_NEUTRAL and rng.random() < SWITCHED_SHARE:
            travel = travel_times(plant.schematic, values | {stroke.stop: NEVER})[STROKES.index(stroke)]
            values = values | {stroke.stop: min(values[stroke.start] + travel + pause, NEVER)}
    return values


def gather(
    plant: Plant,
    simulate: Callable[[int], tuple[np.ndarray, Truth]],
    count: int,
    workers: int | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> CycleSet:
    """Run `simulate` on each index. Threads suffice, because the solver releases the GIL."""
    if count < 1:
        raise InputError(f"The number of cycles must be at least 1, not {count}.")
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    signals = np.empty((count, len(plant.channels), len(plant.times)), np.float32)

    samples = np.empty(count, int)

    def fill(index: int) -> Truth:
        cycle, truth = simulate(index)
        samples[index] = cycle.shape[1]
        signals[index, :, : samples[index]], signals[index, :, samples[index] :] = cycle, cycle[:, -1:]
        return truth

    rows = []
    pool = ThreadPoolExecutor(workers or os.cpu_count())
    try:
        for truth in pool.map(fill, range(count)):
            rows.append(truth)
            if on_progress:
                on_progress(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return CycleSet(signals, {key: np.array([row[key] for row in rows]) for key in rows[0]}, samples)


def _check_faults(plant: Plant, faults: Mapping[str, float]) -> None:
    for name, magnitude in faults.items():
        if name not in plant.fault_parameters:
            raise InputError(f"Unknown fault {name!r}. The faults are {', '.join(plant.fault_parameters)}.")
        try:
            plant.schematic.parameters[plant.fault_parameters[name]].quantity.number(magnitude)
        except ValueError as error:
            raise InputError(f"{name} {error}.") from error


def _condition(plant: Plant, regime: str, faults: Mapping[str, float]) -> str:
    """The faults that are past their limits. Where several are usual, only the one that is furthest past."""
    known = plant.faults_in(regime)
    present = [name for name, size in faults.items() if name not in known or known[name].is_past_limit(size)]
    if plant.regime(regime).several_faults and present and set(present) <= set(known):
        return max(present, key=lambda name: known[name].past_limit(faults[name]))
    return "+".join(present) or "normal"


def _describe(plant: Plant, values: Mapping[str, float]) -> str:
    units = {name: each.quantity.unit for name, each in plant.schematic.parameters.items()}
    changed = [f"{name} = {value!r} {units[name]}" for name, value in values.items() if value != plant.nominal[name]]
    return "Its parameters are those of gear.toml" + (f", but for {', '.join(changed)}." if changed else ".")
