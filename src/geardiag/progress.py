"""What commands show: a progress bar on a terminal, an occasional line in a log, and tables."""

import atexit
import sys
import time
from collections.abc import Iterable, Sequence
from functools import cached_property

import rich.progress
from rich.console import Console
from rich.table import Table

LOG_EVERY_SECONDS = 10
UNWRAPPED = 10_000  # Columns


class Progress:
    def __init__(self, label: str, total: int = 0) -> None:
        self._label, self._total, self._done = label, total, 0
        self._started = self._logged = time.monotonic()

    def advance(self, steps: int = 1) -> None:
        self.show(self._done + steps, self._total)

    def show(self, done: int, total: int, detail: str = "") -> None:
        self._done, now = done, time.monotonic()
        if sys.stdout.isatty():
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, detail=detail)
            if done == total:
                self._bar.stop()
        elif done == total or now - self._logged > LOG_EVERY_SECONDS:
            self._logged = now
            say(f"{self._label}: {done:,}/{total:,}  {now - self._started:.0f} s  {detail}".rstrip())

    @cached_property
    def _bar(self) -> rich.progress.Progress:
        """Started at first use, because DDP sends a Progress to another process."""
        bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(20),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeRemainingColumn(elapsed_when_finished=True),
            rich.progress.TextColumn("{task.fields[detail]}", markup=False),
            refresh_per_second=4,
        )
        bar.add_task(self._label, total=self._total or None, detail="")
        bar.start()
        atexit.register(bar.stop)  # It hides the cursor.
        return bar


def say(message: str) -> None:
    print(message, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else UNWRAPPED).print(table)
