"""An Optuna study that any number of processes share, and that survives the death of any of them."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna
from optuna.trial import TrialState

from geardiag.errors import InputError
from geardiag.search.space import SearchSpace
from geardiag.search.store import StudyStore
from geardiag.settings.sections import Network, Search

POLL_SECONDS = 1
GUIDED_DRAWS = 10  # Of one trial. If all are repeats, it is drawn at random.
MOST_DRAWS = 100

optuna.logging.set_verbosity(optuna.logging.WARNING)
warnings.filterwarnings("ignore", message="The reported value is ignored")  # A resumed trial repeats an epoch.


class SharedStudy:
    def __init__(self, store: StudyStore, name: str, settings: Search, space: SearchSpace) -> None:
        self._store, self._name, self._settings, self._space = store, name, settings, space
        pruner = optuna.pruners.MedianPruner(settings.startup_trials, n_warmup_steps=1)
        self._storage = store.storage()
        with self.alone():
            self.study = optuna.create_study(storage=self._storage, study_name=name, pruner=pruner, load_if_exists=True)
            for parameters in space.first_trials():
                self.study.enqueue_trial(parameters, skip_if_exists=True)

    @contextmanager
    def alone(self) -> Iterator[None]:
        self._store.acquire(self._name, wait=True)
        try:
            yield
        finally:
            self._store.release(self._name)

    def trials(self) -> Iterator[tuple[optuna.Trial, Network]]:
        """This process's share of the budget. The caller tells the study each one's result.

        It ends only when all trials are finished, so that one whose worker dies is still taken over.
        """
        while len(self.finished) < self._settings.trials:
            with self.alone():
                trial = self._take_over() or self._start()
                recipe = self._draw(trial) if trial else None
            if trial and recipe:
                yield trial, recipe
                self._store.release(self._lock_name(trial.number))
            else:
                time.sleep(POLL_SECONDS)

    @property
    def finished(self) -> list[optuna.trial.FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))

    def recipe_of(self, trial: optuna.trial.FrozenTrial) -> Network:
        return self._space.suggest(optuna.trial.FixedTrial(trial.params))

    def best(self) -> optuna.trial.FrozenTrial:
        within_budget = [
            t for t in self.finished if t.number < self._settings.trials and t.state == TrialState.COMPLETE
        ]
        if not within_budget:
            raise InputError("Every trial of the search diverged or failed. Lower the learning rates in search.spaces.")
        return min(within_budget, key=lambda trial: trial.values[0])

    def _take_over(self) -> optuna.Trial | None:
        for running in self.study.get_trials(deepcopy=False, states=(TrialState.RUNNING,)):
            if self._store.acquire(self._lock_name(running.number), wait=False):
                if self.study.trials[running.number].state == TrialState.RUNNING:  # It may just have ended.
                    return optuna.Trial(self.study, running._trial_id)
                self._store.release(self._lock_name(running.number))
        return None

    def _start(self) -> optuna.Trial | None:
        if sum(trial.state != TrialState.WAITING for trial in self.study.trials) >= self._settings.trials:
            return None
        trial = self.study.ask()
        self._store.acquire(self._lock_name(trial.number), wait=True)
        return trial

    def _draw(self, trial: optuna.Trial) -> Network:
        """The trial's recipe, which depends on its number and not its worker. TPE's repeats are drawn again."""
        if "fixed_params" not in self.study.trials[trial.number].system_attrs:
            self._storage.set_trial_system_attr(trial._trial_id, "fixed_params", self._new_parameters(trial.number))
        return self._space.suggest(optuna.Trial(self.study, trial._trial_id))

    def _new_parameters(self, number: int) -> dict[str, Any]:
        tried = [self.recipe_of(t) for t in self.study.trials if t.params and t.number != number]
        for attempt in range(MOST_DRAWS):
            seed = (self._settings.seed + number * MOST_DRAWS + attempt) % 2**32
            sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=self._settings.startup_trials, multivariate=False
            )
            rehearsal = optuna.create_study(
                sampler=sampler if attempt < GUIDED_DRAWS else optuna.samplers.RandomSampler(seed)
            )
            rehearsal.add_trials(self.finished)
            draft = rehearsal.ask()
            recipe = self._space.suggest(draft)
            if all((recipe.architecture, recipe.arguments) != (t.architecture, t.arguments) for t in tried):
                break
        return draft.params

    def _lock_name(self, number: int) -> str:
        return f"{self._name}-trial-{number}"
