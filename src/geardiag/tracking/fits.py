"""The fit of a plant as an MLflow run."""

from contextlib import AbstractContextManager

from geardiag.files import digest_folder, sha256
from geardiag.fitting.summary import FitSummary
from geardiag.settings.layout import FIT_OVERLAY, FIT_PAGE, FIT_SUMMARY, FITTED, HEALTHY
from geardiag.tracking.lineage import lineage_tags
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.tags import KEY


def fitting(experiment: Experiment, fingerprint: str) -> AbstractContextManager[Run]:
    return experiment.running(experiment.resume_or_start("fit", "fit", fingerprint, lineage_tags()))


def complete_fit(run: Run) -> None:
    """Give the run the plant, its page and its figures."""
    summary = FitSummary.load(FIT_SUMMARY)
    run.log({f"fit/error/{channel}": error for channel, error in summary.errors.items()})
    run.log({f"plant/{name}": each.value for name, each in summary.parameters.items() if each.source == "fitted"})
    run.log_input("healthy recordings", HEALTHY, sha256(HEALTHY)[:16], summary.fitted_cycles + summary.held_out_cycles)
    for file in (FIT_PAGE, FIT_OVERLAY):
        run.attach(file)
    run.store.client.log_artifacts(run.id, str(FITTED), "plant")
    given = {name: f"{each.value:g} {each.unit}" for name, each in summary.parameters.items() if each.source == "given"}
    run.describe({"cycles": summary.fitted_cycles, **given}, {KEY: digest_folder(FITTED)})


def run_of_fit(experiment: Experiment) -> Run:
    """The finished run of the project's plant. If the store lacks it, it is rebuilt from the files."""
    if run := experiment.finished(digest_folder(FITTED)):
        return run
    with fitting(experiment, digest_folder(FITTED)) as run:
        complete_fit(run)
    return run
