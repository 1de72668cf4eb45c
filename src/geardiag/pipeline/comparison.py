"""Calibrate, score and package a pipeline's trained models, and choose the best."""

import math
from collections.abc import Sequence
from pathlib import Path

from geardiag.cycles.folds import k_folds, leave_out_folds
from geardiag.cycles.sets import SetsApart
from geardiag.cycles.splits import Splits
from geardiag.errors import InputError
from geardiag.evaluation.own_gear import score_on_gear
from geardiag.evaluation.results import DetectorScores, ModelScores, Results
from geardiag.evaluation.scores import SetScores
from geardiag.evaluation.scoring import Scorer
from geardiag.evaluation.selection import best_model, slow_model_to_refit
from geardiag.inference.answers import decode
from geardiag.inference.judgements import Judgements
from geardiag.inference.manifest import Manifest
from geardiag.inference.model import Model
from geardiag.inference.task import part_names
from geardiag.models import kind_of
from geardiag.models.calibration import Calibrated, bias_correction, calibrate, look_alikes
from geardiag.models.candidate import Candidate
from geardiag.models.data import TrainingData, encode_labels
from geardiag.models.kind import Fitted, Predictor
from geardiag.models.package import Packager
from geardiag.models.screen import calibrate_screen
from geardiag.pipeline.cross_validation import cross_validate
from geardiag.plant.commands import phases_of
from geardiag.plant.parameters import load_plant
from geardiag.progress import Progress, say
from geardiag.reports.wording import in_prose
from geardiag.settings.layout import SPLITS
from geardiag.settings.params import Params

SIMULATED = "Trained on simulation alone, and not validated on any aircraft."


def compare(params: Params, trained: Sequence[Candidate], packages: Path) -> Results:
    """Score the models on the data of the pipeline in the current folder, and write each one's folder in `packages`."""
    candidates, same_as = _distinct(trained)
    scores, detectors = dict[str, ModelScores](), dict[str, DetectorScores]()
    progress = Progress("Scoring", len(candidates))
    for dataset in dict.fromkeys(each.dataset for each in candidates.values()):
        own = [each for each in candidates.values() if each.dataset == dataset]
        bench = _Bench(params, own[0], packages)
        detectors[dataset] = bench.scorer.score_detector()
        for candidate in own:
            scores[candidate.name] = bench.enter(candidate, candidate.fitted())
            progress.advance()
    scores = {name: scores[name] for name in candidates}
    kinds = {name: kind_of(each.record.recipe, params.train) for name, each in candidates.items()}
    # A few validation cycles settle nothing, so a slow kind that leads on them is then fitted on the folds too.
    if (
        params.sort.has_scarce_cycles
        and bench.data.known.folds is not None
        and (name := slow_model_to_refit(scores, kinds))
    ):
        say(f"{name} leads the validation, so it is fitted again: for each fold, and on all of them.")
        fitted = kinds[name].cross_fit(bench.data.known, candidates[name].record.parameters["seed"])
        scores[name] = bench.enter(candidates[name], fitted)
    best = candidates[best_model(scores, kinds)]
    if params.evaluate.folds or params.evaluate.leave_out:
        bench = bench if best.dataset == bench.data.dataset else _Bench(params, best, packages)
        scores[best.name] = scores[best.name].model_copy(update=bench.cross_validate(best))
    return Results(
        best=best.name,
        models=scores,
        same_as=same_as,
        novelty=detectors,
        targets=list(bench.data.targets),
        split=bench.packager.splits.method,
        caveats=bench.packager.caveats,
    )


class _Bench:
    """Where the models of one dataset are calibrated, scored and packaged. Their trainings fitted equal detectors."""

    def __init__(self, params: Params, first: Candidate, packages: Path) -> None:
        self._params, self._packages = params, packages
        self.data = data = TrainingData.load(params, first.dataset)
        splits, sets = Splits.load(SPLITS), SetsApart.load(params.sort, [each.name for each in data.table.channels])
        screen = calibrate_screen(data.familiar, *first.detector(), sets, params.evaluate.false_alarms)
        self.scorer = Scorer(data, splits.positions(data.table, "test"), sets, screen, params.evaluate.noise_levels)
        caveats, phases, advice = list(splits.caveats), {}, {}
        if params.simulate:
            caveats.insert(0, sets.gear.caveat if sets.gear else SIMULATED)
            plant = load_plant(Path(params.simulate.plant))
            phases, faults = phases_of(plant.nominal), plant.faults_in(params.simulate.regime)
            advice = {name: faults[name].inspect for name in data.targets[0].classes if name in faults}
            if unseen := [fault.description for name, fault in faults.items() if name not in advice]:
                caveats.append(f"Its sensors cannot show {in_prose(unseen, 'or')}, so `ok` says nothing of that.")
        if not params.sort.has_labels:
            caveats.append(str(screen.bound))
        reading = source.carried() if (source := params.recordings or params.fit) else {}
        self.packager = Packager(data, sets, screen, splits, reading, caveats, phases, advice)

    def enter(self, candidate: Candidate, fitted: Fitted) -> ModelScores:
        """Calibrate, package and score one model."""
        kind, package = kind_of(candidate.record.recipe, self._params.train), self._packages / candidate.name
        predict = kind.predictor(fitted, self.data)
        calibrated = self._calibrate(predict, fitted)
        self.packager.write(kind.recipe.architecture, fitted, calibrated, package)
        calibration, out_of_fold = calibrated.calibration, None
        if fitted.out_of_fold is not None:
            arrays = self.packager.out_of_fold(fitted.out_of_fold)
            out_of_fold = Judgements.of(**arrays, targets=self.data.targets, calibration=calibration)
        scores = self.scorer.score(predict, calibration, out_of_fold)
        if gear := self.scorer.sets.gear:
            return scores.model_copy(update={"recorded": score_on_gear(Model(package), gear)})
        return scores

    def cross_validate(self, candidate: Candidate) -> dict[str, SetScores]:
        settings, table = self._params.evaluate, self.data.table
        schemes = {"folds": k_folds(table, settings.folds)} if settings.folds else {}
        if settings.leave_out:
            schemes["leave_out"] = leave_out_folds(table, settings.leave_out)
        kind = kind_of(candidate.record.recipe, self._params.train)
        calibration, scores = Manifest.load(self._packages / candidate.name).calibration, {}
        for name, fold_of in schemes.items():
            progress = Progress(f"Refitting {candidate.name}, fold", len(set(fold_of)))
            scores[name] = cross_validate(
                kind, calibration, self.scorer, fold_of, settings.false_alarms, progress.advance
            )
        return scores

    def _calibrate(self, predict: Predictor, fitted: Fitted) -> Calibrated:
        """On its outputs out of fold if it has them, or else on the calibration cycles, or else the validation ones."""
        data, apart = self.data, self.scorer.sets.calibration
        if fitted.out_of_fold is not None:
            labels = encode_labels(data.familiar.train_labels.rows, data.targets)
            return Calibrated(calibrate(fitted.out_of_fold, labels, data.targets))
        examples = data.frame(apart or data.table.take(data.validation_positions))
        outputs = predict(examples.signals)
        calibration = calibrate(outputs, examples.labels, data.targets)
        if not apart:
            return Calibrated(calibration)
        answers, labels = decode(outputs, data.targets, calibration), examples.labels
        alike = look_alikes(answers, labels, part_names(data.targets))
        return Calibrated(calibration, bias_correction(answers, labels), alike)


def _distinct(trained: Sequence[Candidate]) -> tuple[dict[str, Candidate], dict[str, str]]:
    """By name, the models to score; and for each other that has the same training as one of them, that one's name."""
    by_key, same_as = dict[str, Candidate](), {}
    for candidate in trained:
        history = candidate.record.history
        if history and not math.isfinite(history[0]["val/loss"]):
            say(f"{candidate.name} diverged in its first epoch, so it is not scored. Lower its learning_rate.")
        elif (first := by_key.setdefault(candidate.key, candidate)) is not candidate:
            same_as[candidate.name] = first.name
    if not by_key:
        raise InputError("No model is left to score.")
    return {each.name: each for each in by_key.values()}, same_as
