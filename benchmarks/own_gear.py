"""How well a project from a gear's file and healthy cycles diagnoses that gear's faults.

python benchmarks/own_gear.py FOLDER [VARIANT ...]

FOLDER holds gear.toml, healthy cycles in healthy/ or healthy.tar.xz, and scored.npz. That has `X` as (cycles, 4,
samples) at the healthy cycles' rate, `condition`, and either each cycle's `size` or each part's true magnitude.
A schematic in benchmarks/gears with the folder's name stands for its gear.toml. `rigs.py` makes such folders.
"""

import argparse
import re
import shutil
import sys
import tarfile
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from geardiag.inference.model import Model

from commands import watch
from projects import Project

SCHEMATICS = Path(__file__).with_name("gears")
VARIANTS = ("default", "5-cycles", "pressures", "retraction", "extension")
PAPERS_FAULTS = ("air_in_oil", "right_throttle_blocked", "left_throttle_blocked", "pump_leak", "actuator_leak")
# For a condition that names no one part, the faults that count as it
PATTERNS = {
    "selector_leak": r"(selector|shuttle)_leak",
    "external_leak": r".*_line_leak",
    "binding": r".*_binding",
    "low_setting": r".*_set_low",
    "precharge_lost": r".*_precharge_lost",
    "clogged_filter": r"clogged_.*",
}
HEADER = [
    "Gear",
    "Given",
    "First suspect right",
    "One of the first two",
    "Suspects of a faulty cycle",
    "Healthy called fault or unfamiliar",
    "Faulty called ok",
    "Undetermined",
    "Faulty called unfamiliar",
    "Worst of five errors, of its span",
    "Intervals cover",
    "Champion",
    "Minutes",
]


def healthy_cycles(folder: Path, scratch: Path) -> list[pd.DataFrame]:
    if (archive := folder / "healthy.tar.xz").exists():
        with tarfile.open(archive) as file:
            file.extractall(folder := scratch / "unpacked")
    return [pd.read_csv(file) for file in sorted((folder / "healthy").glob("*.csv"))]


def samples_of(variant: str, healthy: list[pd.DataFrame]) -> slice:
    """For one stroke alone, the cycle is cut a third of the way from the retraction's end to the extension's start."""
    if variant not in ("retraction", "extension"):
        return slice(None)
    ups = [np.flatnonzero(travel > 0.95 * travel.max()) for travel in (cycle.iloc[:, 1] for cycle in healthy)]
    arrival, departure = max(each[0] for each in ups), min(each[-1] for each in ups)
    cut = round(arrival + (departure - arrival) / 3)
    return slice(cut) if variant == "retraction" else slice(cut, None)


def make_project(folder: Path, variant: str, scratch: Path, healthy: list[pd.DataFrame], samples: slice) -> Project:
    (scratch / "healthy").mkdir()
    for number, cycle in enumerate(healthy[: 5 if variant == "5-cycles" else None]):
        kept = cycle.drop(columns=cycle.columns[1]) if variant == "pressures" else cycle
        kept[samples].to_csv(scratch / f"healthy/{number:02}.csv", index=False)
    schematic = SCHEMATICS / f"{folder.name}.toml"
    shutil.copyfile(schematic if schematic.exists() else folder / "gear.toml", scratch / "gear.toml")
    Project(scratch).run("geardiag", "init", "project", "--healthy", "healthy", "--gear", "gear.toml")
    return Project(scratch / "project")


def diagnose(model: Model, cycles: np.ndarray) -> list[dict]:
    return model.diagnose(list(cycles[:, -len(model.manifest.channels) :].astype(np.float32)))


def is_among(condition: str, suspects: list[str], places: int) -> bool:
    """A healthy cycle is right only if it has no suspect, or for two places if it has one and is not called faulty."""
    if condition == "normal":
        return len(suspects) < places
    return any(re.fullmatch(PATTERNS.get(condition, condition), name) for name in suspects[:places])


def size_scores(model: Model, answers: list[dict], truth: dict[str, np.ndarray]) -> dict[str, tuple[float, float]]:
    """For each of the paper's faults: the mean error as a share of the span that is scored, and the coverage."""
    found = {}
    for target in (target for target in model.manifest.targets if target.name in PAPERS_FAULTS):
        faulty = truth["condition"] == target.name
        own = [answers[n]["targets"][target.name] for n in np.flatnonzero(faulty)]
        value, (low, high) = np.array([a["value"] for a in own]), np.transpose([a["interval"] for a in own])
        size = truth.get(target.name, truth.get("size"))[faulty]
        span = np.abs(size - target.best).max()
        found[target.name] = np.abs(value - size).mean() / span, ((low <= size) & (size <= high)).mean()
    return found


def scores(model: Model, answers: list[dict], truth: dict[str, np.ndarray]) -> list[str]:
    status, condition = np.array([each["status"] for each in answers]), truth["condition"]
    healthy, sizes = condition == "normal", size_scores(model, answers, truth)
    first, either = (
        np.array([is_among(name, each["suspects"], places) for name, each in zip(condition, answers, strict=True)])
        for places in (1, 2)
    )
    alarms = np.isin(status, ["fault", "unfamiliar"])
    shares = (first, first | (either & ~(healthy & alarms)), alarms[healthy], status[~healthy] == "ok")
    shares += (status == "undetermined", status[~healthy] == "unfamiliar")
    cells = [f"{each.mean():.1%} ({each.sum()} of {len(each)})" for each in shares]
    cells.insert(2, f"{np.mean([len(each['suspects']) for each in answers], where=~healthy):.2f}")
    worst, covered = max(sizes, key=sizes.get), [coverage for _, coverage in sizes.values()]
    return [*cells, f"{sizes[worst][0]:.1%} ({worst})", f"{np.mean(covered):.0%}; least {min(covered):.0%}"]


def mistakes(answers: list[dict], conditions: np.ndarray) -> str:
    """Which conditions got which first suspect instead."""
    counts = Counter(
        f"{name} as {(answer['suspects'] or [answer['status']])[0]}"
        for name, answer in zip(conditions, answers, strict=True)
        if not is_among(name, answer["suspects"], 1)
    )
    return ", ".join(f"{words} ({count})" for words, count in counts.most_common())


def row(folder: Path, variant: str, scratch: Path) -> list[str]:
    healthy = healthy_cycles(folder, scratch)
    samples = samples_of(variant, healthy)
    project = make_project(folder, variant, scratch, healthy, samples)
    seconds = watch(project, "dvc", "repro")[0]
    model, truth = (
        Model(project.folder / "models/packages" / project.scores["best"]),
        dict(np.load(folder / "scored.npz")),
    )
    answers = diagnose(model, truth["X"][:, :, samples])
    print(f"Mistaken: {mistakes(answers, truth['condition']) or 'none'}", file=sys.stderr)
    is_champion = bool(project.query("SELECT * FROM registered_model_aliases WHERE alias = 'champion'"))
    return [folder.name, variant, *scores(model, answers, truth), "yes" if is_champion else "no", f"{seconds / 60:.1f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("variants", nargs="*", default=VARIANTS, metavar="VARIANT", help=", ".join(VARIANTS))
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the projects")
    arguments = parser.parse_args()
    if unknown := set(arguments.variants) - set(VARIANTS):
        parser.error(f"no such variant: {', '.join(unknown)}")
    print(f"| {' | '.join(HEADER)} |\n|{'---|' * len(HEADER)}")
    for name in arguments.variants:
        with TemporaryDirectory() as temporary:
            place = (arguments.keep or Path(temporary)).resolve() / f"{arguments.folder.name}-{name}"
            place.mkdir(parents=True)
            print(f"| {' | '.join(row(arguments.folder.resolve(), name, place))} |", flush=True)
