"""Public recordings as arrays, each with the cycles that it is tested on.

The data's folder holds `sets/NAME.npz`, and at any depth ZeMA's `profile.txt` and the actuators' `Act_1`.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.cycles.splits import split_cycles
from geardiag.cycles.table import CycleTable
from geardiag.inference.task import Channel, Target
from geardiag.settings.sections import Split
from geardiag.settings.sorts import LABELLED

ARRAYS = ("screw_wear", "pneumatic_seals", "skab", "acsf1", "itsc", "robot_arm")
NAMES = (*ARRAYS, "zema", "actuators")
ZEMA_HEALTHY = {"cooler": "100", "valve": "100", "pump": "0", "accumulator": "130"}
ZEMA_RATES = {"PS": 100, "EPS": 100, "FS": 10}  # Hz, in the original
HEALTHY_CLASS = {"screw_wear": "use01", "skab": "normal", "zema": None, "actuators": "Healthy"}
DEFAULT_SPLIT = Split(validation=0.1, test=0.1, seed=0)


@dataclass(frozen=True)
class PublicSet:
    signals: np.ndarray  # (cycles, channels, samples)
    labels: pd.DataFrame  # A column of classes for each target
    groups: np.ndarray
    test: np.ndarray  # By cycle
    files: list[Path] | None = None  # Where each cycle is a logger's own file

    @property
    def sheet(self) -> pd.DataFrame:
        return self.labels.assign(group=self.groups, split=np.where(self.test, "test", "train"))

    def as_table(self) -> CycleTable:
        targets = [Target(name, tuple(sorted(set(self.labels[name])))) for name in self.labels]
        channels = [Channel(f"channel{number + 1}") for number in range(self.signals.shape[1])]
        return CycleTable.from_cycles(self.sheet, self.signals, channels, targets, rate=None)

    def write(self, folder: Path) -> Path:
        """Write the label sheet, and return its path. Cycles that have no files become a matrix for each channel."""
        folder.mkdir(parents=True)
        for number, channel in enumerate([] if self.files else self.signals.transpose(1, 0, 2), start=1):
            np.savetxt(folder / f"channel{number}.txt", channel, "%.9g", "\t")
        sheet = self.sheet.assign(file=self.files) if self.files else self.sheet
        sheet.to_csv(folder / "labels.csv", index=False)
        return folder / "labels.csv"


@dataclass(frozen=True)
class HealthyTask:
    """Healthy cycles to learn from, and others to tell apart."""

    train: np.ndarray
    groups: np.ndarray | None
    healthy: np.ndarray
    faulty: dict[str, np.ndarray]  # By what is wrong


def healthy_task(name: str, folder: Path) -> HealthyTask:
    data = load(name, folder)
    if name == "zema":  # Only 21 cycles have every part at its best. The earlier 11 are learned.
        worn = data.labels != pd.Series(ZEMA_HEALTHY)
        healthy, alone = data.signals[~worn.any(axis=1)], worn.sum(axis=1) == 1
        return HealthyTask(healthy[:11], None, healthy[11:], {part: data.signals[alone & worn[part]] for part in worn})
    is_healthy = (data.labels["condition"] == HEALTHY_CLASS[name]).to_numpy()
    train, healthy, faulty = is_healthy & ~data.test, is_healthy & data.test, ~is_healthy & data.test
    return HealthyTask(data.signals[train], data.groups[train], data.signals[healthy], {"": data.signals[faulty]})


def write_wide_zema(data: Path, folder: Path) -> None:
    """Write ZeMA's matrices at their original widths, interpolated from one sample a second and with noise added."""
    zema, rng = _zema(source := _find(data, "profile.txt").parent), np.random.default_rng(0)
    folder.mkdir(parents=True)
    zema.sheet.to_csv(folder / "labels.csv", index=False)
    for file, matrix in zip(_zema_files(source), zema.signals.transpose(1, 0, 2), strict=True):
        if rate := ZEMA_RATES.get(file.stem.rstrip("0123456789")):
            wide = np.array([np.interp(np.arange(60 * rate) / rate, np.arange(60), row) for row in matrix])
            matrix = wide + 0.01 * matrix.std() * rng.standard_normal(wide.shape)
        np.savetxt(folder / file.name, matrix, "%.5g", "\t")


def load(name: str, folder: Path) -> PublicSet:
    if name == "zema":
        return _zema(_find(folder, "profile.txt").parent)
    if name == "actuators":
        return _actuators(_find(folder, "Act_1").parent)
    with np.load(_find(folder, f"{name}.npz")) as arrays:
        return PublicSet(arrays["X"], pd.DataFrame({"condition": arrays["y"]}), arrays["group"], arrays["test"])


def _find(folder: Path, name: str) -> Path:
    if found := sorted(folder.rglob(name)):
        return found[0]
    raise SystemExit(f"{folder} holds no {name}. Unpack the data there first.")


def _zema(folder: Path) -> PublicSet:
    """A group is a run: a stretch of cycles with the same four labels."""
    labels = pd.read_csv(
        folder / "profile.txt", sep="\t", header=None, usecols=range(4), names=[*ZEMA_HEALTHY], dtype=str
    )
    signals = np.stack([np.loadtxt(file, np.float32) for file in _zema_files(folder)], axis=1)
    return _split_as_a_project_would(signals, labels, (labels != labels.shift()).any(axis=1).cumsum().to_numpy())


def _zema_files(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*.txt")) if file.stem.isupper()]


def _actuators(folder: Path) -> PublicSet:
    """In the order of the stroke counter in each file's name. A group is an actuator."""
    files = sorted(folder.glob("Act_*/*.txt"), key=lambda file: int(file.name.split("_")[3]))
    units = [re.fullmatch(r"(\S+)(?: \((.+)\))?", file.parent.name).groups("Healthy") for file in files]
    sheet = pd.DataFrame(units, columns=["unit", "condition"])
    # The first column counts samples, and the last three are the logger's own output.
    signals = np.stack([pd.read_csv(file, sep="\t").iloc[:, 1:-3].to_numpy(np.float32).T for file in files])
    data = _split_as_a_project_would(signals, sheet[["condition"]], sheet["unit"].to_numpy(str))
    return replace(data, files=[file.resolve() for file in files])


def _split_as_a_project_would(signals: np.ndarray, labels: pd.DataFrame, groups: np.ndarray) -> PublicSet:
    unsplit = PublicSet(signals, labels, groups, test=np.zeros(len(signals), bool))
    table = unsplit.as_table()
    table = replace(table, rows=table.rows.drop(columns="split"))
    test = split_cycles(table, DEFAULT_SPLIT, LABELLED).positions(table, "test")
    return replace(unsplit, test=np.isin(np.arange(len(table)), test))
