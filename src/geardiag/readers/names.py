"""When two names are the same, the names that have a meaning, and the order in which people count."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

FILE_NAMES = ("file", "file_name", "file_path", "path")
CYCLE_NAMES = ("cycle", "cycle_id", "cycle_no", "cycle_number", "cycle_index")
TIME_NAMES = ["time", "elapsedtime", "elapsed", "seconds", "reltime", "tout", "xvalue", "timestamp", "datetime"]
INDEX_NAMES = {"sample", "sampleindex", "sampleno", "samplenumber", "index", "idx", "row", "scan"}
TIME_WORD = re.compile(r"(?i)time|zeit|temps|tiempo|tempo|elapsed|seconds|^t\d*(?![^\W_])|^x_value")
UNNAMED = "column_"


@lru_cache(10_000)
def key(name: str) -> str:
    """The same for `System Pressure`, `system-pressure` and `SYSTEM_PRESSURE`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])\.(?=[a-z])", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> str:
    """One form for `Pump leak.` and `pump_leak`, but not for `-1` and `1`."""
    label = unicodedata.normalize("NFKC", label).casefold().strip().removesuffix(".")
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", " ", label)


def look_up(settings: Mapping[str, str], *names: str) -> str | None:
    """What the settings hold for the first of these names that they have."""
    return next((value for name in names for each, value in settings.items() if key(each) == key(name)), None)


def natural_order(text: object) -> list[str | int]:
    """A sort key that puts `run 2` before `run 10`."""
    parts = re.split(r"([0-9]+)", str(text).casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def listed(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
