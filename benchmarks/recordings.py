"""geardiag with default settings on a public data set, beside MiniRocket and MultiRocket-Hydra on the same folds.

python benchmarks/recordings.py zema FOLDER       (it holds profile.txt and PS1.txt)
python benchmarks/recordings.py actuators FOLDER  (it holds Act_1 to Act_6)
"""

import argparse
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from geardiag.cycles.folds import k_folds
from geardiag.cycles.table import CycleTable, read_table
from geardiag.models.data import encode_labels
from geardiag.reports.wording import SET_NAMES, markdown_table
from geardiag.settings.layout import CYCLES

from commands import watch
from peers import run_rockets
from projects import Project

FOLDS = 5
PEERS = ("MiniRocket", "MultiRocket-Hydra")
ZEMA_TARGETS = ["cooler", "valve", "pump", "accumulator"]


def zema_sheet(folder: Path) -> pd.DataFrame:
    """A run is a stretch of cycles with the same four labels. A block has the same cooler and accumulator."""
    sheet = pd.read_csv(folder / "profile.txt", sep="\t", header=None, usecols=range(4), names=ZEMA_TARGETS)
    changes = sheet != sheet.shift()
    return sheet.assign(run=changes.any(axis=1).cumsum(), block=changes[["cooler", "accumulator"]].any(axis=1).cumsum())


def actuator_sheet(folder: Path) -> pd.DataFrame:
    """In the order of the stroke counter in each file's name."""
    files = sorted(folder.glob("Act_*/*.txt"), key=lambda file: int(file.name.split("_")[3]))
    units = [re.fullmatch(r"(\S+)(?: \((.+)\))?", file.parent.name).groups() for file in files]
    sheet = pd.DataFrame(units, columns=["unit", "condition"]).fillna("Healthy")
    return sheet.assign(file=[file.relative_to(folder).as_posix() for file in files])


SETS = {
    "zema": (zema_sheet, ZEMA_TARGETS, "run", "block"),
    "actuators": (actuator_sheet, ["condition"], "unit", None),
}


def train(name: str, source: Path, scratch: Path) -> Project:
    make_sheet, targets, group, leave_out = SETS[name]
    shutil.copytree(source, scratch / "recordings")
    make_sheet(source).to_csv(scratch / "recordings/labels.csv", index=False)
    options = [word for target in targets for word in ("--target", target)]
    Project(scratch).run(
        "geardiag", "init", "project", "--recordings", "recordings/labels.csv", *options, "--group", group
    )
    project = Project(scratch / "project")
    project.set({"evaluate.folds": FOLDS, "evaluate.leave_out": leave_out})
    seconds, gigabytes, _ = watch(project, "dvc", "repro")
    print(f"`dvc repro` took {seconds / 60:.1f} min and {gigabytes:.1f} GB.", *project.scores["caveats"], flush=True)
    return project


def rocket_accuracy(model: str, table: CycleTable) -> np.ndarray:
    """By target, over the same folds."""
    labels, fold_of = encode_labels(table.rows, table.targets).astype(int), k_folds(table, FOLDS)
    jobs = [
        {"model": model, "seed": 0, "train": np.flatnonzero(fold_of != fold), "test": np.flatnonzero(fold_of == fold)}
        for fold in np.unique(fold_of)
    ]
    answers = np.concatenate([result["test"] for result in run_rockets(table.signals, labels, jobs)])
    return (answers == labels[np.concatenate([job["test"] for job in jobs])]).mean(axis=0)


def compare(project: Project, peers: tuple[str, ...]) -> str:
    table, best, rows = read_table(project.folder / CYCLES), project.scores["best"], []
    ours = project.scores["models"][best]
    for scheme in (name for name in ("test", "folds", "leave_out") if name in ours):
        accuracies = {f"geardiag ({best})": [each["accuracy"]["value"] for each in ours[scheme]["targets"].values()]}
        if scheme == "folds":
            accuracies |= {model: rocket_accuracy(model, table) for model in peers}
        title = f"{SET_NAMES[scheme]} ({ours[scheme]['accuracy']['count']:,} cycles)"
        rows += [[title, model, *(f"{100 * value:.1f}" for value in values)] for model, values in accuracies.items()]
    return markdown_table(["Scored on", "Model", *(f"{target.name} [%]" for target in table.targets)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="where to make the project; one that is there is not trained again")
    parser.add_argument("--without-peers", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        scratch = arguments.keep or Path(temporary)
        kept = (scratch / "project").exists()
        project = Project(scratch / "project") if kept else train(arguments.set, arguments.folder, scratch)
        print(compare(project, () if arguments.without_peers else PEERS))
