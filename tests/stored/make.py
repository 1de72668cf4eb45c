"""Store what a release makes, for test_stored_projects.py and test_stored_models.py.

With that release installed: python tests/stored/make.py RELEASE

RELEASE.tar.xz is a small project of recordings. models/RELEASE-SORT.tar.xz is an exported model of each other sort,
with new recordings and its answers for them. plant-RELEASE has its plant files, and plant-RELEASE.npz some cycles.
"""

import json
import re
import shutil
import socket
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import geardiag

HERE = Path(__file__).parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "benchmarks")]

import rigs  # noqa: E402
from projects import ONE_NETWORK, TREES, Project  # noqa: E402
from strokes import CONDITIONS, record, record_units  # noqa: E402

LEFT_OUT = re.compile(r"/(\.git|\.geardiag|\.dvc/tmp|__pycache__)(/|$)")
NOWHERE = "/nowhere"
SMALL_SIMULATION = {
    "simulate.cycles": 1200,  # Enough for every part of the detector
    "simulate.further_cycles": 150,
    "simulate.calibration_cycles": 500,
    "simulate.unseen_cycles": 1,
    "networks": {
        "PyramidNet": {"architecture": "PyramidNet", "epochs": 40, "learning_rate": 0.007, "optimizer": "muon"}
    },
    "baselines": {},
}
GEAR_FAULTS = {
    "healthy": {},
    "leak": {"actuator_leak": 0.03},
    "near-limit": {"actuator_leak": 0.01},
    "stalled": {"pump_leak": 4.5},
}


def make_project(folder):
    """Version 1 is a tree model and version 2 a network. Each has a class and a number as its targets."""
    record_units(folder / "recordings", units=5)
    sheet = pd.read_csv(folder / "recordings/labels.csv")
    sheet["pressure_drop"] = [200 - CONDITIONS[condition][1] for condition in sheet["condition"]]
    sheet.to_csv(folder / "recordings/labels.csv", index=False)
    options = ["--target", "condition", "--target", "pressure_drop", "--group", "unit"]
    Project(folder).run("geardiag", "init", "rig", "--recordings", "recordings/labels.csv", *options)
    project = Project(folder / "rig")
    project.run("git", "config", "user.name", "test")
    project.set(ONE_NETWORK | TREES | {"search.trials": 2, "search.epochs": 1, "networks.ResidualNet.width": 8})
    project.set({"recordings.numbers": {"pressure_drop": {"unit": "bar", "limit": 30}}})
    project.commit()
    project.run("dvc", "repro")
    project.set({"baselines": {}, "networks.ResidualNet.epochs": 60, "train.batch_size": 8})
    project.commit()
    project.run("dvc", "repro")
    return project


def record_answers(project, folder):
    for seed, condition in enumerate(CONDITIONS):
        record(folder / f"new/{seed}.csv", condition, seed=1000 + seed)
    answers = {version: project.diagnose("../new", "--model", version) for version in ("1", "2")}
    (folder / "answers.json").write_text(json.dumps(answers, indent=1))
    for version in answers:
        project.run("geardiag", "export", f"../exported-{version}", "--version", version)


def forget_this_machine(folder):
    for store in folder.rglob("mlflow.db"):
        with closing(sqlite3.connect(store)) as database:
            dump = "\n".join(database.iterdump()).replace(str(folder), NOWHERE)
        store.unlink()
        with closing(sqlite3.connect(store)) as database:
            database.executescript(dump.replace(f"'{socket.gethostname()} ", "'host "))
    for file in folder.rglob("MLmodel"):
        file.write_text(re.sub(r": /\S*/", f": {NOWHERE}/", file.read_text()))


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return None if LEFT_OUT.search(member.name) else member


def archive(folder, path):
    forget_this_machine(folder)
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:xz") as tar:
        for entry in sorted(each for each in folder.iterdir() if each.suffix != ".log"):
            tar.add(entry, entry.name, filter=anonymous)


def simulated(scratch, kept):
    """The packaged gear's model, which sizes the parts."""
    faults = GEAR_FAULTS | {"jammed": {"binding_piston": 40}}
    cycles = {name: geardiag.simulate(sizes, "field", seed=1) for name, sizes in faults.items()}
    save_with_flaws(cycles, "left_pressure [bar]", kept / "new")
    project = Project.small(scratch / "project", {"search": None, "simulate.regime": "wide"} | SMALL_SIMULATION)
    project.run("dvc", "repro")
    return project


def fitted_gear(scratch, kept):
    """A model of the guide's gear. Its drawings and its fitted plant are kept too."""
    rig, rng = rigs.RIGS["commuter"], np.random.default_rng(0)
    guide = (HERE.parents[1] / "docs/guides/own-gear.md").read_text()
    (kept / "gear.toml").write_text(re.search(r"```toml\n(.*?)```", guide, re.DOTALL)[1])
    (scratch / "healthy").mkdir()
    for number in range(8):
        rigs.as_exported(rigs.record(rig, {}, rng), rig).to_csv(scratch / f"healthy/{number}.csv", index=False)
    cycles = {name: rigs.as_exported(rigs.record(rig, sizes, rng), rig) for name, sizes in GEAR_FAULTS.items()}
    save_with_flaws(cycles, next(name for name in cycles["healthy"] if "left" in name.lower()), kept / "new")
    project = train(scratch, ["--healthy", "healthy", "--gear", kept / "gear.toml"], SMALL_SIMULATION)
    shutil.copytree(project.folder / "data/fitted", kept / "fitted")
    return project


def mixture(scratch, kept):
    """A mixture of every kind of member, for a class."""
    record_units(scratch / "recordings", units=5)
    for seed, condition in enumerate(CONDITIONS):
        record(kept / f"new/{seed}.csv", condition, seed=1000 + seed)
    members = [
        {"architecture": "IntervalQuantiles", "options": {"features": 500, "trees": 20}},
        {"architecture": "RandomKernels", "options": {"kernels": 168}},
        {"architecture": "LinearDiscriminant", "segments": 6},
        {"architecture": "ResidualNet", "epochs": 5, "width": 8, "inputs": "relative", "learning_rate": 0.004},
    ]
    only = {"networks": {}, "baselines": {"Mixture": {"architecture": "Mixture", "options": {"members": members}}}}
    options = ["--recordings", "recordings/labels.csv", "--group", "unit"]
    return train(scratch, options, only | {"search": None})


def healthy_only(scratch, kept):
    for seed in range(60):
        record(scratch / f"healthy/{seed}.csv", "healthy", seed)
    for seed, condition in enumerate(CONDITIONS):
        record(kept / f"new/{seed}.csv", condition, seed=1000 + seed)
    return train(scratch, ["--healthy", "healthy"], {})


def train(scratch, options, settings):
    Project(scratch).run("geardiag", "init", "project", *options)
    project = Project(scratch / "project")
    project.set(settings)
    project.commit()
    project.run("dvc", "repro")
    return project


def save_with_flaws(cycles, channel, folder):
    """The cycles, and the healthy one again with a spike and with a dead sensor."""
    spiked = cycles["healthy"].copy()
    spiked.loc[100, channel] = 9999
    folder.mkdir()
    for name, cycle in (cycles | {"spike": spiked, "dead-sensor": cycles["healthy"].assign(**{channel: 0})}).items():
        cycle.to_csv(folder / f"{name}.csv", index=False, float_format="%.6g")


def store_project(release):
    with TemporaryDirectory() as scratch:
        top = Path(scratch).resolve()
        record_answers(make_project(top), top)
        archive(top, HERE / f"{release}.tar.xz")


def store_model(release, make):
    with TemporaryDirectory() as scratch, TemporaryDirectory() as kept:
        scratch, kept = Path(scratch).resolve(), Path(kept).resolve()
        make(scratch, kept).run("geardiag", "export", kept / "model", "--version", "latest")
        (kept / "answers.json").write_text(json.dumps(Project(kept).diagnose("new", "--model", "model"), indent=1))
        archive(kept, HERE / f"models/{release}-{make.__name__.replace('_', '-')}.tar.xz")


def store_plant(release):
    """The plant files of a new project, and a cycle of each regime with the travel times."""
    folder, cycles = HERE / f"plant-{release}", {}
    with TemporaryDirectory() as scratch:
        Project(Path(scratch)).run("geardiag", "init", "project")
        shutil.copytree(Path(scratch) / "project/data/plant", folder, dirs_exist_ok=True)
    faults = {"ideal": {"air_in_oil": 12}, "field": {}, "wear": {"actuator_leak": 0.03}, "wide": {"pump_leak": 1.5}}
    for regime, fault in faults.items():
        cycle = geardiag.simulate(fault, regime, seed=1, plant=folder)
        truth = {name: cycle.attrs[name] for name in ("retraction_time", "extension_time")}
        cycles |= {regime: cycle.to_numpy(np.float16)[:, 1:].T, f"{regime} truth": json.dumps([fault, truth])}
    np.savez_compressed(HERE / f"plant-{release}.npz", **cycles)


if __name__ == "__main__":
    store_plant(sys.argv[1])
    for sort in (healthy_only, mixture, simulated, fitted_gear):
        store_model(sys.argv[1], sort)
    store_project(sys.argv[1])
