"""Calibrate, score and package every trained model, and choose the best by validation."""

import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from geardiag.cycles.folds import k_folds, leave_out_folds
from geardiag.cycles.splits import Splits
from geardiag.cycles.table import read_table
from geardiag.errors import InputError
from geardiag.evaluation.cross_validation import cross_validate
from geardiag.evaluation.examination import Examination, HeldOut
from geardiag.evaluation.package import Packager, healthy_band
from geardiag.evaluation.scores import Score
from geardiag.evaluation.selection import choose_best, rank_of_baseline
from geardiag.inference.manifest import Manifest
from geardiag.settings import layout
from geardiag.settings.params import DATASETS, Params
from geardiag.settings.sections import Baseline
from geardiag.stages.progress import Progress, say
from geardiag.stages.workbench import load_data
from geardiag.training.candidate import Candidate, load_candidates
from geardiag.training.data import TrainingData

SIMULATED = "Trained on simulation alone, and not validated on any aircraft."


def run(params: Params) -> None:
    splits, candidates = Splits.load(layout.SPLITS), _without_diverged(load_candidates(params.model_names))
    shutil.rmtree(layout.TRAINING, ignore_errors=True)  # DVC has recorded every training by now.
    shutil.rmtree(layout.PACKAGES, ignore_errors=True)
    models: dict[str, Score] = {}
    novelty: dict[str, Score] = {}
    losses: dict[str, np.ndarray] = {}
    progress = Progress("Scoring", len(candidates))
    for dataset in dict.fromkeys(candidate.parameters["dataset"] for candidate in candidates):
        data = load_data(params, dataset)
        held_out = _held_out(data, splits, DATASETS[dataset])
        examination = Examination(data, held_out, params.evaluate.noise_levels)
        packager = _packager(params, data, held_out, examination, splits)
        novelty[dataset] = examination.score_novelty()
        for candidate in (c for c in candidates if c.parameters["dataset"] == dataset):
            predict = candidate.predictor(data)
            calibration = examination.calibrate(predict)
            losses[candidate.name] = examination.selection_losses(predict, calibration)
            models[candidate.name] = {"selection_loss": float(losses[candidate.name].mean())}
            models[candidate.name] |= examination.score(predict, calibration)
            packager.write(candidate, calibration, layout.PACKAGES / candidate.name)
            progress.advance()
    chosen = choose_best(losses, _best_baseline(params, candidates, data) if params.recordings else None, data)
    best = next(candidate for candidate in candidates if candidate.name == chosen)
    models[best.name] |= _cross_validate(params, best)
    scores = {
        "best": best.name,
        "models": {candidate.name: models[candidate.name] for candidate in candidates},
        "novelty": novelty,
        "targets": [asdict(target) for target in data.targets],
        "split": splits.method,
        "caveats": packager.caveats,
    }
    layout.REPORTS.mkdir(exist_ok=True)
    layout.SCORES.write_text(json.dumps(scores, indent=1))


def _without_diverged(candidates: list[Candidate]) -> list[Candidate]:
    """A network that never had a finite loss has no answers to score."""
    usable = [c for c in candidates if not c.history or math.isfinite(c.history[0]["val/loss"])]
    for candidate in (c for c in candidates if c not in usable):
        say(f"{candidate.name} diverged in its first epoch, so it is not scored. Lower its learning_rate.")
    if not usable:
        raise InputError("No model is left to score.")
    return usable


def _held_out(data: TrainingData, splits: Splits, channels: Sequence[str] | None) -> HeldOut:
    paths = (layout.FURTHER, layout.NOISELESS, layout.CALIBRATION, layout.UNSEEN)
    simulated = [read_table(path, channels) if path.exists() else None for path in paths]
    return HeldOut(data.table.take(splits.positions(data.table, "test")), *simulated)


def _packager(
    params: Params, data: TrainingData, held_out: HeldOut, examination: Examination, splits: Splits
) -> Packager:
    learned = set(data.table.marks.drop(splits.positions(data.table, "test")).to_numpy().flat)
    learned |= set(held_out.calibration.rows["hash"]) if held_out.calibration else set()
    rename = params.recordings.rename if params.recordings else {}
    caveats = [*([SIMULATED] if params.simulate else []), *splits.caveats]
    return Packager(data, examination.novelty, healthy_band(data), learned, rename, caveats)


def _best_baseline(params: Params, candidates: Sequence[Candidate], data: TrainingData) -> str | None:
    ranks = {
        each.name: rank_of_baseline(recipe, data, params.train)
        for each in candidates
        if isinstance(recipe := each.settings, Baseline)
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _cross_validate(params: Params, best: Candidate) -> Score:
    settings, scores = params.evaluate, {}
    if not (settings.folds or settings.leave_out):
        return {}
    data = load_data(params, best.parameters["dataset"])
    schemes = {"folds": k_folds(data.table, settings.folds)} if settings.folds else {}
    schemes |= {"leave_out": leave_out_folds(data.table, settings.leave_out)} if settings.leave_out else {}
    calibration = Manifest.load(layout.PACKAGES / best.name).calibration
    for name, fold_of in schemes.items():
        progress = Progress(f"Refitting {best.name}, fold", len(set(fold_of)))
        scores[name] = cross_validate(best.settings, calibration, data, params.train, fold_of, progress.advance)
    return scores
