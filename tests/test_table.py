import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from geardiag.cycles.table import read_table, write_table
from geardiag.errors import InputError

from tables import make_table


def test_cycles_of_unequal_length_come_back_whole_and_open_in_pandas(tmp_path):
    table = make_table("ab" * 150, lengths=range(60, 360))
    write_table(table, tmp_path / "t.parquet")
    again = read_table(tmp_path / "t.parquet")
    np.testing.assert_array_equal(again.signals, table.signals)
    assert (again.channels, again.targets, again.rate, again.digest) == (
        table.channels,
        table.targets,
        10,
        table.digest,
    )
    np.testing.assert_array_equal(pd.read_parquet(tmp_path / "t.parquet")["wave"][299], table.cycle(299)[0])


def test_a_newer_format_is_refused(tmp_path):
    write_table(make_table("ab"), tmp_path / "t.parquet")
    newer = pq.read_table(tmp_path / "t.parquet").replace_schema_metadata({"geardiag": json.dumps({"format": 99})})
    pq.write_table(newer, tmp_path / "t.parquet")
    with pytest.raises(InputError, match="newer geardiag"):
        read_table(tmp_path / "t.parquet")
