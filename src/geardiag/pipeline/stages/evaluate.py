"""Calibrate, score and package every trained model, and choose the best."""

import shutil

from geardiag.models.candidate import candidates_of
from geardiag.pipeline.comparison import compare
from geardiag.settings.layout import PACKAGES, SCORES
from geardiag.settings.params import Params


def run(params: Params) -> None:
    shutil.rmtree(PACKAGES, ignore_errors=True)
    compare(params, candidates_of(params.model_names, params.train.seeds), PACKAGES).save(SCORES)
