"""A search as nested MLflow runs. A trial that any study has run before is replayed from its run."""

import math
from functools import cache, partial
from itertools import count, takewhile
from typing import cast

import optuna
from optuna.trial import FrozenTrial, TrialState

from geardiag.errors import NetworkError
from geardiag.files import digest
from geardiag.imports import code_hashes
from geardiag.models.candidate import Training
from geardiag.models.data import TrainingData
from geardiag.models.kind import History
from geardiag.models.trainer import fit_network
from geardiag.progress import say
from geardiag.search.space import SearchSpace
from geardiag.search.store import open_study_store
from geardiag.search.study import SharedStudy
from geardiag.settings.layout import LOCKS, SCRATCH, STUDY
from geardiag.settings.params import SEARCHED, Params
from geardiag.settings.sections import Network
from geardiag.tracking.lineage import lineage_tags
from geardiag.tracking.runs import Experiment, Run
from geardiag.tracking.tags import DESCRIPTION, KEY, TRIAL_STATE

CHECKPOINTS = SCRATCH / "search"


class TrackedSearch:
    """The search of the pipeline in the current folder. Any number of processes may `work` on it at once."""

    def __init__(self, params: Params, experiment: Experiment) -> None:
        assert params.search
        self._params, self._settings, self._experiment = params, params.search, experiment
        self._data = cache(partial(TrainingData.load, params))
        self._tags = lineage_tags()
        self._networks = networks = {name: params.networks[name] for name in params.search.spaces}
        # The budget is left out, so that a larger one continues the same study.
        self._name = digest(
            params.search.model_dump(exclude={"trials"}),
            {name: self._training(network).fingerprint for name, network in networks.items()},
            code_hashes([SharedStudy.__module__]),
        )
        length = min(self._training(network).data.window.length for network in networks.values())
        space = SearchSpace(params.search.spaces, params.networks, length)
        self.study = SharedStudy(open_study_store(STUDY, LOCKS), self._name, params.search, space)

    def work(self) -> Network:
        """Run trials until the budget is spent. Returns the best one's recipe, with its network's epochs."""
        with self.study.alone():
            parent = self._experiment.resume_or_start("search", "search", self._name, self._tags, shared=True)
            for network in self._networks.values():  # Before workers on other machines can race to name the data
                parent.log_training_data(self._training(network).parameters)
        with self._experiment.running(parent):
            parent.describe({"study": self._name, **self._settings.model_dump(exclude={"trials", "spaces"})})
            for trial, recipe in self.study.trials():
                self._run_trial(trial, recipe, parent)
            with self.study.alone():
                self._conclude(parent)
        return self.study.recipe_of(self.study.best())

    def _training(self, recipe: Network) -> Training:
        """A trial's brief training. It has one device, as the workers are the parallelism."""
        brief, settings = recipe.model_copy(update={"epochs": self._settings.epochs}), self._params.train
        data = self._data(recipe.dataset or self._params.dataset)
        return Training.plan(brief, settings.model_copy(update={"devices": 1}), data, settings.seeds[0])

    def _run_trial(self, trial: optuna.Trial, recipe: Network, parent: Run) -> None:
        training, number = self._training(recipe), trial.number
        checkpoint = CHECKPOINTS / f"{self._name}-{number}.ckpt"
        with self._experiment.running(self._run_of(training, number, parent)) as run:

            def on_epoch(history: History) -> None:
                run.log_history(history)
                self._report(trial, [epoch["val/loss"] for epoch in history])

            try:
                losses = self._replay(trial, run)
                if len(losses) < self._settings.epochs:
                    brief, settings = cast(Network, training.kind.recipe), training.kind.settings
                    trained = fit_network(brief, training.data, settings, training.seed, checkpoint, on_epoch)
                    losses = [epoch["val/loss"] for epoch in trained.history]
                result = self.study.study.tell(trial, min(losses))
            except (optuna.TrialPruned, NetworkError) as error:
                if isinstance(error, NetworkError):
                    say(str(error))
                result = self.study.study.tell(trial, state=TrialState.PRUNED)
            self._log_result(run, training, result)
        checkpoint.unlink(missing_ok=True)
        outcome = f"val/loss {_lowest_loss(result):.3f}, {result.state.name.lower()}"
        say(f"Trial {number + 1} of {self._settings.trials}: {_in_words(recipe)}: {outcome}")

    def _replay(self, trial: optuna.Trial, run: Run) -> list[float]:
        """Report the epochs that the run holds already, and return their losses."""
        stored, reported = run.series("val/loss"), len(self.study.study.trials[trial.number].intermediate_values)
        losses = [stored[epoch] for epoch in takewhile(stored.__contains__, count(1))]
        for epochs in range(max(reported, 1), len(losses) + 1):
            self._report(trial, losses[:epochs])
        return losses

    def _report(self, trial: optuna.Trial, losses: list[float]) -> None:
        """Tell the study the latest epoch's loss, and raise if the trial should stop."""
        trial.report(losses[-1], len(losses) - 1)
        if math.isnan(losses[-1]) or (len(losses) < self._settings.epochs and trial.should_prune()):
            raise optuna.TrialPruned

    def _run_of(self, training: Training, number: int, parent: Run) -> Run:
        tags = self._tags | {"mlflow.parentRunId": parent.id}
        run = self._experiment.resume_or_start(f"trial-{number}", "trial", _key(training), tags, shared=True)
        run.describe(training.parameters)
        run.log_training_data(training.parameters)
        return run

    def _log_result(self, run: Run, training: Training, trial: FrozenTrial) -> None:
        run.log_series("val/loss", {step + 1: loss for step, loss in trial.intermediate_values.items()})
        losses = run.series("val/loss")  # Another study may have let it run for longer.
        name, state = f"trial-{trial.number}", "complete" if len(losses) == self._settings.epochs else "pruned"
        if state == "complete":  # A pruned trial had fewer epochs, so it is not ranked with these.
            run.log({"best/val/loss": min(losses.values())})
        name += "" if state == "complete" else " (pruned)"
        run.describe(tags={"mlflow.runName": name, TRIAL_STATE: state, KEY: _key(training)})

    def _conclude(self, parent: Run) -> None:
        """Complete the runs of trials whose worker died, or that this store lacks. The study is the truth."""
        for trial in self.study.finished:
            training = self._training(self.study.recipe_of(trial))
            if not self._experiment.finished(_key(training)):
                with self._experiment.running(self._run_of(training, trial.number, parent)) as run:
                    self._log_result(run, training, trial)
        best = self.study.best()
        parent.log({"best/val/loss": _lowest_loss(best), "best/trial": best.number})
        recipe = self.study.recipe_of(best)
        shape = f"{_in_words(recipe)}, learning_rate {recipe.learning_rate:.2g}"
        note = f"The best is trial-{best.number}: `{shape}`. It is trained in full as the run `{SEARCHED}`."
        parent.describe(tags={"best": shape, DESCRIPTION: note})


def _in_words(recipe: Network) -> str:
    return ", ".join([recipe.architecture, *(f"{name} {value}" for name, value in recipe.arguments.items())])


def _key(training: Training) -> str:
    return f"trial-{training.fingerprint}"


def _lowest_loss(trial: FrozenTrial) -> float:
    return min(trial.intermediate_values.values(), default=math.nan)
