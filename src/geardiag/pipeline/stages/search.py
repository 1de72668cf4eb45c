"""Search the networks' shapes, options and learning rates. `geardiag worker` runs the same trials."""

from geardiag.files import write_text
from geardiag.pipeline.search import TrackedSearch
from geardiag.settings.layout import BEST_TRIAL, STUDY
from geardiag.settings.params import Params
from geardiag.tracking.runs import Experiment


def run(params: Params) -> None:
    if params.search:
        best = TrackedSearch(params, Experiment.of_project(params.tracking.experiment)).work()
        write_text(BEST_TRIAL, best.model_dump_json(indent=1))
    else:
        write_text(BEST_TRIAL, "null")
    STUDY.parent.mkdir(exist_ok=True)
    STUDY.touch()  # DVC wants its output, even if the study is on a server.
