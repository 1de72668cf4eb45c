"""Progress that reads well both on a terminal and in the log of a queued experiment."""

import sys
import time

LOG_EVERY_SECONDS = 10


class Progress:
    def __init__(self, label: str, total: int) -> None:
        self._label, self._total, self._done = label, total, 0
        self._started = self._shown = time.monotonic()

    def advance(self, steps: int = 1) -> None:
        self.show(self._done + steps, self._total)

    def show(self, done: int, total: int, detail: str = "") -> None:
        self._done, now, on_terminal = done, time.monotonic(), sys.stdout.isatty()
        if done < total and now - self._shown < (0.1 if on_terminal else LOG_EVERY_SECONDS):
            return
        self._shown = now
        line = f"{self._label}: {done:,}/{total:,}  {now - self._started:.0f} s  {detail}".rstrip()
        if on_terminal:
            print(f"\r\x1b[K{line}", end="\n" if done == total else "", flush=True)
        else:
            print(line, flush=True)


def say(message: str) -> None:
    """A line that replaces any unfinished progress."""
    print(f"\r\x1b[K{message}" if sys.stdout.isatty() else message, flush=True)
