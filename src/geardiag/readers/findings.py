"""What ingesting has to tell the user, gathered so that every bad file is listed in one go."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from geardiag.errors import InputError


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def refuse(self, path: Path, message: str, cycle: str | None = None) -> None:
        self.problems.append(f"{path}: cycle {cycle}, {message}" if cycle else f"{path}: {message}")

    @contextmanager
    def about(self, path: Path, cycle: str | None = None) -> Iterator[None]:
        """Put down an InputError as a problem with this file, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.refuse(path, str(error), cycle)

    def raise_problems(self) -> None:
        problems = list(dict.fromkeys(self.problems))
        if len(problems) == 1:
            raise InputError(problems[0])
        if problems:
            raise InputError("\n  ".join([f"The recordings have {len(problems):,} problems:", *problems]))
