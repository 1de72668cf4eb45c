"""Each file format as named columns with their units and steps, through its usual library."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from geardiag.errors import InputError
from geardiag.readers import limits
from geardiag.readers.column import TEXT, Column, Table
from geardiag.readers.matlab import read_matlab, unpack_matrix
from geardiag.readers.names import TIME_WORD, key, listed, look_up, natural_order
from geardiag.readers.text import parse_text, read_text
from geardiag.readers.workbooks import read_workbook
from geardiag.settings.recordings import Reading
from geardiag.units import SECONDS, spell

if TYPE_CHECKING:
    import pandas as pd

TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".lvm"}
WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def read_table(path: Path, reading: Reading, expected: Collection[str] = ()) -> Table:
    """A file's columns, with the settings applied. A row that has `expected` names is taken for a text's header."""
    return _with_settings(unpack_matrix(read_file(path, reading, expected)), reading)


def frame_table(frame: "pd.DataFrame", reading: Reading) -> Table:
    """The same for a DataFrame."""
    if frame.empty:
        raise InputError("it holds no data.")
    return _with_settings(_from_frame(frame), reading)


def read_file(path: Path, reading: Reading, expected: Collection[str] = ()) -> Table:
    """The columns as the format gives them."""
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise InputError("it is not a file." if path.exists() else "there is no such file.")
        limits.check_size(path.stat().st_size, limits.MAX_FILE_BYTES, "bytes")
        if not path.stat().st_size:
            raise InputError("the file holds no data.")
        if suffix in READERS:
            table = READERS[suffix](path)
        else:
            table = (read_workbook if suffix in WORKBOOK_SUFFIXES else read_text)(path, reading, expected)
    except InputError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(f"it cannot be read as {path.suffix or 'text'} ({error}).") from error
    if not (table.problem or any(map(len, table.columns))):
        raise InputError("the file holds no data.")
    return table


def is_data_file(path: Path) -> bool:
    return path.suffix.lower() in {*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *READERS}


def files_under(folder: Path) -> list[Path]:
    """The files in natural order, but for hidden ones, Excel's locks, and a project with its copies."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = [name for name in folders if not (is_hidden(name) or Path(parent, name, "dvc.yaml").exists())]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(found, key=natural_order)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) or name in {"Thumbs.db", "desktop.ini"}


def _with_settings(table: Table, reading: Reading) -> Table:
    """Choose among groups, and apply the settings' names and units."""
    if table.problem:
        raise InputError(table.problem)
    columns, left_out = _choose_groups(table.columns, reading.table)
    stems = Counter(key(header.split("(")[0]) for header in {column.header for column in columns})
    named, notes = [], list(table.notes)
    if reading.file_rate or reading.clock == "none":
        step, longest = reading.file_rate and 1 / reading.file_rate, max(map(len, columns))
        columns = [replace(column, step=step if len(column) == longest else None, offset=0) for column in columns]
        notes += [f"Taken to be at {reading.file_rate:g} Hz, as the setting `file_rate` says"] if step else []
    for column in columns:
        if column.header.endswith(")") and stems[key(column.header.split("(")[0])] > 1:
            column = replace(column, name=column.header, unit=None)  # The brackets tell `p (A)` from `p (B)`.
        name = look_up(reading.rename, column.header, column.name) or column.name
        unit = spell(look_up(reading.units, name, column.header, column.name) or column.unit or "")
        if column.unit not in (None, unit):
            notes.append(f"{name} states {column.unit}, but the setting `units` makes it {unit or 'unitless'}")
        named.append(column if (name, unit) == (column.name, column.unit) else replace(column, name=name, unit=unit))
    return replace(table, columns=named, left_out=table.left_out | left_out, notes=notes)


def _choose_groups(columns: list[Column], wanted: str | None) -> tuple[list[Column], dict[str, str]]:
    """The wanted group, or else all but for slower copies of a channel. Names that still repeat gain their group's."""
    groups = dict.fromkeys(column.group for column in columns if column.group)
    if wanted and len(groups) > 1:
        if key(wanted) not in map(key, groups):
            raise InputError(f"it has no group {wanted}, but {listed(groups)}.")
        left_out = {f"group {group}": f"{wanted} is read" for group in groups if key(group) != key(wanted)}
        return [column for column in columns if key(column.group) in ("", key(wanted))], left_out
    longest = {key(column.name): column for column in sorted(columns, key=len)}
    signals = [column for column in columns if groups and not TIME_WORD.search(column.name)]
    copies = [column for column in signals if _is_slower_copy(column, longest[key(column.name)])]
    counts = Counter(key(column.name) for column in signals if column not in copies)
    full = {c: f"{c.group}.{c.name}" for c in signals if c.group and counts[key(c.name)] > 1}
    kept = [replace(c, header=full[c], name=full[c]) if c in full else c for c in columns if c not in copies]
    return kept, {f"{c.group}.{c.name}": f"{longest[key(c.name)].group} has it at a higher rate" for c in copies}


def _is_slower_copy(column: Column, other: Column) -> bool:
    step, other_step = column.step or 0, other.step or np.inf
    return step > 1.5 * other_step and abs(len(column) * step - len(other) * other_step) <= 2 * step


def _from_frame(frame: "pd.DataFrame", units: Mapping[str, str] = {}) -> Table:
    """The columns, and the index too if it has a name or may tell time."""
    if frame.index.dtype.kind in "mMf" or any(frame.index.names):
        unnamed = "index" if frame.index.dtype.kind == "f" else "time"
        frame = frame.reset_index(names=[name or unnamed for name in frame.index.names], allow_duplicates=True)
    is_all_text = not any(dtype.kind in "iuf" for dtype in frame.dtypes)
    if len(frame) and (frame.columns.nlevels > 1 or is_all_text):  # Its units or its header are among the rows.
        return parse_text(frame.to_csv(index=False, sep="\t").encode(), Reading(), ())
    units = {**units, **stated} if isinstance(stated := frame.attrs.get("units"), dict) else units
    columns = [Column.of(str(name), _cells(cells), str(units.get(name, ""))) for name, cells in frame.items()]
    return Table(columns, "the table's own names")


def _cells(series: "pd.Series") -> np.ndarray:
    if series.dtype.kind == "M" and series.dt.tz:
        return series.dt.tz_convert(None).to_numpy()
    if series.dtype.kind in "biufmM":
        return (series.astype(float) if series.hasnans and series.dtype.kind not in "mM" else series).to_numpy()
    codes, texts = series.astype(str).where(series.notna()).factorize()
    return np.array([*map(str.strip, texts), ""], TEXT)[codes]


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(path)
    limits.check_size(file.metadata.num_rows * file.metadata.num_columns, limits.MAX_FILE_VALUES, "cells")
    stated = [(field.name, *item) for field in file.schema_arrow for item in (field.metadata or {}).items()]
    units = {name: value.decode() for name, about, value in stated if about.lower() in (b"unit", b"units")}
    return _from_frame(file.read().to_pandas(split_blocks=True, self_destruct=True), units)


def _read_tdms(path: Path) -> Table:
    from nptdms import TdmsFile

    with TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("the file is cut short: its last segment is incomplete.")
        channels = [channel for group in file.groups() for channel in group.channels()]
        limits.check_size(sum(map(len, channels)), limits.MAX_FILE_VALUES, "values")
        starts = {each: each.properties.get("wf_start_time") for each in channels}
        starts = {each: t for each, t in starts.items() if isinstance(t, np.datetime64) and t > np.datetime64("1971")}
        first, columns = min(starts.values(), default=None), []
        for channel in channels:
            stated = channel.properties
            second = SECONDS.get(spell(str(stated.get("wf_xunit_string", ""))) or "s", 0)
            delay = (starts[channel] - first) / np.timedelta64(1, "s") if channel in starts else 0
            step, offset = (float(stated.get(name, 0)) * second for name in ("wf_increment", "wf_start_offset"))
            unit = str(stated.get("unit_string") or stated.get("NI_UnitDescription", ""))
            timing: dict[str, Any] = {"step": step or None, "offset": offset + delay}
            columns.append(Column.of(channel.name, channel[:], unit, group=channel.group_name, **timing))
    return Table(columns, "the channels' properties", first and first.astype("datetime64[us]").item())


def _read_mdf(path: Path) -> Table:
    try:
        from asammdf import MDF
    except ImportError as error:
        raise InputError("MDF files need asammdf, which geardiag's extra `mdf` installs.") from error
    with path.open("rb") as file:
        if file.read(3) not in (b"MDF", b"UnF"):
            raise InputError("it is not an MDF file.")
    columns = []
    with MDF(path) as mdf:
        count = sum(group.channel_group.cycles_nr * len(group.channels) for group in mdf.groups)
        limits.check_size(count, limits.MAX_FILE_VALUES, "values")
        for n, group in enumerate(list[Any](mdf.groups)):
            name, times = f"{getattr(group.channel_group, 'acq_name', '') or 'group'} {n + 1}", mdf.get_master(n)
            step = np.ptp(times) / (len(times) - 1) if len(times) > 1 else None
            columns.append(Column.of("time", times, "s", group=name))
            wanted = [(None, n, i) for i in range(len(group.channels)) if i != mdf.masters_db.get(n)]
            for signal in mdf.select(wanted, ignore_value2text_conversions=True):
                values, invalid = signal.samples, signal.invalidation_bits
                if values.ndim == 1 and values.dtype.kind in "biuf":
                    values = values if invalid is None else np.where(invalid, np.nan, values)
                    columns.append(Column.of(signal.name, values, signal.unit, group=name, step=step))
        started = mdf.header.start_time
    return Table(columns, "the channels' properties", started.astimezone(UTC).replace(tzinfo=None))


READERS: dict[str, Callable[[Path], Table]] = {
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".mat": read_matlab,
    ".tdms": _read_tdms,
    ".mf4": _read_mdf,
    ".mdf": _read_mdf,
}
