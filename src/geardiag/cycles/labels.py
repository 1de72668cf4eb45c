"""Labels as people type them, made into targets, groups and splits."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from geardiag.errors import InputError
from geardiag.inference.task import Channel, Target
from geardiag.readers.column import Column, find_column
from geardiag.readers.names import key, label_key, listed, natural_order
from geardiag.readers.sheets import Findings
from geardiag.settings.recordings import Number, Recordings
from geardiag.units import convert, spell

RESERVED = ("id", "hash", "samples", "group", "split")
HEALTHY_NAMES = {"normal", "healthy", "ok", "good", "baseline"}
SPLITS = {
    "": "", "train": "train", "training": "train", "test": "test", "testing": "test",
    "validation": "validation", "validate": "validation", "valid": "validation", "val": "validation",
    "dev": "validation",
}  # fmt: skip


@dataclass(frozen=True)
class Labels:
    rows: pd.DataFrame  # One for each row of the sheet
    targets: list[Target]
    others: dict[str, list[str]]

    def for_cycles(
        self, positions: Sequence[int], ids: Sequence[str], channels: Sequence[Channel], findings: Findings
    ) -> pd.DataFrame:
        """The table's rows. A sheet column whose name is taken is kept as `sheet_NAME`."""
        taken = {key(name) for name in [*RESERVED, *self.rows, *(channel.name for channel in channels)]}
        others = {f"sheet_{name}" if key(name) in taken else name: v for name, v in self.others.items()}
        if "group" in map(key, self.others) and "group" not in self.rows:
            findings.notes.append("The column `group` is not used. Set recordings.group to split by it.")
        rows = pd.concat([self.rows, pd.DataFrame(others, index=self.rows.index)], axis=1)
        rows = rows.iloc[list(positions)].reset_index(drop=True)
        rows.insert(0, "id", list(ids))
        return rows


def label_columns(sheet: Sequence[Column], settings: Recordings) -> dict[str, Column]:
    """The sheet's columns for the targets, `group` and `split`, by their names in the table."""
    wanted = {name: name for name in settings.targets} | ({"group": settings.group} if settings.group else {})
    found = {role: find_column(sheet, name) for role, name in (wanted | {"split": "split"}).items()}
    if missing := [name for role, name in wanted.items() if found[role] is None]:
        present = listed(column.header[:40] for column in sheet)
        raise InputError(f"it has no column {listed(missing)}. Its columns are {present}.")
    return {role: column for role, column in found.items() if column is not None}


def read_labels(sheet: Sequence[Column], settings: Recordings, findings: Findings) -> Labels:
    columns, path = label_columns(sheet, settings), settings.labels
    rows: dict[str, Sequence[object] | np.ndarray] = {}
    targets = []
    for role, column in columns.items():
        if role == "split":
            rows[role] = _splits(column, path, findings)
        elif role in settings.numbers:
            rows[role] = column.numbers
            with findings.about(path):
                rows[role], target = _number_target(role, column, settings.numbers[role])
                targets.append(target)
        else:
            rows[role] = names = _names(column, path, findings)
            if role != "group":
                with findings.about(path):
                    targets.append(_class_target(role, names, settings.healthy.get(role)))
    used = [column for role, column in columns.items() if role != "group" or key(column.name) == "group"]
    count = len((used or sheet)[0])
    others = {c.name: c.labels() for c in sheet if c not in used and len(c) == count}
    return Labels(pd.DataFrame(rows, index=range(count)), targets, others)


def _names(column: Column, path: Path, findings: Findings) -> list[str]:
    """A label spelled in several ways takes its most frequent spelling."""
    labels = column.labels()
    for row, label in zip(column.rows, labels, strict=True):
        if not label:
            findings.refuse(path, f"row {row}: {column.name} is missing.")
    spellings: dict[str, str] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(label_key(label), unicodedata.normalize("NFC", label))
    return [spellings[label_key(label)] for label in labels]


def _splits(column: Column, path: Path, findings: Findings) -> list[str]:
    labels = column.labels()
    for row, label in zip(column.rows, labels, strict=True):
        if label_key(label) not in SPLITS:
            findings.refuse(path, f"row {row}: split is {label!r}, not train, validation, test or empty.")
    return [SPLITS.get(label_key(label), "") for label in labels]


def _class_target(name: str, labels: Sequence[str], healthy: str | None) -> Target:
    classes = sorted(set(labels) - {""}, key=natural_order)
    if classes and all(label.removeprefix("-").replace(".", "", 1).isdecimal() for label in classes):
        classes.sort(key=float)
    if len(classes) < 2:
        raise InputError(f"{name} needs two classes or more, but has {listed(classes) or 'none'}.")
    wanted = HEALTHY_NAMES if healthy is None else {label_key(healthy), healthy.removesuffix(".0")}
    matches = [label for label in classes if label_key(label) in wanted]
    if healthy is not None and not matches:
        raise InputError(f"recordings.healthy names {healthy}, but {name} has the classes {listed(classes)}.")
    return Target(name, tuple(classes), healthy_class=matches[0] if matches else None)


def _number_target(name: str, column: Column, number: Number) -> tuple[np.ndarray, Target]:
    values = convert(column.require_numbers(), column.unit, spell(number.unit or ""), name)
    low, high = float(values.min()), float(values.max())
    if low == high:
        raise InputError(f"{name} is {low:g} in every row, so there is nothing to learn.")
    best, worst = (low, high) if number.worse == "higher" else (high, low)
    return values, Target(name, unit=number.unit or column.unit, best=best, worst=worst, limit=number.limit)
