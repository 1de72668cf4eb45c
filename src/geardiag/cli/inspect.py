"""`geardiag inspect`."""

from pathlib import Path
from typing import Annotated

import typer


def inspect(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Show what the reader makes of a file: its columns and their units."""
    from geardiag.progress import print_table
    from geardiag.readers.formats import read_columns

    print_table(["Column", "Unit"], [[column.name, column.unit or ""] for column in read_columns(file, {})])
