"""Calibrate, score and package a pipeline's trained models, and choose the best."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from geardiag.cycles.folds import k_folds, leave_out_folds
from geardiag.cycles.splits import Splits
from geardiag.errors import InputError
from geardiag.evaluation.cross_validation import cross_validate
from geardiag.evaluation.own_gear import GearRecordings
from geardiag.evaluation.package import Packager
from geardiag.evaluation.results import ModelScores, Results
from geardiag.evaluation.scores import SetScores
from geardiag.evaluation.scoring import Scorer, ScoringSets
from geardiag.evaluation.selection import Entrant, choose_best
from geardiag.inference.manifest import Manifest
from geardiag.inference.model import Model
from geardiag.models import kind_of
from geardiag.models.candidate import Candidate
from geardiag.models.data import TrainingData
from geardiag.models.kind import Fitted
from geardiag.plant.parameters import load_plant
from geardiag.plant.selector import phases_of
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
    reading = source.carried() if (source := params.recordings or params.fit) else {}
    phases = phases_of(load_plant(Path(params.simulate.plant)).nominal) if params.simulate else {}
    contest, novelty, progress = _Contest(params, packages), {}, Progress("Scoring", len(candidates))
    for dataset in dict.fromkeys(candidate.record.parameters["dataset"] for candidate in candidates):
        data = TrainingData.load(params, dataset)
        scorer = Scorer(data, ScoringSets.load(data.table, splits), params.evaluate)
        caveats += [] if data.targets else [str(scorer.fitted_screen.firmness)]
        packager = Packager(scorer, splits, reading, caveats, phases)
        novelty[dataset] = scorer.score_novelty()
        for candidate in (each for each in candidates if each.record.parameters["dataset"] == dataset):
            contest.enter(candidate, candidate.fitted(), scorer, packager)
            progress.advance()
    models = contest.scores
    chosen = contest.best_out_of_fold(candidates, packager) if params.recordings and data.targets else contest.leader()
    best = next(candidate for candidate in candidates if candidate.name == chosen)
    models[chosen] = models[chosen].model_copy(update=_cross_validate(params, best, scorer, splits, packages / chosen))
    return Results(
        best=chosen,
        models={candidate.name: models[candidate.name] for candidate in candidates},
        same_as={name: other for name, other in same_as.items() if other in models},
        novelty=novelty,
        targets=list(data.targets),
        split=splits.method,
        caveats=caveats,
    )


@dataclass
class _Contest:
    params: Params
    packages: Path
    scores: dict[str, ModelScores] = field(default_factory=dict)
    entrants: dict[str, Entrant] = field(default_factory=dict)  # Those that have answered out of fold

    def enter(self, candidate: Candidate, fitted: Fitted, scorer: Scorer, packager: Packager) -> None:
        """Calibrate, score and package one model."""
        name, kind = candidate.name, kind_of(candidate.record.recipe, self.params.train)
        predict = kind.predictor(fitted, scorer.data)
        calibration, shortfalls = scorer.calibrate(predict, fitted.out_of_fold)
        self.scores[name] = scores = scorer.score(predict, calibration, fitted.out_of_fold)
        packager.write(kind.recipe.architecture, fitted, calibration, shortfalls, self.packages / name)
        if fitted.out_of_fold is not None and scores.out_of_fold:
            self.entrants[name] = Entrant(
                kind, scorer.losses(fitted.out_of_fold, calibration), scores.out_of_fold.errors
            )
        if scorer.sets.gear:
            recorded = scorer.sets.gear.score(Model(self.packages / name))
            self.scores[name] = scores.model_copy(update={"recorded": recorded})

    def leader(self, names: Iterable[str] = ()) -> str:
        """The one of these, or of all, with the lowest selection loss."""
        return min(names or self.scores, key=lambda name: self.scores[name].selection_loss)

    def best_out_of_fold(self, candidates: Sequence[Candidate], packager: Packager) -> str:
        """A few validation cycles settle nothing, so a slow kind that leads on them is then fitted on the folds too."""
        known, slow = (
            packager.scorer.familiar,
            {each.name: each for each in candidates if each.name not in self.entrants},
        )
        if known.folds is None:
            return self.leader()
        if slow and (not self.entrants or self._leads(self.leader(slow), choose_best(self.entrants, known.folds))):
            finalist = slow[self.leader(slow)]
            say(f"{finalist.name} leads the validation, so it is fitted again: for each fold, and on all of them.")
            kind = kind_of(finalist.record.recipe, self.params.train)
            self.enter(finalist, kind.cross_fit(known, finalist.record.parameters["seed"]), packager.scorer, packager)
        return choose_best(self.entrants, known.folds)

    def _leads(self, name: str, other: str) -> bool:
        ours, theirs = self.scores[name].validation, self.scores[other].validation
        return bool(ours and theirs and ours.errors < theirs.errors and ours.loss < theirs.loss)


def _without_diverged(candidates: list[Candidate]) -> list[Candidate]:
    """Those that have answers to score. A network that never had a finite loss has none."""
    usable = [c for c in candidates if all(math.isfinite(epoch["val/loss"]) for epoch in c.record.history[:1])]
    for candidate in (c for c in candidates if c not in usable):
        say(f"{candidate.name} diverged in its first epoch, so it is not scored. Lower its learning_rate.")
    if not usable:
        raise InputError("No model is left to score.")
    return usable


def _cross_validate(
    params: Params, best: Candidate, scorer: Scorer, splits: Splits, package: Path
) -> dict[str, SetScores]:
    settings, scores = params.evaluate, {}
    if not (settings.folds or settings.leave_out):
        return {}
    if (data := scorer.data).dataset != best.record.parameters["dataset"]:
        data = TrainingData.load(params, best.record.parameters["dataset"])
        scorer = Scorer(data, ScoringSets.load(data.table, splits), settings)
    schemes = {"folds": k_folds(data.table, settings.folds)} if settings.folds else {}
    schemes |= {"leave_out": leave_out_folds(data.table, settings.leave_out)} if settings.leave_out else {}
    kind, calibration = kind_of(best.record.recipe, params.train), Manifest.load(package).calibration
    for name, fold_of in schemes.items():
        progress = Progress(f"Refitting {best.name}, fold", len(set(fold_of)))
        scores[name] = cross_validate(kind, calibration, scorer, fold_of, progress.advance)
    return scores
