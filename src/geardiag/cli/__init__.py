"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import signal
import sys

import typer

from geardiag.cli import circuit, diagnose, inspect, pipeline, registry, simulate, start, trend, ui
from geardiag.cli.failures import explain_failure

app = typer.Typer(
    help="Diagnose faults in a landing gear's hydraulics. Train with `dvc repro`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    start.init,
    circuit.circuit,
    inspect.inspect,
    simulate.simulate,
    diagnose.diagnose,
    trend.trend,
    registry.models,
    registry.promote,
    registry.rollback,
    registry.export,
    ui.ui,
    pipeline.worker,
):
    app.command()(command)
app.command(hidden=True)(pipeline.stage)


def main() -> None:
    # Sweeping the millions of objects that torch and MLflow import takes a third of a command's start and end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # For users' names in any locale
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that runs are closed
    try:
        app()
    except Exception as error:
        if (failure := explain_failure(error)) is None:
            raise
        print(f"Error: {failure}", file=sys.stderr)
        sys.exit(failure.exit_status)
