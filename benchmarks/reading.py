"""Time and memory of reading, beside the first release in the same run. It needs this repository's history.

python benchmarks/reading.py [files] [table] [limits] [logs] [--keep DIR]
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from geardiag.inference.task import Channel
from geardiag.readers.batch import CycleReader

from projects import ONE_NETWORK, Project

RELEASE, RELEASE_NEEDS = "b3301a5", "skl2onnx==1.20.0"
FILES, SAMPLES, TABLE_BYTES = 1000, 3201, 200e6
CHANNELS = [Channel("displacement", "m"), *(Channel(f"{side}_pressure", "bar") for side in ("system", "right", "left"))]
# A small parent, because a process's peak memory starts at that of the one that forked it.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9)
"""

Row = tuple[str, str, str, str]


class Versions:
    """The release's code and today's, each of which runs commands in a folder."""

    def __init__(self, folder: Path) -> None:
        (source := folder / "release").mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", source / "src"]
        subprocess.run([*install, RELEASE_NEEDS], check=True, capture_output=True)
        self.folder, self.variables = folder, {"release": {"PYTHONPATH": str(source / "src")}, "today": {}}

    def project(self, version: str, name: str = "") -> Project:
        return Project(self.folder / name, self.variables[version])

    def compare(self, work: str, *arguments: str, place: str = "", status: int = 0, repeats: int = 1) -> Row:
        """Run a command of geardiag's in both by turns, and give the medians. `{}` stands for the version."""
        runs = {version: [] for version in self.variables}
        for version in [*runs] * repeats:
            command = [sys.executable, "-c", MEASURE, "geardiag", *(each.format(version) for each in arguments)]
            done = self.project(version, place.format(version)).run(*command)
            ended, *measured = map(float, done.stdout.split())
            assert ended == status, done.stderr[-2000:]
            runs[version].append(measured)
        release, today = (np.median(each, axis=0) for each in runs.values())
        cells = [f"{seconds:.1f} s, {gigabytes:.2f} GB" for seconds, gigabytes in (release, today)]
        return work, *cells, f"{release[0] / today[0]:.1f}×"


def recording(samples: int, seed: int = 0) -> pd.DataFrame:
    noise = np.random.default_rng(seed).normal(100, 30, (len(CHANNELS), samples)).round(3)
    signals = {channel.label: values for channel, values in zip(CHANNELS, noise, strict=True)}
    return pd.DataFrame({"time [s]": np.arange(samples) / 100, **signals})


def release_model(versions: Versions) -> str:
    """The folder of a network that the release trained briefly, which both versions can read."""
    if not (versions.folder / "model").exists():
        versions.project("release").run("geardiag", "init", "trained")
        project = versions.project("release", "trained")
        project.set(ONE_NETWORK | {"search.epochs": 1, "simulate.further_cycles": 120, "simulate.unseen_cycles": 2})
        project.run("dvc", "repro", "register")
        project.run("geardiag", "export", "../model", "--version", 1)
    return "model"


def file_rows(versions: Versions) -> Iterator[Row]:
    model = release_model(versions)
    (many := versions.folder / "many").mkdir(exist_ok=True)
    versions.project("today").run("geardiag", "simulate", "--regime", "field", "-o", "cycle.csv")
    for number in range(FILES):
        shutil.copyfile(versions.folder / "cycle.csv", many / f"{number}.csv")
    yield versions.compare(f"`diagnose`, {FILES:,} files", "diagnose", "many", "--model", model, "--json", repeats=3)


def table_rows(versions: Versions) -> Iterator[Row]:
    with (versions.folder / "long.csv").open("w") as file:
        for number in takewhile(lambda _: file.tell() < TABLE_BYTES, count()):
            cycle = recording(SAMPLES, number).assign(cycle=number, condition=["healthy", "leak"][number % 2])
            cycle.to_csv(file, header=not number, index=False)
    for version in versions.variables:
        shutil.rmtree(versions.folder / f"{version}-rig", ignore_errors=True)
    yield versions.compare("`init`, a long table of 200 MB", "init", "{}-rig", "--recordings", "long.csv")
    yield versions.compare("Its stage `ingest`", "stage", "ingest", place="{}-rig", repeats=3)


def limit_rows(versions: Versions) -> Iterator[Row]:
    with (versions.folder / "huge.csv").open("w") as file:
        file.write("cycle,condition,a,b,c,d,e,f\n")
        file.writelines(["1,ok,1,2,3,4,5,6\n" * 1_000_000] * 13)
    yield versions.compare("Refusing 104 million cells", "init", "huge", "--recordings", "huge.csv", status=2)


def log_rows(versions: Versions) -> Iterator[Row]:
    log, path = recording(360_000), versions.folder / "log.csv"
    stamps = pd.Timestamp("2026-03-01") + pd.to_timedelta(10 * log.index, "ms")
    dated = log.drop(columns="time [s]").assign(time=stamps.strftime("%d.%m.%Y %H:%M:%S.%f"))
    for clock, frame in {"seconds": log, "day-first timestamps": dated}.items():
        frame.to_csv(path, index=False)
        started = time.perf_counter()
        (read,) = CycleReader(CHANNELS, 100).read([path])
        assert read.signals.shape[1] == len(log)
        yield f"Reading an hour at 100 Hz, timed in {clock}", "", f"{time.perf_counter() - started:.1f} s", ""


PARTS = {"files": file_rows, "table": table_rows, "limits": limit_rows, "logs": log_rows}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--keep", type=Path, help="where to make the files, instead of a temporary folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        versions = Versions((arguments.keep or Path(scratch)).resolve())
        print(f"| Work | {RELEASE} | Today | As quick |\n| --- | --- | --- | --- |")
        for name in arguments.parts or PARTS:
            for row in PARTS[name](versions):
                print("| " + " | ".join(row) + " |", flush=True)
