"""Draw the figures, attach them to their runs, write the page, and say what to do next."""

import json
import shutil

from geardiag.cycles.table import read_table
from geardiag.evaluation.scores import Score
from geardiag.inference.task import Target
from geardiag.reports import figures
from geardiag.reports.dvc_files import write_metrics, write_plots
from geardiag.reports.page import as_png, render_page
from geardiag.reports.wording import SET_NAMES, with_interval
from geardiag.settings import layout
from geardiag.settings.params import DEFAULT_MODEL, Params
from geardiag.stages.progress import say
from geardiag.stages.workbench import open_experiment, publish
from geardiag.tracking.registry import CHALLENGER, CHAMPION, Registry
from geardiag.tracking.runs import Experiment
from geardiag.training.candidate import Candidate, load_candidates


def run(params: Params) -> None:
    scores, experiment = json.loads(layout.SCORES.read_text()), open_experiment(params)
    models = dict(sorted(scores["models"].items(), key=lambda item: item[1]["selection_loss"]))
    candidates = {each.name: each for each in load_candidates(params.model_names) if each.name in models}
    targets = [Target.from_json(fields) for fields in scores["targets"]]
    held_out = "further" if params.simulate else "test"
    write_metrics(scores, held_out, layout.METRICS)
    write_plots(scores, held_out, candidates, targets, layout.PLOTS)

    shutil.rmtree(layout.FIGURES, ignore_errors=True)
    overview = _overview(models, held_out, candidates, params)
    confusions = {}
    for name, model in models.items():
        if figure := figures.confusion(name, model[held_out], targets):
            confusions[name] = as_png(figure)
            attach_figure(f"confusion_matrix_{name}", confusions[name], candidates[name], experiment)
    for name, png in overview.items():
        attach_figure(name, png, candidates[scores["best"]], experiment)
    page = render_page(
        "report.html",
        scores=scores,
        models=models,
        candidates=candidates,
        held_out=held_out,
        sets=SET_NAMES,
        plain_sets={"validation", "test", held_out},
        figures=overview,
        confusions=confusions,
        novelty=scores["novelty"][candidates[scores["best"]].parameters["dataset"]],
    )
    layout.REPORT_PAGE.write_text(page, encoding="utf-8")
    say(_next_steps(params, scores, held_out, experiment))


def _overview(
    models: dict[str, Score], held_out: str, candidates: dict[str, Candidate], params: Params
) -> dict[str, bytes]:
    drawn = {
        "signatures": figures.signatures(read_table(layout.NOISELESS if params.simulate else layout.CYCLES)),
        "comparison": figures.comparison(models, held_out),
    }
    histories = {name: candidates[name].history for name in models}
    if any(histories.values()):
        drawn["curves"] = figures.training_curves(histories)
    return {name: as_png(figure) for name, figure in drawn.items()}


def attach_figure(name: str, png: bytes, candidate: Candidate, experiment: Experiment) -> None:
    file = layout.FIGURES / f"{name}.png"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(png)
    publish(candidate, experiment).attach(file)


def _next_steps(params: Params, scores: Score, held_out: str, experiment: Experiment) -> str:
    accuracy = with_interval(scores["models"][scores["best"]][held_out]["accuracy"])
    steps = {f"open {layout.REPORT_PAGE.resolve()}": "the report", "geardiag ui": "compare the runs"}
    if name := params.tracking.model:
        aliases = Registry(experiment.store, name).aliases()
        if aliases.get(CHALLENGER) != aliases.get(CHAMPION):
            steps["geardiag promote"] = "put the challenger through the gate"
        if params.simulate:
            steps["geardiag simulate --fault actuator_leak=0.02 --regime field -o cycle.csv"] = "make a cycle"
        alias = CHAMPION if CHAMPION in aliases else CHALLENGER
        option = "" if (name, alias) == (DEFAULT_MODEL, CHAMPION) else f" --model models:/{name}@{alias}"
        steps[f"geardiag diagnose {'cycle.csv' if params.simulate else 'FILE'}{option}"] = "diagnose"
    lines = [
        f"\nThe best model is {scores['best']}. On the {held_out} cycles it scores {accuracy}.",
        *scores["caveats"],
    ]
    return "\n".join([*lines, "\nNext:", *(f"  {command}  # {purpose}" for command, purpose in steps.items()), ""])
