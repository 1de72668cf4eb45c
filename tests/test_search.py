from itertools import islice

import optuna
import pytest
from optuna.samplers import RandomSampler
from optuna.trial import TrialState

from geardiag.errors import InputError
from geardiag.networks import DDCNN
from geardiag.search.space import SearchSpace
from geardiag.search.store import open_study_store
from geardiag.search.study import SharedStudy
from geardiag.settings.sections import Network, Search, Space

NETWORKS = {"DDCNN": Network(architecture="DDCNN", epochs=9, learning_rate=5e-4)}
WIDE = Space(kernel_size=(8, 70), dilation_growth=(1, 4), depth=(3, 9), learning_rate=(1e-4, 3e-3))


def open_study(folder, trials=12, space=WIDE, length=3201):
    settings = Search(trials=trials, startup_trials=4, epochs=1, seed=0, spaces={"DDCNN": space})
    store = open_study_store(folder / "journal.log", folder / "locks")
    return SharedStudy(store, "study", settings, SearchSpace(settings.spaces, NETWORKS, length))


def finish(study):
    for trial, recipe in study.trials():
        study.study.tell(trial, abs(recipe.arguments["kernel_size"] - 25) + recipe.arguments["depth"])
    return [study.recipe_of(trial) for trial in study.finished]


def test_the_papers_setting_comes_first(tmp_path):
    first = finish(open_study(tmp_path, trials=2))[0]
    assert (first.arguments, first.learning_rate) == ({"kernel_size": 40, "dilation_growth": 2, "depth": 6}, 5e-4)


@pytest.mark.parametrize("length", [60, 3201])
def test_trials_are_distinct_and_every_shape_exists(tmp_path, length):
    shapes = [
        DDCNN.shape_for(length, **recipe.arguments) for recipe in finish(open_study(tmp_path, trials=25, length=length))
    ]
    assert len(set(shapes)) == 25
    assert all((shape.kernel_size - 1) * shape.dilations[-1] < 2 * length for shape in shapes)


def test_a_dead_workers_trial_is_taken_over_and_the_study_ends_the_same(tmp_path):
    dying = open_study(tmp_path / "killed")
    for trial, recipe in islice(dying.trials(), 7):
        if trial.number < 6:
            dying.study.tell(trial, abs(recipe.arguments["kernel_size"] - 25) + recipe.arguments["depth"])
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


def test_options_are_drawn_from_ranges_and_choices_and_start_at_the_networks_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "drawn.py").write_text("def Net(channels, length, outputs, hidden=8, dropout=0.0, pool='max'): ...")
    space = Space(options={"hidden": (4, 64), "dropout": (0, 0.5), "pool": ("mean", "max")})
    networks = {"Net": Network(architecture="drawn:Net", epochs=1, learning_rate=0.01, options={"hidden": 16})}
    search, study = SearchSpace({"Net": space}, networks, 100), optuna.create_study(sampler=RandomSampler(0))
    study.enqueue_trial(*search.first_trials())
    first, *others = (search.suggest(study.ask()).arguments for _ in range(20))
    assert first == {"hidden": 16, "dropout": 0, "pool": "max"}
    assert all(
        type(each["hidden"]) is int and 4 <= each["hidden"] <= 64 and 0 < each["dropout"] <= 0.5 for each in others
    )
    assert {each["pool"] for each in others} == {"mean", "max"}


def test_a_space_without_a_possible_shape_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"search\.spaces\.DDCNN"):
        open_study(tmp_path, space=WIDE.model_copy(update={"dilation_growth": (4, 4), "depth": (8, 9)}))
