"""Write the report and the files for `dvc metrics` and `dvc plots`, attach the figures, and say what to do next."""

import os
import shutil
from collections.abc import Iterator

from geardiag.cycles.table import read_table
from geardiag.evaluation.results import Results
from geardiag.files import write_text
from geardiag.fitting.summary import FitSummary
from geardiag.progress import say
from geardiag.reports.dvc_files import SHOW_EXPERIMENTS, write_metrics, write_plots
from geardiag.reports.overview import overview_of
from geardiag.reports.overview.common import Overview
from geardiag.reports.report import Registration, Report, attach_figure
from geardiag.reports.wording import in_prose, percent
from geardiag.settings import layout
from geardiag.settings.params import DEFAULT_MODEL, Params
from geardiag.settings.sorts import SIMULATED
from geardiag.tracking.registry import Registry
from geardiag.tracking.runs import Experiment
from geardiag.tracking.trainings import run_of
from geardiag.tracking.versions import CHALLENGER, CHAMPION


def run(params: Params) -> None:
    results, experiment = Results.load(layout.SCORES), Experiment.of_project(params.tracking.experiment)
    candidates = results.candidates(params)
    best = candidates[results.best]
    write_metrics(results, layout.METRICS)
    write_plots(results, candidates, layout.PLOTS)
    examples = read_table(params.sort.noise_free or layout.CYCLES)
    report = Report(results, candidates, overview_of(best, results, params), examples)
    registration = Registration.of(Registry(experiment.store, name)) if (name := params.tracking.model) else None
    fit = FitSummary.load(layout.FIT_SUMMARY) if params.sort.fits_plant else None
    write_text(layout.REPORT_PAGE, report.page(registration, fit))
    run_of(best, experiment).attach(layout.REPORT_PAGE)
    shutil.rmtree(layout.FIGURES, ignore_errors=True)
    for name, png in report.confusions.items():
        attach_figure(f"confusion_matrix_{name}", png, candidates[name], experiment)
    for name, png in report.figures.items():
        attach_figure(name, png, best, experiment)
    summary = "\n  ".join([f"The {'best ' * bool(results.targets)}model is {best.name}.", *_summary(report.best)])
    steps = "\n".join(f"  {command}  # {why}" for command, why in _next_steps(params, registration))
    say("\n".join(["", summary, *results.caveats, "", "Next:", steps, ""]))


def _summary(model: Overview) -> Iterator[str]:
    yield from model.on_recordings()
    if outcomes := [f"{percent(each.share)} {each.name}" for each in model.outcomes()]:
        yield f"On {model.scored_cycles}: {in_prose(outcomes)}."
    yield from model.quality()


def _next_steps(params: Params, registration: Registration | None) -> Iterator[tuple[str, str]]:
    """Commands, each with what it is for."""
    experiment, root = os.environ.get("DVC_EXP_NAME"), layout.project_root()
    if layout.checkout_root().resolve() == root:
        yield f"open {layout.REPORT_PAGE.resolve()}", "the report"
    else:  # DVC deletes this folder when the experiment ends.
        yield f"dvc exp apply {experiment or 'NAME'}", f"bring its settings, models and {layout.REPORT_PAGE} here"
    if experiment:
        yield SHOW_EXPERIMENTS, "compare the experiments"
    yield "geardiag ui", "compare the runs"
    if registration is None:
        return
    if not (registration.is_champion or registration.refusal):
        yield "geardiag promote", "put the challenger through the gate"
    if is_example := params.sort is SIMULATED:
        yield "geardiag simulate --fault actuator_leak=0.02 --regime field -o cycle.csv", "make a cycle"
    name, alias = registration.name, CHAMPION if registration.champion else CHALLENGER
    option = "" if (name, alias) == (DEFAULT_MODEL, CHAMPION) else f" --model models:/{name}@{alias}"
    why = "diagnose" if registration.champion else "try it, though the gate refused it"
    yield f"geardiag diagnose {'cycle.csv' if is_example else 'FILE'}{option}", why
