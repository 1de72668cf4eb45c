"""Checked access to a plant file, so that every complaint names the file and the key."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from geardiag.errors import InputError
from geardiag.plant.quantities import Quantity


@dataclass(frozen=True)
class TomlTable:
    file: Path
    entries: dict[str, Any]
    prefix: str = ""

    @classmethod
    def read(cls, file: Path) -> "TomlTable":
        try:
            return cls(file, tomllib.loads(file.read_text(encoding="utf-8-sig")))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{file} is not valid TOML in UTF-8: {error}") from error

    def error(self, key: str, complaint: str) -> InputError:
        return InputError(f"{self.file}: {self.prefix}{key} {complaint}")

    def expect(self, required: Collection[str], optional: Collection[str] = ()) -> "TomlTable":
        known = [*required, *optional]
        for key in self.entries:
            if key not in known:
                guesses = get_close_matches(key, known, n=1)
                hint = f"Did you mean {guesses[0]}?" if guesses else f"The keys are {', '.join(known)}."
                raise self.error(key, f"is unknown. {hint}")
        for key in required:
            if key not in self.entries:
                raise self.error(key, "is missing")
        return self

    def table(self, key: str, required: Collection[str], optional: Collection[str] = ()) -> "TomlTable":
        if not isinstance(self.entries[key], dict):
            raise self.error(key, f"must be a table with {', '.join(required)}, not {self.entries[key]!r}")
        return TomlTable(self.file, self.entries[key], f"{self.prefix}{key}.").expect(required, optional)

    def choice(self, key: str, *options: str) -> str:
        if self.entries[key] not in options:
            raise self.error(key, f"must be {' or '.join(map(repr, options))}, not {self.entries[key]!r}")
        return self.entries[key]

    def number(self, key: str, quantity: Quantity) -> float:
        return self._checked(key, self.entries[key], quantity)

    def interval(self, key: str, quantity: Quantity) -> tuple[float, float]:
        ends = self.entries[key]
        if isinstance(ends, list) and len(ends) == 2:
            low, high = (self._checked(key, end, quantity) for end in ends)
            if low <= high:
                return low, high
        raise self.error(key, f"must be [low, high], not {ends!r}")

    def _checked(self, key: str, value: Any, quantity: Quantity) -> float:
        if type(value) not in (int, float) or not quantity.allows(value):
            raise self.error(key, f"must be a number {quantity.rule}, not {value!r}")
        return float(value)
