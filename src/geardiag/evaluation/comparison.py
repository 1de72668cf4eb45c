"""Calibrate, score and package a pipeline's trained models, and choose the best by validation."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from geardiag.cycles.folds import k_folds, leave_out_folds
from geardiag.cycles.splits import Splits
from geardiag.errors import InputError
from geardiag.evaluation.cross_validation import cross_validate
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.package import Packager
from geardiag.evaluation.results import ModelScores, Results
from geardiag.evaluation.scores import SetScores
from geardiag.evaluation.scoring import Scorer, ScoringSets
from geardiag.evaluation.selection import best_baseline, choose_best
from geardiag.inference.manifest import Manifest
from geardiag.inference.model import Model
from geardiag.models import kind_of
from geardiag.models.candidate import Candidate
from geardiag.models.data import TrainingData
from geardiag.progress import Progress, say
from geardiag.settings.layout import SPLITS
from geardiag.settings.params import Params

SIMULATED = "Trained on simulation alone, and not validated on any aircraft."


def compare(params: Params, trained: Sequence[Candidate], packages: Path) -> Results:
    """Score the models on the data of the pipeline in the current folder, and write each one's folder in `packages`."""
    first = {candidate.key: candidate for candidate in reversed(trained)}
    same_as = {each.name: first[each.key].name for each in trained if first[each.key] is not each}
    candidates = _without_diverged([each for each in trained if each.name not in same_as])
    splits = Splits.load(SPLITS)
    gear = GearRecordings.load(channels=[])
    caveats = [*(gear.caveats if gear else [SIMULATED] if params.simulate else []), *splits.caveats]
    rename = source.rename if (source := params.recordings or params.fit) else {}
    models, novelty, losses = dict[str, ModelScores](), {}, dict[str, np.ndarray]()
    progress = Progress("Scoring", len(candidates))
    for dataset in dict.fromkeys(candidate.record.parameters["dataset"] for candidate in candidates):
        data = TrainingData.load(params, dataset)
        scorer = Scorer(data, ScoringSets.load(data.table, splits), params.evaluate.noise_levels)
        packager = Packager(scorer, splits, rename, caveats)
        novelty[dataset] = scorer.score_novelty()
        for candidate in (each for each in candidates if each.record.parameters["dataset"] == dataset):
            predict = kind_of(candidate.record.recipe, params.train).predictor(candidate.fitted(), data)
            calibration = scorer.calibrate(predict)
            losses[candidate.name], models[candidate.name] = scorer.score(predict, calibration)
            packager.write(candidate, calibration, packages / candidate.name)
            if scorer.sets.gear:
                recorded = scorer.sets.gear.score(Model(packages / candidate.name))
                models[candidate.name] = models[candidate.name].model_copy(update={"recorded": recorded})
            progress.advance()
    baselines = {
        each.name: kind_of(each.record.recipe, params.train)
        for each in candidates
        if params.recordings and each.folder.parent.name in params.baselines
    }
    chosen = choose_best(losses, best_baseline(baselines, data)[0] if baselines else None, data)
    best = next(candidate for candidate in candidates if candidate.name == chosen)
    models[chosen] = models[chosen].model_copy(update=_cross_validate(params, best, packages / chosen))
    return Results(
        best=chosen,
        models={candidate.name: models[candidate.name] for candidate in candidates},
        same_as={name: other for name, other in same_as.items() if other in models},
        novelty=novelty,
        targets=list(data.targets),
        split=splits.method,
        caveats=caveats,
    )


def _without_diverged(candidates: list[Candidate]) -> list[Candidate]:
    """Those that have answers to score. A network that never had a finite loss has none."""
    usable = [c for c in candidates if all(math.isfinite(epoch["val/loss"]) for epoch in c.record.history[:1])]
    for candidate in (c for c in candidates if c not in usable):
        say(f"{candidate.name} diverged in its first epoch, so it is not scored. Lower its learning_rate.")
    if not usable:
        raise InputError("No model is left to score.")
    return usable


def _cross_validate(params: Params, best: Candidate, package: Path) -> dict[str, SetScores]:
    settings, scores = params.evaluate, {}
    if not (settings.folds or settings.leave_out):
        return {}
    data = TrainingData.load(params, best.record.parameters["dataset"])
    schemes = {"folds": k_folds(data.table, settings.folds)} if settings.folds else {}
    schemes |= {"leave_out": leave_out_folds(data.table, settings.leave_out)} if settings.leave_out else {}
    kind, calibration = kind_of(best.record.recipe, params.train), Manifest.load(package).calibration
    for name, fold_of in schemes.items():
        progress = Progress(f"Refitting {best.name}, fold", len(set(fold_of)))
        scores[name] = cross_validate(kind, calibration, data, fold_of, progress.advance)
    return scores
