"""Assign each cycle to training, validation or test."""

from geardiag.cycles.folds import leave_out_folds
from geardiag.cycles.splits import NAMES, Splits, split_cycles
from geardiag.cycles.table import read_table
from geardiag.models.data import TrainingData
from geardiag.progress import say
from geardiag.search.space import check_recipes
from geardiag.settings.layout import CYCLES, SPLITS
from geardiag.settings.params import Params
from geardiag.settings.sorts import SIMULATED


def run(params: Params) -> None:
    table, earlier = read_table(CYCLES, channels=[]), Splits.load(SPLITS) if SPLITS.exists() else None
    group = params.recordings.group if params.recordings else None
    splits = split_cycles(table, params.split, params.sort, earlier, group)
    if params.sort is not SIMULATED:  # Only now is it known what the settings must fit.
        check_recipes(params, TrainingData.from_splits(table, splits, params.augment, params.sort).window.length)
        if params.evaluate.leave_out:
            leave_out_folds(table, params.evaluate.leave_out)
    splits.save(SPLITS)
    counts = ", ".join(f"{len(splits.positions(table, name)):,} {name}" for name in NAMES)
    say("\n".join([f"Split {splits.method}: {counts}.", *splits.caveats]))
    if splits.frozen:
        say(f"They are a model's own, and take no new cycle. Delete {SPLITS} to go on.")
    elif left_out := (~table.rows["hash"].isin(splits.by_hash)).sum():
        say(f"{left_out:,} cycles are in no split, because they share samples with a validation or test cycle.")
