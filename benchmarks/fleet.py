"""The champion's trends on a simulated fleet, beside a straight line through the same estimates.

Run it in the project's folder: python benchmarks/fleet.py [--units N] [--seed N]
With --screws FOLDER (see public_sets.py) it follows real threads by a healthy-only project's anomaly score instead.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import geardiag
from geardiag.api.simulation import current_plant
from geardiag.fleet.histories import Entry, History
from geardiag.fleet.trends import WARNED, Trend
from geardiag.fleet.units import NEED_ATTENTION, UNJUDGED, Unit
from geardiag.inference.model import Model
from geardiag.plant.wear import WearingUnit, draw_unit
from geardiag.reports.forecasts import unit_as_lines
from geardiag.reports.wording import markdown_table

from projects import Project

LIVES = (60, 200)  # Cycles
STEADY_CYCLES = 200
FALSE_ALARMS = 0.02  # What a model of recordings aims at
NOTICE = 10  # Cycles
SCREW_USES = (1, 2, 3, 6, 12, 25)


def diagnosed(unit: WearingUnit, model: Model) -> list[Entry]:
    """Its cycles until its limit, or else for a steady unit's time."""
    cycles = unit.simulate(unit.life or STEADY_CYCLES)
    used = [unit.plant.channels.index(channel) for channel in model.manifest.channels]
    answers = model.diagnose([each[used, :n] for each, n in zip(cycles.signals, cycles.samples, strict=True)])
    return [Entry(str(age), answer["status"], answer, age) for age, answer in enumerate(answers, start=1)]


def score_wearing(unit: WearingUnit, entries: list[Entry], model: Model) -> dict:
    """How its part is forecast with a quarter of its life left, and whether it is warned of in time."""
    target, seen = next(each for each in model.manifest.targets if each.name == unit.part), round(0.75 * unit.life)

    def trend(count: int) -> Trend:
        return Trend(History("", entries[:count]), target, model.manifest)

    left, forecast = unit.life - (seen - 1), trend(seen).cycles_to_limit or (np.inf,) * 3
    estimates = [entry.answer["targets"][unit.part]["value"] for entry in entries[:seen]]
    slope, now = np.polyfit(np.arange(1 - seen, 1), estimates, 1)
    return {
        "law": unit.law,
        "part": unit.part,
        "error": abs(forecast[1] - left) / left,
        "line": abs((target.limit - now) / slope - left) / left,
        "covered": forecast[0] <= left <= forecast[2],
        "warned": trend(unit.life - NOTICE + 1).status in WARNED,
    }


def score_steady(entries: list[Entry], model: Model, rng: np.random.Generator) -> dict:
    """What is ever said of it when asked after every cycle, and how often it needs attention by chance alarms."""

    def after_each(entries: list[Entry]) -> list[Unit]:
        return [Unit.of(History("", entries[:count]), model.manifest) for count in range(1, len(entries) + 1)]

    units, chosen = after_each(entries), rng.choice(len(entries), round(FALSE_ALARMS * len(entries)), replace=False)
    by_chance = [replace(each, status="unfamiliar") if n in chosen else each for n, each in enumerate(entries)]
    return {
        "bad": any(entry.status in ("fault", *UNJUDGED) for entry in entries),
        "warned": any(unit.status in NEED_ATTENTION for unit in units),
        "wearing": any("wearing" in unit.statuses for unit in units),
        "by_chance": np.mean([unit.status in NEED_ATTENTION for unit in after_each(by_chance)]),
    }


def simulated(count: int, seed: int) -> Iterator[str]:
    model, plant, wearing, steady = geardiag.load_model().model, current_plant(), [], []
    for unit in (draw_unit(plant, "field", number, LIVES, seed) for number in range(count)):
        entries = diagnosed(unit, model)
        wearing += [score_wearing(unit, entries, model)] if unit.part else []
        steady += [] if unit.part else [score_steady(entries, model, np.random.default_rng([seed, unit.number]))]
    table = pd.DataFrame(wearing)
    rows = [
        [
            name,
            len(own),
            *(f"{100 * x:.1f}" for x in [*own[["error", "line"]].median(), *own[["covered", "warned"]].mean()]),
        ]
        for name, own in [("All", table), *table.groupby("law"), *table.groupby("part")]
    ]
    shares = ["Median error", "A straight line's", "Interval covers", f"Warned {NOTICE} cycles ahead"]
    yield markdown_table(["Wear", "Units", *(f"{name} [%]" for name in shares)], rows)
    yield from steady_in_words(pd.DataFrame(steady))


def steady_in_words(units: pd.DataFrame) -> Iterator[str]:
    sound = units[~units["bad"]]
    yield (
        f"Of {len(units)} steady units, asked after each of {STEADY_CYCLES} cycles, {units['wearing'].sum()} were ever "
        f"said to wear. Of the {len(sound)} with no bad cycle, {sound['warned'].sum()} were ever warned of."
    )
    yield (
        f"With {FALSE_ALARMS:.0%} of their cycles made unfamiliar at random, they were up for attention in "
        f"{units['by_chance'].mean():.1%} of their checks, and the worst in {units['by_chance'].max():.1%}."
    )


def screws(data: Path, scratch: Path) -> Iterator[str]:
    """Learn from the first use of each thread of the training housings, and follow the threads of the others."""
    with np.load(next(data.rglob("screw_life.npz"))) as file:
        signals, sheet = file["X"], pd.DataFrame({name: file[name] for name in ("unit", "group", "date", "test")})
        sheet = sheet.assign(cycle_count=file["cycle"])
    sheet["file"] = [f"{'test' if row.test else f'new/{row.group}'}/{row.Index}.csv" for row in sheet.itertuples()]
    for row in sheet[sheet["test"] | (sheet["cycle_count"] == 1)].itertuples():
        (scratch / row.file).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(signals[row.Index].T).add_prefix("channel").to_csv(scratch / row.file, index=False)
    Project(scratch).run("geardiag", "init", "project", "--healthy", "new")
    (project := Project(scratch / "project")).run("dvc", "repro")
    project.run("geardiag", "export", scratch / "model", "--version", "latest")
    sheet[sheet["test"]].to_csv(scratch / "sheet.csv", index=False)
    threads = geardiag.load_model(scratch / "model").follow(scratch / "sheet.csv", print)
    lines = pd.DataFrame(
        unit_as_lines(Unit.of(History(each.history.unit, each.history.entries[:use]), each.manifest))[0]
        | {"use": use, "score": entry.answer["anomaly_score"]}
        for each in threads
        for use, entry in enumerate(each.history.entries, start=1)
    )
    rows = [
        [use, *(f"{x:.2f}" for x in own[["score", "value"]].median()), (own["cycles_to_limit"] == 0).sum()]
        for use, own in lines[lines["use"].isin(SCREW_USES)].groupby("use")
    ]
    yield markdown_table(["Use", "Median anomaly score", "Median of its trend", "Threads past the limit"], rows)
    ranks = np.array([spearmanr(own[["use", "score", "value"]])[0][0, 1:] for _, own in lines.groupby("unit")])
    yield (
        f"Over {len(threads)} threads, the median rank correlation with use is {np.median(ranks[:, 0]):.2f} for the "
        f"score and {np.median(ranks[:, 1]):.2f} for its trend. The trend's is positive for {sum(ranks[:, 1] > 0)}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--units", type=int, default=400, help="of which a quarter are steady")
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--screws", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        texts = (
            screws(arguments.screws, Path(temporary))
            if arguments.screws
            else simulated(arguments.units, arguments.seed)
        )
        print(*texts, sep="\n\n")
