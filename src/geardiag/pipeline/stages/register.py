"""Give each model's MLflow run its scores and its model, and register the best as challenger."""

import json

from geardiag.evaluation.results import Results
from geardiag.files import sha256, write_text
from geardiag.pipeline.publishing import publish
from geardiag.reports.card import model_card
from geardiag.reports.overview import overview_of
from geardiag.settings import layout
from geardiag.settings.params import Params
from geardiag.tracking.fits import run_of_fit
from geardiag.tracking.runs import Experiment
from geardiag.tracking.tags import RECORDED


def run(params: Params) -> None:
    results, experiment = Results.load(layout.SCORES), Experiment.of_project(params.tracking.experiment)
    candidates = results.candidates(params)
    overviews = {name: overview_of(candidate, results, params) for name, candidate in candidates.items()}
    cards = {name: model_card(overview, layout.PACKAGES / name) for name, overview in overviews.items()}
    scores = sha256(layout.SCORES)[:16]
    if params.sort.fits_plant:
        run_of_fit(experiment)
    purpose = f"{overviews[results.best].title}."
    publish(candidates, results, cards, purpose, experiment, params).describe(tags={RECORDED: scores})
    server = experiment.store.location.server_without_credentials
    write_text(layout.RECORDED, json.dumps({"scores": scores, "server": server}))
