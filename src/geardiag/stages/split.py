"""Assign each cycle to training, validation or test."""

from geardiag.cycles.folds import leave_out_folds
from geardiag.cycles.splits import NAMES, Splits, split_cycles
from geardiag.cycles.table import read_table
from geardiag.settings.layout import CYCLES, SPLITS
from geardiag.settings.params import Params
from geardiag.stages.check import check_shapes
from geardiag.stages.progress import say


def run(params: Params) -> None:
    table = read_table(CYCLES, channels=[])
    splits = split_cycles(table, params.split, Splits.load(SPLITS) if SPLITS.exists() else None)
    if params.recordings:  # Only now is it known what the settings must fit.
        check_shapes(params, int(table.rows["samples"].iloc[splits.positions(table, "train")].max()))
        if params.evaluate.leave_out:
            leave_out_folds(table, params.evaluate.leave_out)
    splits.save(SPLITS)
    counts = ", ".join(f"{len(splits.positions(table, name)):,} {name}" for name in NAMES)
    say("\n".join([f"Split {splits.method}: {counts}.", *splits.caveats]))
