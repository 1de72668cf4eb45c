"""Give each model's MLflow run its scores and its model, and register the best as challenger."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from geardiag.evaluation.scores import Score
from geardiag.evaluation.summary import all_metrics, headline
from geardiag.reports.card import model_card
from geardiag.settings import layout
from geardiag.settings.params import Params
from geardiag.settings.sections import Promotion
from geardiag.stages.progress import Progress, say
from geardiag.stages.workbench import open_experiment, publish
from geardiag.tracking.lineage import DIRTY
from geardiag.tracking.packaging import log_model
from geardiag.tracking.promotion import examine
from geardiag.tracking.registry import CHAMPION, Registry
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.tags import RECORDED
from geardiag.tracking.views import save_views
from geardiag.training.candidate import Candidate, load_candidates
from geardiag.training.fingerprint import digest_folder


class Logged(NamedTuple):
    candidate: Candidate
    run: Run
    model_id: str
    card: str


def run(params: Params) -> None:
    scores, experiment = json.loads(layout.SCORES.read_text()), open_experiment(params)
    candidates = [each for each in load_candidates(params.model_names) if each.name in scores["models"]]
    progress, logged = Progress("Recording in MLflow", len(candidates)), {}
    for candidate in candidates:
        logged[candidate.name] = _log(candidate, scores, experiment)
        progress.advance()
    best, figures = logged[scores["best"]], headline(scores["models"][scores["best"]])
    curves = {name for candidate in candidates for epoch in candidate.history[:1] for name in epoch} - {"seconds"}
    save_views(experiment.store, experiment.id, [*figures], [*sorted(curves, reverse=True), "noise/accuracy"])
    if params.tracking.model and params.promotion:
        _register(Registry(experiment.store, params.tracking.model), best, figures, params.promotion)

    digest = hashlib.sha256(layout.SCORES.read_bytes()).hexdigest()[:16]
    best.run.describe(tags={RECORDED: digest})
    server = experiment.store.location.server_without_credentials
    partial = layout.RECORDED.with_suffix(".partial")  # `check` reads it before DVC can notice half a file.
    partial.write_text(json.dumps({"scores": digest, "server": server}))
    partial.replace(layout.RECORDED)


def _log(candidate: Candidate, scores: Score, experiment: Experiment) -> Logged:
    run, package, own = (
        publish(candidate, experiment),
        layout.PACKAGES / candidate.name,
        scores["models"][candidate.name],
    )
    run.log(all_metrics(own, scores["novelty"][candidate.parameters["dataset"]]))
    by_percent = {round(float(level)): noisy["accuracy"]["value"] for level, noisy in own["noise"].items()}
    run.log_series("noise/accuracy", by_percent)
    card = model_card(candidate, package, own, scores["split"])
    texts = {"model_card.md": card, "params.yaml": layout.PARAMS.read_text(encoding="utf-8")}
    with experiment.store.location.lock():
        return Logged(candidate, run, log_model(experiment, run, candidate.name, package, texts), card)


def _register(registry: Registry, best: Logged, figures: dict[str, float], floors: Promotion) -> None:
    name = best.candidate.name
    tags = {key.replace("/", "_"): f"{value:.4f}" for key, value in figures.items() if not key.startswith("noise/")}
    tags |= {"architecture": best.candidate.recipe["architecture"], DIRTY: best.candidate.tags[DIRTY]}
    with registry.store.location.lock():
        version = registry.register(best.model_id, best.run.id, digest_folder(layout.PACKAGES / name), tags, best.card)
        say(f"{name} is the challenger: {registry.name} version {version}.")
        if CHAMPION in registry.aliases():
            return
        if failed := [check for check in examine(registry, version, Path(), floors) if not check.passed]:
            say(
                "It is not champion. "
                + "; ".join(f"{c.name} is {c.measured}, and must be {c.required}" for c in failed)
            )
        else:
            registry.crown(version, "promoted", "The first model to clear the floors")
            say("There was no champion and it clears the floors, so it is champion too.")
