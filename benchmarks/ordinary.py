"""The champion on fresh cycles: ordinary recordings that are easy to get wrong, each regime, and unseen faults.

Run it in the project's folder: python benchmarks/ordinary.py [--seed N] [--gear FOLDER]
A gear's scored.npz has `X` as (cycles, four channels, samples) at 100 Hz, `condition` and the parts' sizes.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

import geardiag
from geardiag.api.simulation import current_plant
from geardiag.models.augment import add_noise
from geardiag.plant.sensors import lagged, logged_slowly
from geardiag.plant.simulation import CycleSet, simulate_set
from geardiag.plant.unseen import simulate_unseen, unseen_kinds
from geardiag.reports.wording import markdown_table

CYCLES = 300  # For each ordinary recording and each unseen fault
REGIME_CYCLES = 3000
SIZED_PUMP_LEAK = 1  # mm. A smaller one moves the supply by less than the sensors' errors.


class Bench:
    def __init__(self, seed: int) -> None:
        self.model, self.plant, self.seed = geardiag.load_model(), current_plant(), seed
        self.numbers = [target for target in self.model.model.manifest.targets if not target.is_class]
        self.parts = [target for target in self.numbers if target.name in self.plant.faults]
        self.rng = np.random.default_rng(seed)

    def simulate(self, faults: dict | None, count: int = CYCLES, regime: str = "field", **factors: float) -> CycleSet:
        """With `faults` None, the regime's own. `factors` scale the restrictors' diameters."""
        changed = {f"{side}_restrictor.diameter": factor for side, factor in factors.items()}
        nominal = {name: value * changed.get(name, 1) for name, value in self.plant.nominal.items()}
        self.seed += 1
        return simulate_set(replace(self.plant, nominal=nominal), regime, count, self.seed, impose=faults)

    def judge(self, cycles: CycleSet, record: Callable = lambda signals: signals, stride: int = 1) -> pd.DataFrame:
        """Each cycle's answer as a user gets it, beside its truth as `true_NAME`."""
        signals = record(cycles.signals.astype(float))[:, :, ::stride]
        count, _, samples = signals.shape
        columns = {channel.label: signals[:, c].ravel() for c, channel in enumerate(self.plant.channels)}
        place = {"cycle": np.arange(count).repeat(samples), "time [s]": np.tile(self.plant.times[::stride], count)}
        answers = self.model.diagnose(pd.DataFrame(place | columns))
        table = answers.join(pd.DataFrame(cycles.truth).add_prefix("true_"))
        return table.assign(wrong=table["status"].isin(["ok", "fault"]) & self._is_mistaken(table))

    def _is_mistaken(self, table: pd.DataFrame) -> pd.Series:
        """Whether any verdict is on the wrong side. Where the true times are not known, a healthy gear is on time."""
        mistaken = (
            (table["status"] == "fault") & (table["true_condition"] == "normal") & ~table.get("true_late", np.False_)
        )
        for target in (each for each in self.numbers if f"true_{each.name}" in table):
            mistaken |= table[f"{target.name}_verdict"] == np.where(is_past(table, target), "ok", "fault")
        return mistaken

    def ordinary(self, gear: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
        healthy, mixed, scale = self.simulate({}), self.simulate(None), self.plant.full_scale[:, 0]
        yield (
            "Two faults: leak 0.02, left throttle 1.7",
            self.judge(self.simulate({"actuator_leak": 0.02, "left_throttle_blocked": 1.7}, regime="wear")),
        )
        yield "Within its limit: leak 0.0085", self.judge(self.simulate({"actuator_leak": 0.0085}))
        yield "Within its limit: air 3.5", self.judge(self.simulate({"air_in_oil": 3.5}))
        yield "Right restrictor 10% narrow", self.judge(self.simulate({}, right=0.9))
        yield "Left restrictor 5% narrow", self.judge(self.simulate({}, left=0.95))
        yield "Healthy, saturating at 207 bar", self.judge(healthy, lambda x: x.clip(max=207))
        yield "Healthy, logged at 5 Hz", self.judge(healthy, stride=20)
        yield "Healthy, through a 1 Hz filter", self.judge(healthy, self._filtered)
        yield "Six conditions, one row of 9999", self.judge(mixed, lambda x: self._with_rows_of(x, 9999, 1))
        yield "Six conditions, logged at 20 Hz", self.judge(mixed, stride=5)
        yield "Six conditions, saturating at 250 bar", self.judge(mixed, lambda x: x.clip(max=250))
        yield "Six conditions, saturating at 180 bar", self.judge(mixed, lambda x: x.clip(max=180))
        yield "Six conditions, five rows of 0", self.judge(mixed, lambda x: self._with_rows_of(x, 0, 5))
        yield "Six conditions, logged at 10 Hz", self.judge(mixed, stride=10)
        yield (
            "Six conditions, each reading held for 0.2 s",
            self.judge(mixed, lambda x: logged_slowly(x, 20, held=True)),
        )
        slow_sensors = self.judge(mixed, lambda x: add_noise(lagged(x, 16), scale, 0.01, self.rng))
        yield "Six conditions, through a 3 Hz filter", self.judge(mixed, lambda x: self._filtered(x, 3))
        yield "Six conditions, a 1 Hz lag and then noise", slow_sensors
        yield from self._in_service(mixed)
        if gear:
            with np.load(gear / "scored.npz") as stored:
                truth = {name: stored[name] for name in ("condition", *self.plant.faults_in("field"))}
                cycles = CycleSet(stored["X"], truth, np.full(len(stored["X"]), stored["X"].shape[2]))
                yield f"Another model of the gear: {gear.name}", self.judge(cycles)

    def regimes(self) -> dict[str, pd.DataFrame]:
        field, scale = self.simulate(None, REGIME_CYCLES), self.plant.full_scale[:, 0]
        added = np.sqrt(0.1**2 - self.plant.regime("field").sensors.noise ** 2)
        return {
            "field": self.judge(field),
            "field at 10% noise": self.judge(field, lambda x: add_noise(x, scale, added, self.rng)),
            **{name: self.judge(self.simulate(None, REGIME_CYCLES, name)) for name in ("wear", "wide", "service")},
        }

    def sizes(self, table: pd.DataFrame) -> Iterator[list[str]]:
        for target in (each for each in self.numbers if is_past(table, each).any()):
            truth = table[f"true_{target.name}"].replace(np.inf, target.worst)
            error = (target.to_wear(table[target.name]) - target.to_wear(truth)).abs()
            error = error[truth > SIZED_PUMP_LEAK] if target.name == "pump_leak" else error
            covered = truth.clip(upper=max(target.best, target.worst)).between(
                *(table[f"{target.name}_{end}"] for end in ("low", "high"))
            )
            missed = (table[f"{target.name}_verdict"] == "ok")[is_past(table, target)]
            figures = (error, error[~table["true_stalled"]], covered, missed)
            yield [target.name, *(percent(each, digits=2 if each is not covered else 1) for each in figures)]

    def unseen(self) -> Iterator[list[str]]:
        late = []
        for kind in unseen_kinds(self.plant, "service"):
            table = self.judge(simulate_unseen(self.plant, kind, CYCLES, self.seed))
            blamed = (table[[f"{part.name}_verdict" for part in self.parts]] == "fault").any(axis=1)
            late.append(table["status"][table["true_late"]])
            status = table["status"]
            yield [kind, *map(percent, (status != "ok", status == "unfamiliar", blamed & (status == "fault")))]
        yield [f"The {sum(map(len, late)):,} late gears among them", percent(pd.concat(late) != "ok"), "", ""]

    def _in_service(self, mixed: CycleSet) -> Iterator[tuple[str, pd.DataFrame]]:
        """What must not get a sound part blamed, or a faulty one passed."""
        clogged = self._changed_field(2 * CYCLES, diagnoses=("clogged_filter",))
        yield "A clogged filter", clogged[clogged["true_condition"] != "normal"]
        yield "Six conditions, oil at 300 to 500 cSt", self._changed_field(CYCLES, viscosity=(300, 500))
        gains = np.ones((CYCLES, len(self.plant.channels), 1))
        errors = self.rng.choice([-1, 1], CYCLES) * self.rng.uniform(0.05, 0.1, CYCLES)
        gains[range(CYCLES), self.rng.integers(1, 4, CYCLES), 0] += errors
        yield "Six conditions, one sensor 5 to 10% off", self.judge(mixed, lambda x: x * gains)

    def _changed_field(self, count: int, **changes: object) -> pd.DataFrame:
        self.seed += 1
        plant = replace(self.plant, regimes={"field": replace(self.plant.regime("field"), **changes)})
        return self.judge(simulate_set(plant, "field", count, self.seed))

    def _filtered(self, signals: np.ndarray, cutoff: float = 1) -> np.ndarray:
        return signal.sosfiltfilt(signal.butter(2, cutoff, fs=self.plant.rate, output="sos"), signals)

    def _with_rows_of(self, signals: np.ndarray, value: float, rows: int) -> np.ndarray:
        for cycle in signals:
            start = self.rng.integers(cycle.shape[1] - rows + 1)
            cycle[:, start : start + rows] = value
        return signals


def is_past(table: pd.DataFrame, target) -> pd.Series:
    return target.to_wear(table[f"true_{target.name}"]) > target.to_wear(target.limit)


def percent(values: pd.Series, digits: int = 1) -> str:
    return f"{100 * values.mean():.{digits}f}"


def outcomes(name: str, table: pd.DataFrame) -> list[str]:
    status, is_right = table["status"], table["condition"] == table["true_condition"]
    shares = (table["wrong"], status == "undetermined", status.isin(["unfamiliar", "refused"]), is_right)
    return [name, f"{len(table):,}", *map(percent, shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=70_000)
    parser.add_argument("--gear", type=Path)
    arguments = parser.parse_args()
    bench, header = (
        Bench(arguments.seed),
        ["Cycles", "Count", "Plainly wrong", "Undetermined", "Unfamiliar", "Condition right"],
    )
    print(markdown_table(header, [outcomes(*each) for each in bench.ordinary(arguments.gear)]), end="\n\n", flush=True)
    regimes = bench.regimes()
    print(markdown_table(header, [outcomes(*each) for each in regimes.items()]), end="\n\n")
    header = ["In `wear`", "Mean error", "Where the gear completes its travel", "Interval covers", "Faulty but ok"]
    print(markdown_table(header, bench.sizes(regimes["wear"])), end="\n\n")
    print(markdown_table(["In `service`", *header[1:]], bench.sizes(regimes["service"])), end="\n\n", flush=True)
    print(markdown_table(["Unseen fault", "Not ok", "Unfamiliar", "A sound part is blamed"], bench.unseen()))


if __name__ == "__main__":
    main()
