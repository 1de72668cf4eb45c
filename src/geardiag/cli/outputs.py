"""The files that commands write, and the rule that none of them replaces a user's own."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.reports.tables import Row

ALARM = 3  # The exit status of --check

ModelOption = Annotated[
    str,
    typer.Option(
        metavar="URI", help="An alias, a version, models:/NAME@ALIAS, models:/NAME/VERSION, or an exported folder."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="One JSON object a line.")]
TableFile = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a table: .csv or .xlsx.")]
PageFile = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page for a maintainer.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file even if it is not an earlier output.")]


def spare_users_file(path: Path | None, is_ours: Callable[[Path], bool], force: bool) -> None:
    """Refuse a path that holds anything but an earlier output."""
    if path is None or not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name another.")
    if not (force or path.stat().st_size == 0 or is_ours(path)):
        raise InputError(
            f"This would overwrite {path}, which is not this command's own earlier output, or has other columns now. "
            "Name another file, or add --force."
        )


@dataclass(frozen=True)
class Outputs:
    """The table and the page of `diagnose` or `trend`. They are checked before any work starts."""

    table: Path | None
    page: Path | None
    inputs: Sequence[Path]
    force: bool

    def __post_init__(self) -> None:
        from geardiag.reports.own_outputs import is_own_page, starts_like_own_table

        if self.page and self.page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report needs a file ending in .html, not {self.page}.")
        if self.table and self.table.suffix.lower() not in (".csv", ".xlsx"):
            raise InputError(f"--output needs a file ending in .csv or .xlsx, not {self.table}.")
        spare_users_file(self.table, lambda path: starts_like_own_table(path) and not self._is_input(path), self.force)
        spare_users_file(self.page, is_own_page, self.force)

    def write_table(self, rows: Sequence["Row"]) -> None:
        """Only now are its columns known, and so whether the earlier table has any of the user's."""
        from geardiag.reports.own_outputs import is_own_table
        from geardiag.reports.tables import columns_of, write_rows

        if self.table and rows:
            spare_users_file(self.table, lambda path: is_own_table(path, columns_of(rows)), self.force)
            write_rows(self.table, rows)
            print(f"Wrote {self.table}.", file=sys.stderr)

    def _is_input(self, file: Path) -> bool:
        return any(path.exists() and path.samefile(file) for path in self.inputs)
