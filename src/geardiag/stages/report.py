"""Write the report and the files for `dvc metrics` and `dvc plots`, attach the figures, and say what to do next."""

import shutil

from geardiag.cycles.table import read_table
from geardiag.evaluation.results import Results
from geardiag.files import write_text
from geardiag.fitting.summary import FitSummary
from geardiag.progress import say
from geardiag.reports.dvc_files import write_metrics, write_plots
from geardiag.reports.report import Report, attach_figure
from geardiag.reports.wording import summary
from geardiag.settings import layout
from geardiag.settings.params import DEFAULT_MODEL, Params
from geardiag.tracking.lookup import CHALLENGER, CHAMPION
from geardiag.tracking.registry import Registry
from geardiag.tracking.runs import Experiment


def run(params: Params) -> None:
    results, experiment = Results.load(layout.SCORES), Experiment.of_project(params.tracking.experiment)
    candidates = results.candidates(params)
    write_metrics(results, layout.METRICS)
    write_plots(results, candidates, layout.PLOTS)
    report = Report(results, candidates, read_table(layout.NOISELESS if params.simulate else layout.CYCLES))
    write_text(layout.REPORT_PAGE, report.page(FitSummary.load(layout.FIT_SUMMARY) if params.fit else None))
    shutil.rmtree(layout.FIGURES, ignore_errors=True)
    for name, png in report.confusions.items():
        attach_figure(f"confusion_matrix_{name}", png, candidates[name], experiment)
    for name, png in report.overview.items():
        attach_figure(name, png, candidates[results.best], experiment)
    lines = [
        f"\nThe {'best ' * bool(results.targets)}model is {results.best}. {summary(results)}",
        *results.caveats,
        "\nNext:",
    ]
    say("\n".join([*lines, *(f"  {command}  # {why}" for command, why in _next_steps(params, experiment).items()), ""]))


def _next_steps(params: Params, experiment: Experiment) -> dict[str, str]:
    steps = {f"open {layout.REPORT_PAGE.resolve()}": "the report", "geardiag ui": "compare the runs"}
    if name := params.tracking.model:
        aliases = Registry(experiment.store, name).aliases()
        if aliases.get(CHALLENGER) != aliases.get(CHAMPION):
            steps["geardiag promote"] = "put the challenger through the gate"
        if is_example := params.simulate and not params.fit:
            steps["geardiag simulate --fault actuator_leak=0.02 --regime field -o cycle.csv"] = "make a cycle"
        alias = CHAMPION if CHAMPION in aliases else CHALLENGER
        option = "" if (name, alias) == (DEFAULT_MODEL, CHAMPION) else f" --model models:/{name}@{alias}"
        steps[f"geardiag diagnose {'cycle.csv' if is_example else 'FILE'}{option}"] = "diagnose"
    return steps
