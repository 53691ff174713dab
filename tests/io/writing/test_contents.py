import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from colsift.io.containers import open_table
from colsift.io.writing import write_table
from tests.synthetic_tables import make_clustered_table

FRAME = pd.DataFrame(make_clustered_table(60, 5)[:, :4], columns=list("abcd"))
NAMES = [f"s{row:02}" for row in range(60)]
READERS = {"kept.csv": pd.read_csv, "kept.parquet": pd.read_parquet, "kept.xlsx": pd.read_excel}


@pytest.mark.parametrize("name", READERS)
def test_the_row_names_of_a_file_come_first(tmp_path, name):
    FRAME.set_axis(NAMES).to_csv(source := tmp_path / "table.csv")
    selection = colsift.select(source, n_features=2)
    selection.apply(source, tmp_path / name)
    written = READERS[name](tmp_path / name)
    assert written.iloc[:, 0].tolist() == NAMES
    assert written.columns[1:].tolist() == sorted(selection.kept)


def test_row_names_without_a_header_are_still_row_names_in_the_output(tmp_path):
    FRAME.set_axis(NAMES).to_csv(source := tmp_path / "table.csv")
    colsift.select(source).apply(source, tmp_path / "kept.csv")
    assert open_table(tmp_path / "kept.csv").schema.row_names == (0,)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(60), {}),
        (pd.Index(NAMES), {"index": NAMES}),
        (pd.Index(np.arange(60) * 7, name="time"), {"time": list(range(0, 420, 7))}),
        (
            pd.MultiIndex.from_arrays([NAMES, [1] * 60], names=["who", "a"]),
            {"who": NAMES, "a.1": [1] * 60},
        ),
    ],
)
def test_a_pandas_index_is_written_and_not_ranked(tmp_path, index, expected):
    frame = FRAME.set_axis(index)
    selection = colsift.select(frame, n_features=2)
    assert selection == colsift.select(FRAME, n_features=2)
    selection.apply(frame, tmp_path / "kept.csv")
    assert pd.read_csv(tmp_path / "kept.csv").iloc[:, :-2].to_dict("list") == expected
    assert selection.apply(frame).equals(frame[sorted(selection.kept)])


def test_the_index_of_a_dask_frame_is_written(tmp_path):
    frame = dd.from_pandas(FRAME.set_axis(pd.Index(NAMES, name="who")), npartitions=3)
    colsift.select(frame).apply(frame, tmp_path / "kept.csv")
    assert pd.read_csv(tmp_path / "kept.csv")["who"].tolist() == NAMES


def test_apply_takes_more_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (selection := colsift.select(FRAME, n_features=1)).save("saved.json")
    FRAME.assign(who=NAMES, other=0).to_csv("new.csv", index=False)
    assert (
        CliRunner().invoke(main, "apply saved.json new.csv --keep wh* -o kept.csv").exit_code == 0
    )
    assert pd.read_csv("kept.csv").columns.tolist() == [*selection.kept, "who"]


@pytest.mark.parametrize("name", READERS)
def test_appended_column_stays_aligned_across_batches(tmp_path, name):
    table = open_table(dd.from_pandas(FRAME.assign(cluster=9), npartitions=4))
    write_table(
        table, np.array([0, 4]), tmp_path / name, lambda rows: {"cluster": np.arange(60)[rows]}
    )
    written = READERS[name](tmp_path / name)
    assert written.columns.tolist() == ["a", "cluster", "cluster.1"]
    assert written["cluster.1"].tolist() == list(range(60))


def make_csv_lines():
    return ["id,a,b,note", *(f"r{row},{row}.50,{row % 7},é {row % 3}" for row in range(400))]


@pytest.mark.parametrize(
    ("line", "is_copied"),
    [
        ("r,1.0,2,plain", True),
        ("r, 1.0,,NA ", True),
        ('r,1.0,2,"quoted"', False),
        ("r,1.0,2,trailing,", False),
        ("", False),
        (",,,", False),
        ("# a comment", False),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.usefixtures("small_chunks")
def test_copied_csv_lines_equal_written_cells(tmp_path, monkeypatch, line, is_copied, line_end):
    lines = make_csv_lines()
    lines[200] = line
    (source := tmp_path / "table.csv").write_bytes(line_end.join(lines).encode())
    table, scores = open_table(source, warn_skipped=False), np.arange(400) / 8

    def write_scored(name):
        write_table(table, np.arange(4), tmp_path / name, lambda rows: {"a,b": scores[rows]})
        return (tmp_path / name).read_bytes()

    assert (table.read_csv_lines() is not None) == is_copied
    written = write_scored("copied.csv")
    monkeypatch.setattr(table, "read_csv_lines", lambda: None)
    assert written == write_scored("formatted.csv")
    assert written.startswith('id,a,b,note,"a,b"\nr0,0.50,0,é 0,0.0\n'.encode())
