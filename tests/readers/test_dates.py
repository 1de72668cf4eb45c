from datetime import datetime, timedelta

import pytest

from geardiag.errors import InputError
from geardiag.readers.clock import parse_dates

MARCH_4 = datetime(2026, 3, 4)


@pytest.mark.parametrize(
    "text",
    [
        *["2026-03-04", "2026/3/4", "20260304", "2026.03.04", "2026-03-04T01:00:00+01:00", "2026-03-04 00:00", "46085"],
        *["04.03.2026", "4.3.26", "4. 3. 2026", "4 March 2026", "Mar 4, 2026", "04-Mar-26", "4. März 2026"],
        "Wednesday, March 4th, 2026 12:00 AM",
    ],
)
def test_a_date_in_any_spelling(text):
    assert parse_dates([text, " "]) == [MARCH_4, None]


def test_one_date_shows_the_order_of_all():
    assert parse_dates(["4/3/2026", "13/3/2026 14:30"]) == [MARCH_4, datetime(2026, 3, 13, 14, 30)]
    assert parse_dates(["3/4/26", "3/13/26", "2026-03-04"]) == [MARCH_4, datetime(2026, 3, 13), MARCH_4]


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d", "%d-%m-%y", "%d/%m/%y", "%m-%d-%y"])
def test_a_run_of_dates_shows_where_a_short_year_stands(spelling):
    days = [datetime(2026, 11, 20) + timedelta(n) for n in range(25)]
    assert parse_dates([day.strftime(spelling) for day in days]) == days


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["3/3/2026", "3/4/2026"], "'3/4/2026' may have the day or the month first"),
        (["13/3/2026", "3/13/2026"], "13/3/2026 cannot have the month first, and 3/13/2026 not the day"),
        (["26-11-27"], "may have the day or the year first"),
        (["26-01-15", "26-02-15"], "may have the day or the year first"),
        (["31.02.2026"], "is not a date"),
        (["soon"], "is not a date"),
        (["March 2026"], "lacks its day"),
    ],
)
def test_a_date_is_never_guessed(texts, cause):
    with pytest.raises(InputError, match=cause):
        parse_dates(texts)
