"""How well a project from drawings and healthy cycles diagnoses a gear's faults.

python benchmarks/own_gear.py FOLDER [VARIANT ...]

FOLDER holds gear.toml, healthy cycles in healthy/ or healthy.tar.xz, and scored.npz. That has `X` as (cycles, 4,
samples) at the healthy cycles' rate, `condition`, and each part's true magnitude. `rigs.py` makes such folders.
"""

import argparse
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from geardiag.fitting.recordings import Recording
from geardiag.fitting.strokes import find_travels
from geardiag.inference.model import Model
from geardiag.plant.quantities import DIAGNOSED_FAULTS

from commands import watch
from projects import Project

VARIANTS = ("default", "5-cycles", "pressures", "retraction", "extension", "no-fit")
HEADER = [
    "Gear",
    "Given",
    "Condition right",
    "Healthy called fault or unfamiliar",
    "Faulty called ok",
    "Undetermined",
    "Faulty called unfamiliar",
    "Worst part's error, of its span",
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
    rate = 1 / healthy[0].iloc[1, 0]
    travels = [find_travels(Recording("", cycle.to_numpy().T[1:], rate)) for cycle in healthy]
    arrival, departure = max(each[0].arrival for each in travels), min(each[1].departure for each in travels)
    cut = round((arrival + (departure - arrival) / 3) * rate)
    return slice(cut) if variant == "retraction" else slice(cut, None)


def make_project(folder: Path, variant: str, scratch: Path, healthy: list[pd.DataFrame], samples: slice) -> Project:
    (scratch / "healthy").mkdir()
    for number, cycle in enumerate(healthy[: 5 if variant == "5-cycles" else None]):
        kept = cycle.drop(columns=cycle.columns[1]) if variant == "pressures" else cycle
        kept[samples].to_csv(scratch / f"healthy/{number:02}.csv", index=False)
    shutil.copyfile(folder / "gear.toml", scratch / "gear.toml")
    Project(scratch).run("geardiag", "init", "project", "--healthy", "healthy", "--gear", "gear.toml")
    project = Project(scratch / "project")
    project.set({"fit.refine": False} if variant == "no-fit" else {})
    return project


def diagnose(model: Model, cycles: np.ndarray) -> list[dict]:
    return model.diagnose(list(cycles[:, -len(model.manifest.channels) :].astype(np.float32)))


def scores(model: Model, answers: list[dict], truth: dict[str, np.ndarray]) -> list[str]:
    status, condition = np.array([each["status"] for each in answers]), truth["condition"]
    healthy, errors, covered = condition == "normal", {}, []
    for target in (target for target in model.manifest.targets if target.name in DIAGNOSED_FAULTS):
        faulty = condition == target.name
        found = [answers[n]["targets"][target.name] for n in np.flatnonzero(faulty)]
        value, (low, high) = np.array([a["value"] for a in found]), np.transpose([a["interval"] for a in found])
        size = truth[target.name][faulty]
        errors[target.name] = np.abs(value - size).mean() / abs(target.worst - target.best)
        covered.append((low <= size) & (size <= high))
    worst = max(errors, key=errors.get)
    shares = (
        np.array([each["targets"]["condition"]["value"] for each in answers]) == condition,
        np.isin(status[healthy], ["fault", "unfamiliar"]),
        status[~healthy] == "ok",
        status == "undetermined",
        status[~healthy] == "unfamiliar",
    )
    return [
        *(f"{each.mean():.1%} ({each.sum()} of {len(each)})" for each in shares),
        f"{errors[worst]:.1%} ({worst})",
        f"{np.concatenate(covered).mean():.0%}; least {min(map(np.mean, covered)):.0%}",
    ]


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
