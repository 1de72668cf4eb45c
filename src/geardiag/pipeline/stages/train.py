"""Train each seed of one model: an entry of `networks` or `baselines`, or the search's best trial."""

import shutil

from geardiag.models.candidate import Training, candidates_of
from geardiag.models.data import TrainingData
from geardiag.settings.layout import BEST_TRIAL, TRAINED
from geardiag.settings.params import SEARCHED, Params
from geardiag.settings.sections import Network
from geardiag.tracking.runs import Experiment
from geardiag.tracking.trainings import train_once


def run(params: Params, name: str) -> None:
    shutil.rmtree(TRAINED / name, ignore_errors=True)
    if name == SEARCHED and not params.search:
        (TRAINED / name).mkdir(parents=True)  # DVC wants the stage's output.
        return
    recipe = Network.model_validate_json(BEST_TRIAL.read_bytes()) if name == SEARCHED else params.recipes[name]
    data, experiment = TrainingData.load(params, recipe.dataset), Experiment.of_project(params.tracking.experiment)
    for seed, candidate in zip(params.train.seeds, candidates_of([name], params.train.seeds), strict=True):
        train_once(Training.plan(recipe, params.train, data, seed), candidate, experiment)
