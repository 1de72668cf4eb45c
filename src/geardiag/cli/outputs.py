"""The files that `diagnose` and `trend` write, and the check that none of them is a user's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geardiag.errors import InputError

if TYPE_CHECKING:
    from geardiag.api.diagnosis import Diagnoser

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


@dataclass(frozen=True)
class Outputs:
    table: Path | None
    page: Path | None

    def __post_init__(self) -> None:
        if self.page and self.page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report needs a file ending in .html, not {self.page}.")
        if self.table and self.table.suffix.lower() not in (".csv", ".xlsx"):
            raise InputError(f"--output needs a file ending in .csv or .xlsx, not {self.table}.")

    def spare_inputs(self, inputs: Sequence[Path], diagnoser: "Diagnoser") -> None:
        """Refuse a table that would replace an input, or a recording as `--output *.csv` would."""
        from geardiag.fleet.outcomes import Activity
        from geardiag.readers.batch import Diagnosis

        if not (self.table and self.table.is_file()):
            return
        first = next(diagnoser.outcomes([self.table]), None)
        place = first.read if isinstance(first, Diagnosis) else first if isinstance(first, Activity) else None
        is_recording = place is not None and place.file == str(self.table)  # An earlier table only lists recordings.
        if is_recording or any(path.exists() and path.samefile(self.table) for path in inputs):
            raise InputError(f"--output would overwrite {self.table}, which is a recording or an input. Name another.")
