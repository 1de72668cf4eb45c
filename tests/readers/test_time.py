import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from geardiag.readers.resample import own_rate, resample, sample_count

STEPS = np.arange(120)
STAMPS = pd.Timestamp("2024-02-01 23:59:59.5") + pd.to_timedelta(10 * STEPS, "ms")
CLOCKS = {
    "late start": {"time [s]": 500 + STEPS / 100},
    "index": {"Time": STEPS + 1},
    "named index": {"sample": STEPS},
    "absent": {},
    "ISO": {"timestamp": STAMPS.strftime("%Y-%m-%dT%H:%M:%S.%f+01:00")},
    "day first": {"time": STAMPS.strftime("%d.%m.%Y %H:%M:%S,%f")},
    "month first": {"time": STAMPS.strftime("%m/%d/%Y %I:%M:%S.%f %p")},
    "time of day": {"time": STAMPS.strftime("%H:%M:%S.%f")},
    "epoch seconds": {"timestamp": 1.7e9 + STEPS / 100},
    "epoch milliseconds": {"timestamp": 1_700_000_000_000 + 10 * STEPS},
    "temperature named T": {"T": 40 + np.sin(STEPS)},
}


def tone(frequency, times):
    return np.sin(2 * np.pi * frequency * times)


def at_100_hz(times, values):
    result = resample(times, values, 100, sample_count(times, 100))
    return np.arange(len(result))[30:-30] / 100, result[30:-30]


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_every_kind_of_clock_passes_samples_through(clock, stroke, read, signals_of):
    frame = stroke().drop(columns="time [s]").assign(**clock)
    assert_array_equal(read(frame), signals_of(frame))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(rate=st.floats(180, 5000), kept=st.floats(0.1, 10), removed=st.floats(51, 85))
def test_a_tone_above_the_new_nyquist_rate_is_removed_and_a_low_one_kept(rate, kept, removed):
    times = np.arange(int(2 * rate)) / rate
    new_times, values = at_100_hz(times, tone(kept, times) + tone(removed, times))
    assert_allclose(values, tone(kept, new_times), atol=5e-3)


def test_uneven_steps_do_not_alias():
    times = np.cumsum(np.random.default_rng(0).uniform(1e-4, 1e-3, 4000))
    times -= times[0]
    new_times, values = at_100_hz(times, tone(3, times) + tone(97, times))
    assert_allclose(values, tone(3, new_times), atol=0.01)


def test_a_slower_rate_is_interpolated_without_ringing():
    times = np.arange(80) / 40
    new_times, values = at_100_hz(times, tone(1, times))
    assert_allclose(values, tone(1, new_times), atol=2e-3)
    step = at_100_hz(times, 1.0 * (times > 1))[1]
    assert_allclose([step.min(), step.max()], [0, 1], atol=1e-12)


@pytest.mark.parametrize("rate", [1, 12.5, 100, 300, 512])
def test_the_rate_is_found_from_times_rounded_to_milliseconds(rate):
    times = (0.0004 + np.arange(3000) / rate).round(3)
    assert own_rate(times - times[0]) == rate


def test_repeated_time_points_take_the_later_value(stroke, read, signals_of):
    frame = stroke()
    before_event = frame.iloc[[0, 50, 119]].assign(**{"system_pressure [bar]": 0})
    assert_array_equal(read(pd.concat([before_event, frame]).sort_index(kind="stable")), signals_of(frame))


def test_a_slow_channel_may_fill_every_tenth_row(stroke, read, signals_of):
    frame = stroke(121)
    frame.loc[frame.index % 10 > 0, "displacement [m]"] = np.nan
    assert_allclose(read(frame), signals_of(stroke(121)), atol=2e-3)


def test_a_recording_keeps_its_duration(stroke, read):
    assert read(stroke(701, rate=1000)).shape == (2, 71)
    assert read(stroke(701, rate=1000), rate=None).shape == (2, 701)


def test_time_running_backwards(stroke, refusal):
    frame = stroke()
    frame.iloc[30, 0] = 0.1
    assert refusal(frame) == "row 32: time goes from 0.29 to 0.1: time runs backwards."


def test_lost_rows_are_a_gap(stroke, refusal):
    assert refusal(stroke().drop(range(30, 40))) == "row 32: time goes from 0.29 to 0.4: the recording has a gap."


def test_a_clock_too_coarse_for_its_rows(stroke, refusal):
    assert "most rows repeat the time before" in refusal(stroke().round({"time [s]": 1}))


def test_milliseconds_without_a_unit_are_not_stretched_into_seconds(stroke, refusal):
    frame = stroke().drop(columns="time [s]").assign(time=10 * STEPS)
    assert "its rate of 0.1 Hz is too low to make 100 Hz from" in refusal(frame)
