"""What the stages that train have in common: their data, their MLflow runs and their unfinished work."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from geardiag.cycles.splits import Splits
from geardiag.cycles.table import read_table
from geardiag.settings.layout import CYCLES, SPLITS, TRAINED, TRAINING, project_root
from geardiag.settings.params import DATASETS, Params
from geardiag.settings.sections import Baseline, Network
from geardiag.tracking.lineage import lineage_tags
from geardiag.tracking.location import Location
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.store import Store
from geardiag.tracking.tags import FINGERPRINT, KEY
from geardiag.training.candidate import RECORD, Candidate
from geardiag.training.data import TrainingData
from geardiag.training.fingerprint import fingerprint

Fit = Callable[[Candidate, TrainingData, Run], Candidate]  # Writes into the candidate's folder, and completes it


def load_data(params: Params, dataset: str) -> TrainingData:
    return TrainingData.from_splits(read_table(CYCLES, DATASETS[dataset]), Splits.load(SPLITS), params.augment)


def open_experiment(params: Params) -> Experiment:
    experiment = Experiment(Store(Location(project_root())), params.tracking.experiment)
    experiment.close_abandoned()
    return experiment


def describe(params: Params, recipe: Network | Baseline, data: TrainingData, seed: int) -> dict[str, Any]:
    """All that decides a training's result, but for the code."""
    described = {
        **recipe.model_dump(exclude_none=True),
        "dataset": recipe.dataset or params.dataset,
        "seed": seed,
        "regime": data.table.regime or "recordings",
        "cycles": len(data.table),
        "augment.noise": params.augment.noise,
        "augment.shift": params.augment.shift,
        **{f"{name}_hash": digest for name, digest in data.digests.items()},
    }
    return described | (params.train.model_dump(exclude={"seeds"}) if isinstance(recipe, Network) else {})


def train_each_seed(params: Params, name: str, recipe: Network | Baseline, fit: Fit) -> None:
    """Work stays in a scratch folder until `evaluate`, because DVC deletes any output that it has not recorded."""
    data, experiment = load_data(params, recipe.dataset or params.dataset), open_experiment(params)
    shutil.rmtree(TRAINED / name, ignore_errors=True)
    for seed in params.train.seeds:
        parameters = describe(params, recipe, data, seed)
        label = name if len(params.train.seeds) == 1 else f"{name}-seed-{seed}"
        folder = TRAINING / fingerprint(label, parameters)
        if not (folder / RECORD).exists():
            _train(_planned(label, folder, recipe, parameters), data, experiment, fit)
        publish(Candidate.load(folder), experiment)
        shutil.copytree(folder, TRAINED / name / f"seed-{seed}", ignore=shutil.ignore_patterns("last.*"))


def publish(candidate: Candidate, experiment: Experiment) -> Run:
    """The candidate's finished run. If the store lacks it, it is rebuilt from the candidate's record."""
    if run := experiment.finished(candidate.key):
        return run
    with experiment.running(_run_of(candidate, experiment)) as run:
        _complete(run, candidate)
    return run


def _planned(name: str, folder: Path, recipe: Network | Baseline, parameters: Mapping[str, Any]) -> Candidate:
    kind = "network" if isinstance(recipe, Network) else "baseline"
    tags = lineage_tags() | {FINGERPRINT: folder.name}
    return Candidate(name, folder, kind, recipe.model_dump(), dict(parameters), tags, history=[], seconds=0)


def _train(planned: Candidate, data: TrainingData, experiment: Experiment, fit: Fit) -> None:
    planned.folder.mkdir(parents=True, exist_ok=True)
    with experiment.running(_run_of(planned, experiment)) as run:
        run.describe(planned.parameters)
        candidate = fit(planned, data, run)
        candidate.save()
        _complete(run, candidate)


def _run_of(candidate: Candidate, experiment: Experiment) -> Run:
    return experiment.resume_or_start(candidate.name, "model", candidate.tags[FINGERPRINT], candidate.tags)


def _complete(run: Run, candidate: Candidate) -> None:
    run.log_history(candidate.history)
    run.log({"training_seconds": candidate.seconds})
    run.describe(candidate.parameters, {KEY: candidate.key})
