"""The one form that simulated and recorded cycles share, and its Parquet file."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from geardiag.errors import InputError
from geardiag.files import digest
from geardiag.inference.task import Channel, Target

FORMAT_VERSION = 2
ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class CycleTable:
    """Cycles in recorded order.

    `rows` has the columns `id`, `hash`, `samples`, one for each target, and optionally `group`, `split`
    and any others. `signals` is float32 (cycles, channels, samples); a cycle shorter than the longest
    holds its last value past its own `samples`.
    """

    rows: pd.DataFrame
    signals: np.ndarray
    channels: tuple[Channel, ...]
    targets: tuple[Target, ...]
    rate: float | None  # Hz, or None where time is a sample index
    regime: str | None = None  # None for recordings

    @classmethod
    def from_cycles(
        cls,
        rows: pd.DataFrame,
        cycles: Sequence[np.ndarray] | np.ndarray,
        channels: Sequence[Channel],
        targets: Sequence[Target],
        rate: float | None,
        regime: str | None = None,
    ) -> Self:
        """Build a table from (channels, samples) arrays, adding the columns `hash` and `samples`."""
        samples = [cycle.shape[1] for cycle in cycles]
        if isinstance(cycles, np.ndarray):
            signals = cycles.astype(np.float32, copy=False)
        else:
            signals = np.empty((len(cycles), len(channels), max(samples)), np.float32)
            for slot, cycle in zip(signals, cycles, strict=True):
                _hold_last_value(slot, cycle)
        rows = rows.reset_index(drop=True).assign(hash=[content_hash(c) for c in cycles], samples=samples)
        return cls(rows, signals, tuple(channels), tuple(targets), rate, regime)

    def __len__(self) -> int:
        return len(self.rows)

    def cycle(self, index: int) -> np.ndarray:
        """One cycle at its own length."""
        return self.signals[index, :, : self.rows["samples"].iat[index]]

    def cycles(self) -> list[np.ndarray]:
        return [signals[:, :samples] for signals, samples in zip(self.signals, self.rows["samples"], strict=True)]

    def take(self, positions: np.ndarray) -> Self:
        rows = self.rows.iloc[positions].reset_index(drop=True)
        return replace(self, rows=rows, signals=self.signals[positions])

    @property
    def identifiers(self) -> pd.DataFrame:
        """The hashes by which each cycle is known again. A recording's name outlasts a change of channels."""
        if self.regime:
            return self.rows[["hash"]]
        return self.rows[["hash"]].assign(name=[_short_hash(name.encode()) for name in self.rows["id"]])

    @property
    def digest(self) -> str:
        """A short hash of the signals, the labels, and what each means."""
        cycles = self.rows[["hash", *(target.name for target in self.targets)]].to_dict("list")
        return digest(cycles, self.description)

    @property
    def description(self) -> dict[str, object]:
        """What its file holds besides the cycles."""
        return {
            "format": FORMAT_VERSION,
            "channels": [asdict(channel) for channel in self.channels],
            "targets": [asdict(target) for target in self.targets],
            "rate": self.rate,
            "regime": self.regime,
        }


def content_hash(cycle: np.ndarray) -> str:
    return _short_hash(np.ascontiguousarray(cycle, dtype="<f4").data)


def write_table(table: CycleTable, path: Path) -> None:
    plain = pa.Table.from_pandas(table.rows, preserve_index=False)
    arrays = [pa.field(channel.name, pa.list_(pa.float32())) for channel in table.channels]
    schema = pa.schema([*plain.schema, *arrays], metadata={"geardiag": json.dumps(table.description)})
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, len(table), ROWS_AT_ONCE):
            cycles = [table.cycle(i) for i in range(start, min(start + ROWS_AT_ONCE, len(table)))]
            columns = [pa.array([cycle[c] for cycle in cycles]) for c in range(len(arrays))]
            writer.write_table(pa.table([*plain.slice(start, ROWS_AT_ONCE).columns, *columns], schema=schema))


def read_table(path: Path, channels: Sequence[str] | None = None) -> CycleTable:
    """Read the named channels, by default all of them."""
    file = pq.ParquetFile(path)
    description = json.loads(file.schema_arrow.metadata[b"geardiag"])
    if description["format"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer geardiag (format {description['format']}).")
    stored = {fields["name"]: Channel(**fields) for fields in description["channels"]}
    names = list(stored if channels is None else channels)
    if missing := [name for name in names if name not in stored]:
        raise InputError(f"{path} has no channel {', '.join(missing)}. It has {', '.join(stored)}.")

    rows = file.read([name for name in file.schema_arrow.names if name not in stored]).to_pandas()
    signals = _read_signals(file, names, rows["samples"].max()) if names else np.empty((len(rows), 0, 0), np.float32)
    targets = tuple(Target.from_json(fields) for fields in description["targets"])
    chosen = tuple(stored[name] for name in names)
    return CycleTable(rows, signals, chosen, targets, description["rate"], description["regime"])


def _read_signals(file: pq.ParquetFile, channels: list[str], longest: int) -> np.ndarray:
    signals = np.empty((file.metadata.num_rows, len(channels), longest), np.float32)
    slots = iter(signals)
    for group in range(file.num_row_groups):
        for cycle in zip(*file.read_row_group(group, channels).columns, strict=True):
            _hold_last_value(next(slots), np.stack([array.values.to_numpy() for array in cycle]))
    return signals


def _short_hash(content: bytes | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _hold_last_value(slot: np.ndarray, cycle: np.ndarray) -> None:
    slot[:, : cycle.shape[1]] = cycle
    slot[:, cycle.shape[1] :] = cycle[:, -1:]
