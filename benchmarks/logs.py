"""The champion on simulated logs: how many cycles it finds and invents, and how long an hour takes.

Run it in the project's folder: python benchmarks/logs.py [--cycles N] [--seed N]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import geardiag
from geardiag.api.simulation import current_plant
from geardiag.plant.parameters import Plant
from geardiag.plant.simulation import simulate_set
from geardiag.reports.wording import markdown_table

from projects import Project

LONGEST_IDLE = 60  # s
BACK_TO_BACK = 0.1  # The share of cycles with no idle time before them
IDLE_NOISE = 0.01  # Of full scale
NEAR = 3  # s. A cycle that is found further from any true start is invented.

# From the levels at which one cycle ends and the next starts, and the seconds since that end, to the idle levels
Idle = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
IDLES: dict[str, Idle] = {
    "as the next cycle starts": lambda end, start, seconds: start + 0 * seconds,
    "as the last cycle ended": lambda end, start, seconds: end + 0 * seconds,
    "settling from one to the other": lambda end, start, seconds: start + (end - start) * np.exp(-seconds / 3),
    "with no pressure": lambda end, start, seconds: 0 * end * seconds,
}


def make_log(
    plant: Plant, cycles: Sequence[np.ndarray], idle: Idle, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """The cycles with idle time around them, and the second at which each starts."""
    parts, starts = [], []
    for before, cycle, after in zip([cycles[0][:, :1], *cycles], [*cycles, None], [*cycles, cycles[0]], strict=True):
        samples = int(rng.uniform(0, LONGEST_IDLE) * plant.rate) * (rng.random() > BACK_TO_BACK)
        levels = idle(before[:, -20:].mean(axis=1, keepdims=True), after[:, :1], np.arange(samples) / plant.rate)
        parts.append(levels + IDLE_NOISE * plant.full_scale * rng.standard_normal(levels.shape))
        if cycle is not None:
            starts.append(sum(part.shape[1] for part in parts) / plant.rate)
            parts.append(cycle)
    log = pd.DataFrame(np.hstack(parts).T, columns=[channel.label for channel in plant.channels])
    log.insert(0, "time [s]", np.arange(len(log)) / plant.rate)
    return log, np.array(starts)


def score(answers: pd.DataFrame, starts: np.ndarray, alone: Sequence[str]) -> list[int]:
    """The cycles that are found, that are invented, and that keep their status; and the other activity."""
    cycles = answers[~answers["status"].isin(["incomplete", "refused"])]
    distances = np.abs(cycles["start"].to_numpy()[:, None] - starts)
    is_real, nearest = distances.min(axis=1) < NEAR, distances.argmin(axis=1)
    same = is_real & (cycles["status"] == np.array(alone)[nearest])
    return [int(is_real.sum()), int((~is_real).sum()), int(same.sum()), len(answers) - len(cycles)]


def main(count: int, seed: int) -> None:
    model, plant, rng = geardiag.load_model(), current_plant(), np.random.default_rng(seed)
    used = [plant.channels.index(channel) for channel in model.model.manifest.channels]
    rows = []
    for regime in (name for name in ("field", "wear", "wide") if name in plant.regimes):
        simulated = simulate_set(plant, regime, count, seed)
        cycles = [each[:, :samples] for each, samples in zip(simulated.signals, simulated.samples, strict=True)]
        alone = [answer["status"] for answer in model.model.diagnose([cycle[used] for cycle in cycles])]
        for name, idle in IDLES.items():
            totals = np.zeros(4, int)
            for first in range(0, count, 100):
                log, starts = make_log(plant, cycles[first : first + 100], idle, rng)
                totals += score(model.diagnose(log), starts, alone[first : first + 100])
            rows.append([f"{regime}, {simulated.truth['stalled'].sum()} stalled", name, *totals])
    header = [f"{count:,} cycles of", "Idle", "Found", "Invented", "Same status as alone", "Other activity"]
    print(markdown_table(header, rows))
    with TemporaryDirectory() as scratch:
        log = make_log(plant, cycles[:100], IDLES["as the last cycle ended"], rng)[0]
        log[log["time [s]"] < 3600].to_csv(hour := Path(scratch, "hour.csv"), index=False, float_format="%.7g")
        started = time.perf_counter()
        found = Project(Path()).diagnose(hour)
        print(f"\n`geardiag diagnose` took {time.perf_counter() - started:.1f} s for an hour with {len(found)} cycles.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cycles", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=2000)
    main(*vars(parser.parse_args()).values())
