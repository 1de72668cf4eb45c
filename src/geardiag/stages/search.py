"""Search the dilated networks' shapes and learning rates. `geardiag worker` runs the same trials."""

import math
import shutil
from dataclasses import asdict

import optuna
from optuna.trial import FrozenTrial, TrialState

from geardiag.settings.layout import BEST_TRIAL, LOCKS, SCRATCH, STUDY
from geardiag.settings.params import Params
from geardiag.settings.sections import Network
from geardiag.stages.progress import say
from geardiag.stages.workbench import describe, load_data, open_experiment
from geardiag.tracking.lineage import lineage_tags
from geardiag.tracking.runs import Run
from geardiag.tracking.tags import KEY
from geardiag.training.fingerprint import fingerprint
from geardiag.training.fit import History, fit_network
from geardiag.training.search import SharedStudy
from geardiag.training.space import SearchSpace, shape_of
from geardiag.training.study_store import open_study_store


def run(params: Params) -> None:
    search = TrackedSearch(params)
    search.work()
    STUDY.parent.mkdir(parents=True, exist_ok=True)
    STUDY.touch()  # DVC wants its output, even if the study is on a server.
    BEST_TRIAL.write_text(search.study.recipe_of(search.study.best()).model_dump_json(indent=1))


class TrackedSearch:
    def __init__(self, params: Params) -> None:
        assert params.search
        self._params, self._settings = params, params.search
        self._data, self._experiment = load_data(params, params.dataset), open_experiment(params)
        self._seed = params.train.seeds[0]
        networks = {
            name: describe(params, params.networks[name], self._data, self._seed) for name in params.search.spaces
        }
        # The budget is left out, so that a larger one continues the same study.
        self._name = fingerprint(params.search.model_dump(exclude={"trials"}), networks)
        self._scratch = SCRATCH / "search" / self._name
        space = SearchSpace(params.search.spaces, params.networks, self._data.window.length)
        self.study = SharedStudy(open_study_store(STUDY, LOCKS), self._name, params.search, space)
        self._tags = lineage_tags()

    def work(self) -> None:
        with self.study.alone():
            parent = self._experiment.resume_or_start("search", "search", self._name, self._tags, shared=True)
        with self._experiment.running(parent):
            parent.describe({"study": self._name, **self._settings.model_dump(exclude={"trials", "spaces"})})
            for trial, recipe in self.study.trials():
                self._run_trial(trial, recipe, parent)
            with self.study.alone():
                self._conclude(parent)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _run_trial(self, trial: optuna.Trial, recipe: Network, parent: Run) -> None:
        brief = recipe.model_copy(update={"epochs": self._settings.epochs})
        label = f"Trial {trial.number + 1} of {self._settings.trials} (trial-{trial.number})"
        with self._experiment.running(self._trial_run(trial.number, brief, parent)) as run:

            def on_epoch(history: History) -> None:
                run.log_history(history)
                trial.report(history[-1]["val/loss"], len(history) - 1)
                if math.isnan(history[-1]["val/loss"]) or (len(history) < brief.epochs and trial.should_prune()):
                    raise optuna.TrialPruned

            self._scratch.mkdir(parents=True, exist_ok=True)
            one_device = self._params.train.model_copy(update={"devices": 1})  # Workers are the parallelism.
            try:
                checkpoint = self._scratch / f"{trial.number}.ckpt"
                history = fit_network(brief, self._data, one_device, self._seed, checkpoint, on_epoch).history
                result = self.study.study.tell(trial, min(epoch["val/loss"] for epoch in history))
            except optuna.TrialPruned:
                result = self.study.study.tell(trial, state=TrialState.PRUNED)
            self._log_result(run, result)
        shape = ", ".join(f"{name} {value}" for name, value in brief.options.items())
        say(f"{label}: {brief.architecture}, {shape}: val/loss {_lowest_loss(result):.3f}, {result.state.name.lower()}")

    def _trial_run(self, number: int, brief: Network, parent: Run) -> Run:
        tags = self._tags | {"mlflow.parentRunId": parent.id}
        run = self._experiment.resume_or_start(f"trial-{number}", "trial", f"{self._name}-{number}", tags, shared=True)
        shape = asdict(shape_of(brief, self._data.window.length))
        run.describe(describe(self._params, brief, self._data, self._seed) | shape)
        return run

    def _log_result(self, run: Run, trial: FrozenTrial) -> None:
        run.log_series("val/loss", {step + 1: loss for step, loss in trial.intermediate_values.items()})
        run.log({"best/val/loss": _lowest_loss(trial)})
        run.describe(tags={"trial.state": trial.state.name.lower(), KEY: f"{self._name}-{trial.number}"})

    def _conclude(self, parent: Run) -> None:
        """The study is the truth. Complete the runs of trials whose worker died, or that this store lacks."""
        for trial in self.study.finished:
            if not self._experiment.finished(f"{self._name}-{trial.number}"):
                brief = self.study.recipe_of(trial).model_copy(update={"epochs": self._settings.epochs})
                with self._experiment.running(self._trial_run(trial.number, brief, parent)) as run:
                    self._log_result(run, trial)
        best = self.study.best()
        parent.log({"best/val/loss": _lowest_loss(best), "best/trial": best.number})


def _lowest_loss(trial: FrozenTrial) -> float:
    return min(trial.intermediate_values.values())
