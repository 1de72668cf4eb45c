"""Give each model's run its scores and its MLflow model, and register the best."""

from collections.abc import Mapping
from pathlib import Path

from geardiag.errors import PromotionRefusedError
from geardiag.evaluation.results import Results
from geardiag.models.candidate import Candidate
from geardiag.pipeline.promotion import promote
from geardiag.progress import Progress, say
from geardiag.settings.layout import PACKAGES, PARAMS
from geardiag.settings.params import Params
from geardiag.tracking.lineage import DIRTY
from geardiag.tracking.packaging import as_description, log_model, model_identity
from geardiag.tracking.registry import Registry
from geardiag.tracking.runs import Experiment, Run, storable
from geardiag.tracking.trainings import run_of
from geardiag.tracking.versions import CHAMPION
from geardiag.tracking.views import save_views


def publish(
    candidates: Mapping[str, Candidate],
    results: Results,
    cards: Mapping[str, str],
    purpose: str,
    experiment: Experiment,
    params: Params,
) -> Run:
    """Record every model, make the best the challenger, and promote it if it is the first. Returns its run.

    `purpose` is a sentence that describes the registered model, whatever its version.
    """
    progress, logged = Progress("Recording in MLflow", len(candidates)), {}
    for candidate in candidates.values():
        logged[candidate.name] = _log(candidate, results, cards[candidate.name], experiment)
        progress.advance()
    best, figures = candidates[results.best], storable(results.models[results.best].headline())
    curves = {name for each in candidates.values() for epoch in each.record.history[:1] for name in epoch} - {"seconds"}
    save_views(experiment.store, experiment.id, results.deciding_score, [*figures], sorted(curves, reverse=True))
    run, model_id = logged[best.name]
    if not (params.tracking.model and params.promotion):
        return run
    registry, card = Registry(experiment.store, params.tracking.model), cards[best.name]
    tags = {name.replace("/", "_"): f"{value:.4g}" for name, value in figures.items() if not name.startswith("noise/")}
    tags |= {"architecture": best.record.recipe.architecture, DIRTY: best.record.tags[DIRTY]}
    with experiment.store.location.lock():
        registry.create(purpose)
        identity = model_identity(PACKAGES / best.name, card)
        version = registry.register(model_id, run.id, identity, tags, as_description(card))
        say(f"{best.name} is the challenger: {registry.name} version {version}.")
        if CHAMPION not in registry.aliases():
            try:
                promote(registry, version, Path(), params, "The first model to clear the floors")
                say("There was no champion and it clears the floors, so it is champion too.")
            except PromotionRefusedError as refusal:
                say(str(refusal))
    return run


def _log(candidate: Candidate, results: Results, card: str, experiment: Experiment) -> tuple[Run, str]:
    """The candidate's run, and the id of its logged model."""
    run, scores = run_of(candidate, experiment), results.models[candidate.name]
    run.describe(tags={"mlflow.runName": candidate.name})  # It may have been trained under another.
    steps = {round(float(level)): level for level in scores.noise}
    run.log_series("noise/accuracy", {step: float(scores.noise[level].accuracy) for step, level in steps.items()})
    run.log_series("noise/percent", {step: float(level) for step, level in steps.items()})  # The axis of its chart
    with experiment.store.location.lock():
        model_id = log_model(experiment, run, candidate, PACKAGES / candidate.name, card, PARAMS)
    run.log(scores.details(results.novelty[candidate.dataset]))
    run.log(scores.headline(), model_id)
    return run, model_id
