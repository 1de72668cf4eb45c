"""When two names are the same, and the order in which people count them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping


def key(name: str) -> str:
    """The same for `System Pressure`, `system-pressure` and `SYSTEM_PRESSURE`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def label_key(label: str) -> str:
    """One form for `Pump leak.` and `pump_leak`, but not for `-1` and `1`."""
    label = unicodedata.normalize("NFKC", label).casefold().strip().removesuffix(".")
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)", " ", label)


def renamed(name: str, rename: Mapping[str, str]) -> str:
    return next((new for old, new in rename.items() if key(old) == key(name)), name)


def natural_order(text: object) -> list[str | int]:
    """A sort key that puts `run 2` before `run 10`."""
    parts = re.split(r"([0-9]+)", str(text).casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def listed(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
