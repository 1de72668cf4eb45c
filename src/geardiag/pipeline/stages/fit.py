"""Fit the plant to the user's gear, and stop the pipeline if the fit is not to be trusted."""

import json

from geardiag.cycles.table import read_table
from geardiag.errors import InputError
from geardiag.files import digest, sha256, write_text
from geardiag.fitting.fit import Fit
from geardiag.fitting.workflow import STEPS, fit_plant
from geardiag.imports import code_hashes
from geardiag.progress import Progress, say
from geardiag.reports.fit import write_fit_page
from geardiag.settings.layout import FIT_PAGE, FIT_SUMMARY, FITTED, HEALTHY, LEFT_OUT
from geardiag.settings.params import Params
from geardiag.tracking.fits import complete_fit, fitting
from geardiag.tracking.runs import Experiment


def run(params: Params) -> None:
    assert params.fit
    settings, table, costs = params.fit, read_table(HEALTHY), dict[int, float]()
    progress = Progress("Fitting the plant, step")
    fingerprint = digest(sha256(HEALTHY), sha256(settings.drawings), settings.refine, code_hashes([__name__]))
    with fitting(Experiment.of_project(params.tracking.experiment), fingerprint) as fit_run:

        def on_step(done: str, fit: Fit) -> None:
            costs[len(costs) + 1] = fit.cost
            fit_run.log_series("fit/cost", costs)
            progress.show(len(costs), STEPS, done)

        outcome = fit_plant(settings.drawings, table, settings.refine, on_step)
        outcome.summary.save(FIT_SUMMARY)
        write_fit_page(outcome.fit, outcome.summary)
        if not outcome.plant:
            fit_run.attach(FIT_PAGE)
            raise InputError("\n".join([*outcome.summary.problems, f"{FIT_PAGE} shows the fit over the recordings."]))
        outcome.plant.write(FITTED)
        write_text(LEFT_OUT, json.dumps(outcome.summary.left_out))
        complete_fit(fit_run)
    for doubt in outcome.summary.doubts:
        say(doubt)
    say(f"The plant is in {FITTED}, and {FIT_PAGE} shows how well it fits.")
