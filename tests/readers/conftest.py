import numpy as np
import pandas as pd
import pytest

from geardiag.inference.task import Channel
from geardiag.readers.batch import BadFile, CycleReader, ReadCycle
from geardiag.settings.recordings import Reading


@pytest.fixture
def channels():
    return [Channel("displacement", "m"), Channel("system_pressure", "bar")]


@pytest.fixture
def stroke():
    """Makes one cycle as a table, at 100 Hz unless told."""

    def make(samples=120, seed=0, rate=100):
        time = np.arange(samples) / rate
        noise = np.random.default_rng(seed).normal(size=samples)
        return pd.DataFrame(
            {
                "time [s]": time,
                "displacement [m]": (0.3 * np.sin(3 * time)).round(6),
                "system_pressure [bar]": (1200 + noise).round(3),
            }
        )

    return make


@pytest.fixture
def signals_of():
    return lambda frame: frame[["displacement [m]", "system_pressure [bar]"]].to_numpy(np.float32).T


@pytest.fixture
def outcome(tmp_path, channels):
    """Reads a table, text or file that holds one cycle."""

    def read(content, rate=100, **settings):
        path = tmp_path / "cycle.csv"
        if isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False)
        elif isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            path = content
        (result,) = CycleReader(channels, rate, Reading(**settings)).read([path])
        return result

    return read


@pytest.fixture
def read(outcome):
    def signals(content, **options):
        result = outcome(content, **options)
        assert isinstance(result, ReadCycle), result
        return result.signals

    return signals


@pytest.fixture
def refusal(outcome):
    def message(content, **options):
        result = outcome(content, **options)
        assert isinstance(result, BadFile), result
        return result.message

    return message
