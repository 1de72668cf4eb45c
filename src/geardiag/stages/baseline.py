"""Fit one of the baselines."""

import time
from dataclasses import replace
from functools import partial

from geardiag.inference.manifest import GRAPH
from geardiag.settings.params import Params
from geardiag.settings.sections import Baseline
from geardiag.stages.workbench import train_each_seed
from geardiag.tracking.runs import Run
from geardiag.training.baselines import fit_baseline
from geardiag.training.candidate import Candidate
from geardiag.training.data import TrainingData


def run(params: Params, name: str) -> None:
    recipe = params.baselines[name]
    train_each_seed(params, name, recipe, partial(_fit, recipe))


def _fit(recipe: Baseline, planned: Candidate, data: TrainingData, run: Run) -> Candidate:
    started = time.perf_counter()
    (planned.folder / GRAPH).write_bytes(fit_baseline(recipe, data, planned.parameters["seed"]))
    return replace(planned, seconds=time.perf_counter() - started)
