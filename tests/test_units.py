"""A unit's status follows from every outcome in its history."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geardiag.errors import InputError
from geardiag.fleet.rows import Row
from geardiag.fleet.units import LEVELS, NEED_ATTENTION, Unit
from geardiag.inference.task import Target
from geardiag.reports.forecasts import unit_as_lines, unit_as_text

from fleets import BORE, DAY, LEAK, MODEL, as_listed, followed, line, spoilt, unit

WEARING = 0.1 * np.arange(82)  # With 19 cycles left
WORSE = st.sampled_from(["refused", "incomplete", "unfamiliar"]) | st.floats(11, 20)


def level(found):
    return next(n for n, statuses in enumerate(LEVELS) if found.status in statuses)


@st.composite
def any_history(draw):
    """Wear at any pace, with bad cycles and repairs anywhere."""
    cycles = draw(st.integers(1, 60))
    leaks = (draw(st.floats(0, 9)) + draw(st.sampled_from([0, 0.05, 0.2])) * np.arange(cycles)).clip(max=19)
    repaired = draw(st.dictionaries(st.integers(0, cycles - 1), st.sampled_from(["yes", "bore", "OK"]), max_size=2))
    outcomes = unit(leaks, seed=draw(st.integers(0, 99)), repaired=[repaired.get(n, "") for n in range(cycles)])
    for n, how in draw(st.dictionaries(st.integers(0, cycles - 1), WORSE, max_size=4)).items():
        outcomes[n] = spoilt(outcomes[n], how)
    return outcomes


@settings(max_examples=300)
@given(any_history(), st.lists(WORSE, min_size=1, max_size=15))
def test_worse_last_cycles_never_make_a_unit_less_urgent_and_no_size_is_impossible(outcomes, endings):
    worse = list(outcomes)
    for n, how in zip(range(len(outcomes))[::-1], endings, strict=False):
        status = getattr(outcomes[n], "answer", {}).get("status")
        if status in ("ok", "undetermined") or (status and isinstance(how, float)):
            worse[n] = spoilt(outcomes[n], how)
    (before,), (after,) = followed(outcomes), followed(worse)
    assert after.status in NEED_ATTENTION and level(after) <= level(before)
    for each in unit_as_lines(before) + unit_as_lines(after):
        low, high = (0, 20) if each["target"] == "leak" else (1, 3)
        if each["value"] is not None:
            assert low <= each["value_interval"][0] <= each["value"] <= each["value_interval"][1] <= high


@given(any_history(), st.lists(WORSE, min_size=1, max_size=15))
def test_nor_do_bad_cycles_that_are_appended(outcomes, endings):
    more = unit(np.ones(len(outcomes) + len(endings)))[len(outcomes) :]
    (before,), (after,) = followed(outcomes), followed([*outcomes, *map(spoilt, more, endings)])
    assert after.status in NEED_ATTENTION and level(after) <= level(before)


def test_unfamiliar_cycles_at_the_promised_rate_call_for_attention_in_under_5_percent_of_checks():
    (whole,) = followed(unit(np.ones(1000), unfamiliar=np.random.default_rng(0).choice(1000, 20, replace=False)))
    histories = (replace(whole.history, entries=whole.history.entries[n - 20 : n]) for n in range(20, 1000))
    assert 0.02 < np.mean([Unit.of(each, MODEL).status in NEED_ATTENTION for each in histories]) < 0.05


def test_cycles_that_are_often_unfamiliar_call_for_attention_at_every_check():
    outcomes = unit(np.ones(60), unfamiliar=range(0, 60, 4))
    assert {followed(outcomes[:n])[0].status for n in range(12, 60)} == {"unfamiliar"}


def test_a_fault_stands_until_a_repair_of_that_part_explains_it():
    def status(cycles, mark=""):
        leaks = np.where(np.arange(cycles) == 20, 19, 1)
        return followed(unit(leaks, repaired=[mark if n == 25 else "" for n in range(cycles)]))[0].status

    assert [status(22), status(60), status(60, "bore")] == ["fault", "earlier_fault", "earlier_fault"]
    assert [status(60, "leak"), status(60, "yes"), status(28, "yes")] == ["steady", "steady", "too_short"]


def test_a_class_of_fault_counts_beside_steady_numbers():
    seal = Target("seal", ("sound", "torn"), "sound")
    model = SimpleNamespace(**vars(MODEL) | {"targets": (seal, LEAK, BORE)})
    outcomes = unit(np.ones(40), repaired=[""] * 35 + ["torn"] + [""] * 4)
    for n, each in enumerate(outcomes):
        each.answer["targets"]["seal"] = {"value": "torn" if 25 <= n < 35 else "sound"}
    (failing,), (repaired,) = followed(outcomes[:35], model), followed(outcomes, model)
    assert unit_as_text(failing).startswith("A: FAULT. Inspect it for torn before its next use.")
    assert [each["status"] for each in unit_as_lines(failing)] == ["warning", "warning"]
    assert repaired.status == "steady"


def test_cycles_that_were_not_seen_count_as_use():
    outcomes = unit(0.1 * np.arange(92), scatter=0.005)
    found = line([*outcomes[:82], *(spoilt(each, "refused") for each in outcomes[82:])])
    assert (found["unit_status"], found["status"], found["last_status"]) == ("not_seen", "warning", "refused")
    assert (found["cycles_to_limit"], found["value"]) == (pytest.approx(9, abs=2), pytest.approx(9.1, abs=0.2))
    assert found["advice"].startswith("Not seen since 2026-02-10, in cycle 82.")


def test_an_undetermined_cycle_is_not_steady_but_raises_no_alarm():
    (found,) = followed(unit([*np.ones(30), 10]))
    assert found.status == "undetermined" and found.status not in NEED_ATTENTION


@pytest.mark.parametrize(
    "text", ["No fault found", "not repaired", "OK", "tyre changed", "leak not repaired", "leak checked", "yes?", "17"]
)
def test_other_text_under_repaired_is_shown_and_changes_nothing(text):
    found = line(unit(WEARING, repaired=[""] * 78 + [text] + [""] * 3, scatter=0.005))
    assert (found["status"], found["cycles_to_limit"]) == ("warning", pytest.approx(19, abs=2))
    assert f'Row 80 says "{text}"' in found["notes"][-1]


def test_a_repair_counts_on_a_row_whose_file_is_refused():
    outcomes = unit([*WEARING, *np.full(4, 8)], repaired=[""] * 82 + ["yes"] + [""] * 3)
    outcomes[82] = spoilt(outcomes[82], "refused")
    assert line(outcomes)["cycles"] == 3


def test_a_repair_after_the_last_cycle_clears_nothing():
    found = line(unit(WEARING, repaired=[""] * 81 + ["2026-06-01"]))
    assert found["status"] == "warning" and "No cycle has been recorded since its repair" in found["notes"][-1]


@pytest.mark.parametrize("dates", [{}, {"date": None}])
def test_a_count_that_starts_again_is_refused_by_row_unless_a_repair_explains_it(dates):
    counts = [str(n) for n in [*range(9000, 9030), *range(1, 83)]]
    leaks, marks = [*np.ones(30), *WEARING], [""] * 30 + ["yes"] + [""] * 81
    with pytest.raises(InputError, match="Row 32: the cycle_count of A falls from 9029 to 1"):
        line(unit(leaks, cycle_count=counts, **dates))
    found = line(unit(leaks, cycle_count=counts, repaired=marks, scatter=0.005, **dates))
    assert found["cycles_to_limit"] == pytest.approx(19, abs=2)


@pytest.mark.parametrize("heading", ["flight_date", "Flown", "Datum"])
def test_dates_under_another_heading_put_the_rows_in_order(heading):
    plain = unit(WEARING)
    dates = [each.read.sheet_row["date"] for each in plain]
    others = {"installed": ["2020-01-01"] * 82, "hours": [str(30_000 - n) for n in range(82)]}
    assert line(as_listed(unit(WEARING, date=None, **{heading: dates}, **others)[::-1])) == line(plain)
    with pytest.raises(InputError, match="Say which to use"):
        line(unit(WEARING, date=None, **{heading: dates}, due=dates[::-1]))


def test_a_copy_counts_once_and_is_no_news_of_a_later_day():
    outcomes = unit(np.ones(30))
    copies = [replace(each, read=replace(each.read, signals=outcomes[0].read.signals)) for each in outcomes]
    assert (line(copies[:12])["status"], line(copies[:12])["cycles"]) == ("too_short", 1)
    stuck = line([*outcomes[:20], *copies[20:]])
    assert (stuck["unit_status"], stuck["cycles"]) == ("not_seen", 20) and "count only once" in stuck["notes"][-1]


def test_a_row_with_no_file_and_no_date_stays_between_its_neighbours():
    outcomes = unit(np.ones(30), date=["" if n == 10 else str(DAY.replace(day=n + 1).date()) for n in range(30)])
    outcomes[10] = spoilt(outcomes[10], "refused")
    assert line(outcomes)["unit_status"] == "steady"


def count_of(text):
    return Row(2, "a.csv", "ok", None, "", None, {"cyclecount": text}, None).count


@pytest.mark.parametrize("text", ["1001", "1001.0", "1,001", "1.001", "1 001", "1'001", "1.001E+03"])
def test_a_count_is_read_as_spreadsheets_write_it(text):
    assert count_of(text) == 1001


@pytest.mark.parametrize("text", ["12.000", "12,000", "12.5", "-3", "inf", "about 12"])
def test_a_count_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match="whole number"):
        count_of(text)
