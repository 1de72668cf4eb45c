import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from geardiag.readers.batch import BadFile, CycleReader, ReadCycle, SkippedFile


def test_a_folder_is_read_in_natural_order_past_a_bad_file(tmp_path, stroke, channels):
    for number in (1, 2, 10):
        stroke(60 + number).to_csv(tmp_path / f"run{number}.csv", index=False)
    (tmp_path / "run3.csv").write_text("")
    (tmp_path / "labels.csv").write_text("file,condition\nrun1.csv,ok\n")
    results = list(CycleReader(channels, 100).read([tmp_path, tmp_path / "absent.csv"]))
    assert [type(result) for result in results] == [SkippedFile, ReadCycle, ReadCycle, BadFile, ReadCycle, BadFile]
    assert [results[i].signals.shape[1] for i in (1, 2, 4)] == [61, 62, 70]


def test_a_long_table_gives_each_cycle(tmp_path, stroke, channels, signals_of):
    table = pd.concat([stroke(70, seed).assign(Cycle=name) for seed, name in enumerate("abc")])
    table.iloc[75, 1] = np.nan
    table.to_csv(tmp_path / "long.csv", index=False)
    first, second, third = CycleReader(channels, 100).read([tmp_path / "long.csv"])
    assert (first.cycle, third.cycle) == ("a", "c")
    assert second.cycle == "b" and second.message.startswith("row 77: displacement has a gap")
    assert_array_equal(third.signals, signals_of(stroke(70, 2)))


def test_a_counter_named_cycle_does_not_split_the_file(stroke, read, signals_of):
    assert_array_equal(read(stroke().assign(cycle=range(120))), signals_of(stroke()))


def test_a_cycle_id_used_twice_is_not_joined(stroke, refusal):
    table = pd.concat([stroke(70).assign(cycle=name) for name in (1, 2, 1)]).drop(columns="time [s]")
    assert "row 142: cycle 1 starts again" in refusal(table)


def test_matrices_as_a_folder_or_as_files(tmp_path, channels):
    pressure = np.random.default_rng(0).normal(size=(3, 100)).astype(np.float32)
    pressure[1, 7] = np.nan
    np.savetxt(tmp_path / "System_Pressure.txt", pressure, delimiter="\t")
    np.savetxt(tmp_path / "displacement [mm].txt", np.tile(np.arange(10.0), (3, 1)), delimiter="\t")
    (tmp_path / "flow.txt").write_text("broken")
    for paths in ([tmp_path], list(tmp_path.iterdir())):
        reads = list(CycleReader(channels, None).read(paths))
        assert [each.file for each in reads if type(each) is SkippedFile] == [str(tmp_path / "flow.txt")]
        first, second, third = (each for each in reads if type(each) is not SkippedFile)
        assert (first.cycle, third.cycle) == ("1", "3")
        assert "row 2, column 8" in second.message
        assert_array_equal(third.signals[1], pressure[2])
        assert_allclose(third.signals[0, :91], np.arange(91) / 10_000, atol=1e-8)


def test_a_missing_matrix_is_named(tmp_path, channels):
    np.savetxt(tmp_path / "displacement.txt", np.ones((3, 60)))
    (result,) = CycleReader(channels, None).read([tmp_path])
    assert result.message == "there is no matrix for channel system_pressure."


def test_matrices_in_one_matlab_file(tmp_path, channels):
    savemat(tmp_path / "rig.mat", {"system_pressure": np.full((2, 60), 5), "displacement": np.ones((2, 60))})
    results = list(CycleReader(channels, None).read([tmp_path / "rig.mat"]))
    assert [result.signals[:, 0].tolist() for result in results] == [[1, 5], [1, 5]]


def test_a_table_named_after_a_channel_is_no_matrix(tmp_path, stroke, read, signals_of):
    stroke().to_csv(tmp_path / "displacement.csv", index=False)
    assert_array_equal(read(tmp_path / "displacement.csv"), signals_of(stroke()))
