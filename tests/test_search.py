from itertools import islice

import pytest
from optuna.trial import TrialState

from geardiag.errors import InputError
from geardiag.settings.sections import Network, Search, Space
from geardiag.settings.shapes import why_impossible
from geardiag.training.search import SharedStudy
from geardiag.training.space import SearchSpace, shape_of
from geardiag.training.study_store import open_study_store

NETWORKS = {"DDCNN": Network(architecture="DDCNN", epochs=9, learning_rate=5e-4)}
WIDE = Space(kernel_size=(8, 70), dilation_growth=(1, 4), depth=(3, 9), learning_rate=(1e-4, 3e-3))


def open_study(folder, trials=12, space=WIDE, length=3201):
    settings = Search(trials=trials, startup_trials=4, epochs=1, seed=0, spaces={"DDCNN": space})
    store = open_study_store(folder / "journal.log", folder / "locks")
    return SharedStudy(store, "study", settings, SearchSpace(settings.spaces, NETWORKS, length))


def finish(study):
    for trial, recipe in study.trials():
        study.study.tell(trial, abs(recipe.kernel_size - 25) + recipe.depth)
    return [study.recipe_of(trial) for trial in study.finished]


def test_the_papers_setting_comes_first(tmp_path):
    first = finish(open_study(tmp_path, trials=2))[0]
    assert (first.options, first.learning_rate) == ({"kernel_size": 40, "dilation_growth": 2, "depth": 6}, 5e-4)


@pytest.mark.parametrize("length", [60, 3201])
def test_trials_are_distinct_and_every_shape_exists(tmp_path, length):
    shapes = [shape_of(recipe, length) for recipe in finish(open_study(tmp_path, trials=25, length=length))]
    assert len(set(shapes)) == 25
    assert not any(why_impossible("DDCNN", length, shape) for shape in shapes)


def test_a_dead_workers_trial_is_taken_over_and_the_study_ends_the_same(tmp_path):
    dying = open_study(tmp_path / "killed")
    for trial, recipe in islice(dying.trials(), 7):
        if trial.number < 6:
            dying.study.tell(trial, abs(recipe.kernel_size - 25) + recipe.depth)
    dying._store.release("study-trial-6")  # As the system does when a process dies
    with (tmp_path / "killed/journal.log").open("a") as journal:
        journal.write('{"op_code": 4, "half a li')
    resumed = open_study(tmp_path / "killed")
    assert finish(resumed) == finish(open_study(tmp_path / "undisturbed"))
    assert [trial.state for trial in resumed.study.trials] == [TrialState.COMPLETE] * 12


def test_a_live_workers_trial_is_left_alone(tmp_path):
    first, second = open_study(tmp_path), open_study(tmp_path)
    assert [next(study.trials())[0].number for study in (first, second)] == [0, 1]


def test_a_larger_budget_continues_the_study(tmp_path):
    assert finish(open_study(tmp_path, trials=5)) == finish(open_study(tmp_path, trials=8))[:5]


def test_a_space_without_a_possible_shape_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"search\.spaces\.DDCNN"):
        open_study(tmp_path, space=WIDE.model_copy(update={"dilation_growth": (4, 4), "depth": (8, 9)}))
