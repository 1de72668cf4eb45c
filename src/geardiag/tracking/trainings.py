"""Each training as one MLflow run. The run keeps the result, so the same work is never done twice."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from geardiag.models.candidate import Candidate, Training
from geardiag.models.kind import History
from geardiag.progress import Progress, say
from geardiag.settings.layout import LOCKS, TRAINING
from geardiag.tracking.lineage import lineage_tags
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.tags import FINGERPRINT, KEY

RESULT = "training"  # The folder among a run's artifacts


def train_once(training: Training, candidate: Candidate, experiment: Experiment) -> None:
    """Fill the candidate's folder: from the run that did this training, or else by training or resuming."""
    root, fingerprint = experiment.store.location.root, training.fingerprint
    scratch = root / TRAINING / fingerprint  # DVC deletes any output that it has not recorded.
    with FileLock(root / LOCKS / f"{fingerprint}.lock"):
        if (run := experiment.finished(fingerprint, FINGERPRINT)) and _download(run, candidate.folder):
            say(f"{candidate.name} was trained before on the same data with the same settings and code, and is reused.")
        else:
            _train(training, Candidate(candidate.name, scratch / RESULT), experiment, scratch / "last.ckpt")
            shutil.copytree(scratch / RESULT, candidate.folder, dirs_exist_ok=True)
        shutil.rmtree(scratch, ignore_errors=True)


def run_of(candidate: Candidate, experiment: Experiment) -> Run:
    """The candidate's finished run. If the store lacks it, it is rebuilt from the candidate's folder."""
    if run := experiment.finished(candidate.key):
        return run
    record = candidate.record
    with experiment.running(
        experiment.resume_or_start(candidate.name, "model", record.fingerprint, record.tags)
    ) as run:
        _complete(run, candidate)
    return run


@dataclass(frozen=True)
class _EpochReporter:
    """A class and not a closure, because DDP sends it to another process."""

    run: Run
    progress: Progress
    epochs: int

    def __call__(self, history: History) -> None:
        self.run.log_history(history)
        latest = "  ".join(f"{name} {value:.3f}" for name, value in history[-1].items() if name.startswith("val/"))
        self.progress.show(len(history), self.epochs, latest)


def _train(training: Training, candidate: Candidate, experiment: Experiment, checkpoint: Path) -> None:
    tags = lineage_tags()
    with experiment.running(experiment.resume_or_start(candidate.name, "model", training.fingerprint, tags)) as run:
        run.describe(training.parameters)
        reporter = _EpochReporter(run, Progress(f"{candidate.name}, epoch"), training.parameters.get("epochs", 0))
        candidate.train(training, checkpoint, reporter, tags)
        _complete(run, candidate)


def _complete(run: Run, candidate: Candidate) -> None:
    run.log_history(candidate.record.history)
    run.log_training_data(candidate.record.parameters)
    run.log({"training_seconds": candidate.record.seconds})
    run.store.client.log_artifacts(run.id, str(candidate.folder), RESULT)
    run.describe(candidate.record.parameters, {KEY: candidate.key})


def _download(run: Run, folder: Path) -> bool:
    """Copy the run's result into the folder, unless somebody has deleted it."""
    if not run.store.client.list_artifacts(run.id, RESULT):
        return False
    with TemporaryDirectory() as scratch:
        shutil.copytree(run.store.client.download_artifacts(run.id, RESULT, scratch), folder, dirs_exist_ok=True)
    return True
