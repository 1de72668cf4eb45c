import hashlib
import re
import shlex

import pytest

from geardiag.tracking.location import Location
from geardiag.tracking.store import Store

pytestmark = pytest.mark.xdist_group("quick")


@pytest.fixture(scope="module")
def challenged(quick, tmp_path_factory):
    """Version 1 is champion. Version 2 is a poorer model, of another dataset and split."""
    project = quick.copy(tmp_path_factory.mktemp("challenged") / "project")
    project.set({"baselines.ExtraTrees.segments": 2, "dataset": "A", "split.seed": 1})
    project.run("dvc", "repro")
    return project


@pytest.fixture
def project(challenged, tmp_path):
    return challenged.copy(tmp_path / "project")


def champion(project):
    return project.query("SELECT version FROM registered_model_aliases WHERE alias = 'champion'")[0][0]


def labels(project):
    """What the leaderboard says of the registered runs."""
    return sorted(value for (value,) in project.query("SELECT value FROM tags WHERE key = 'registry'"))


def test_the_report_says_that_its_model_is_not_the_one_in_use(challenged):
    page = " ".join((challenged.folder / "reports/index.html").read_text().split())
    assert "version 2 of gear-diagnosis, and <b>the challenger</b>. The champion, which is in use, is version 1" in page


def test_a_first_model_that_the_gate_refuses_is_not_sent_back_to_it(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    project.set({"tracking.model": "strict", "promotion.min_cycles": 500})
    output = project.run("dvc", "repro").stdout
    for text in (output, (project.folder / "reports/index.html").read_text()):
        assert "There are 144 cycles that neither model learned from, and the gate needs 500." in text
    assert "geardiag promote" not in output
    assert "--model models:/strict@challenger" in output


def test_a_scratch_experiment_ends_with_commands_that_work(quick, tmp_path):
    project = quick.copy(tmp_path / "project")
    output = project.run("dvc", "exp", "run", "--temp", "-S", "baselines.ExtraTrees.segments=8").stdout
    assert ".dvc/tmp" not in output.partition("Next:")[2]
    apply, show = (shlex.split(line, comments=True) for line in re.findall(r"^  (dvc exp .*)", output, re.MULTILINE))
    columns = project.run(*show, "--csv").stdout.splitlines()[0].split(",")
    assert {"best.selection_loss", "baselines.ExtraTrees.segments"} <= set(columns)
    assert len(columns) < 15
    project.run(*apply)
    assert "is version 2 of" in (project.folder / "reports/index.html").read_text()


def test_a_worse_challenger_is_refused_on_cycles_that_neither_learned(project):
    project.set({"promotion.min_accuracy": None, "promotion.min_recall": None, "promotion.max_missed_faults": None})
    done = project.run("geardiag", "promote", status=1)
    assert "against the champion" in done.stderr
    # Of the challenger's 24 test cycles, the champion trained on most.
    assert 120 <= int(re.search(r"neither model learned from +(\d+)", done.stdout)[1]) < 132
    assert champion(project) == 1
    ((outcome,),) = project.query("SELECT value FROM model_version_tags WHERE key = 'gate' AND version = 2")
    assert outcome.startswith("refused: ") and "against the champion" in outcome


@pytest.mark.parametrize(
    ("floor", "value", "reason"),
    [
        ("min_cycles", 500, "neither model learned from"),
        ("min_recall", 1, "recall of"),
        ("min_accuracy", 1, "accuracy"),
    ],
)
def test_floors_refuse_with_their_reason(project, floor, value, reason):
    project.set({f"promotion.{floor}": value})
    assert reason in project.run("geardiag", "promote", status=1).stderr


def test_forcing_gating_and_rolling_back_are_all_recorded(project):
    project.run("git", "config", "user.name", "someone")
    assert "--reason" in project.run("geardiag", "promote", "--force", status=2).stderr
    project.run("geardiag", "promote", "--force", "--reason", "the pressure sensors are out")
    assert "version 2 (not gated: forced)" in project.run("geardiag", "models").stdout
    assert labels(project) == ["champion v2", "v1"]
    project.run("geardiag", "promote", "1")
    assert labels(project) == ["challenger v2", "champion v1"]
    project.run("geardiag", "rollback", "--reason", "too soon")
    assert champion(project) == 2
    project.run("geardiag", "rollback")
    assert champion(project) == 1
    assert "no earlier champion" in project.run("geardiag", "rollback", status=2).stderr
    listing = project.run("geardiag", "models").stdout
    assert re.search(r"\d{4}-\d\d-\d\d .* version 2 forced by someone: the pressure sensors are out", listing)
    assert "rolled back from version 1 to version 2 by someone: too soon" in listing
    assert "The champion is version 1 (restored by a rollback from version 2)." in listing
    shown = project.query("SELECT value FROM registered_model_tags WHERE key NOT LIKE 'mlflow.%' ORDER BY key")
    assert shown[-1] == ("rolled back from version 2 to version 1 by someone: No reason given",)


def test_an_alias_moved_in_the_ui_is_honoured_and_shown_as_not_gated(project):
    Store(Location(project.folder)).client.set_registered_model_alias("gear-diagnosis", "champion", "2")
    assert project.diagnose("leak.csv")[0]["model"] == "models:/gear-diagnosis/2"
    assert "version 2 (not gated" in project.run("geardiag", "models").stdout
    project.run("geardiag", "rollback")
    assert champion(project) == 1


def test_following_the_card_in_a_fresh_clone_rebuilds_the_model(project, tmp_path):
    project.run("geardiag", "export", tmp_path / "model", "--version", "challenger")
    card = (tmp_path / "model/model_card.md").read_text()
    assert "had uncommitted changes" in card
    clone = project.clone(tmp_path / "clone")
    clone.variables["PYTHONHASHSEED"] = "9"  # So that no set's order reaches the model
    clone.run("git", "checkout", re.search(r"commit `(\w+)`", card)[1])
    (clone.folder / "params.yaml").write_bytes((tmp_path / "model/params.yaml").read_bytes())
    clone.run(*re.search(r"Run `(.+?)`", card)[1].split())
    graph, digest = re.search(r"`(\S+)` then has the SHA-256 `(\w+)`", card).groups()
    assert hashlib.sha256((clone.folder / graph).read_bytes()).hexdigest() == digest


def test_the_listing_copes_with_what_was_done_in_the_ui(project):
    store = Store(Location(project.folder))
    store.client.set_registered_model_tag("gear-diagnosis", "history.note", "checked on the rig")
    store.client.set_model_version_tag("gear-diagnosis", "2", "test_accuracy", "good")
    with store.as_default():
        first = store.client.get_model_version("gear-diagnosis", "1")
        store.client.create_model_version("gear-diagnosis", first.source, first.run_id)
    rows = {line.split()[0]: line for line in project.run("geardiag", "models").stdout.splitlines() if line}
    assert rows["1"].count("%") == 3
    assert rows["3"].split()[1:] == rows["1"].split()[2:]
