import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

from colsift import InputError
from colsift.io.containers import open_table
from colsift.io.matrices import MatrixTable
from colsift.io.writing import write_table
from tests.io.support import BODY, HEADER, NAN, as_csv, make_measurements, read, select

OUTPUTS = ["kept.csv", "kept.tsv.gz", "kept.parquet", "kept.xlsx"]
CSV_ROWS = [
    ["zip", "long", "precise", "price", "count", "flag", "note"],
    ["007", "12345678901234567890123", "0.12345678901234567890123", "1.50", "3", "TRUE", 'a,\t"b'],
    ["010", "9007199254740993", "2", "NA", "", "FALSE", "two\nlines"],
    ["123", "1", "3", "1e-3", "-4", "TRUE", "  padded "],
]


@pytest.fixture
def text_table(save):
    text = io.StringIO()
    csv.writer(text).writerows(CSV_ROWS)
    return read(save(text.getvalue()))


@pytest.mark.parametrize("name", ["kept.csv", "kept.tsv", "KEPT.CSV", "kept.csv.gz"])
def test_text_output_preserves_the_spelling_of_cells(text_table, tmp_path, name):
    write_table(text_table, np.arange(7), tmp_path / name)
    with (gzip.open if name.endswith(".gz") else open)(tmp_path / name, "rt", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t" if "tsv" in name else ","))
    assert rows == CSV_ROWS


def test_parquet_output_uses_the_narrowest_lossless_type(text_table, tmp_path):
    write_table(text_table, np.arange(6), tmp_path / "kept.parquet")
    written = pq.read_table(tmp_path / "kept.parquet")
    assert list(map(str, written.schema.types[3:])) == ["double", "int64", "bool"]
    assert written.to_pydict() == {
        **{name: cells for name, *cells in list(zip(*CSV_ROWS, strict=True))[:3]},
        "price": [1.5, None, 0.001],
        "count": [3, None, -4],
        "flag": [True, False, True],
    }


@pytest.mark.usefixtures("small_chunks")
def test_late_leading_zero_or_fraction_decides_the_whole_columns_type(save, tmp_path):
    table = read(save("a,b\n" + "1,2\n" * 300 + "007,2.5\n" + "1,2\n" * 99), in_memory=False)
    write_table(table, np.arange(2), tmp_path / "kept.parquet")
    rows = pl.read_parquet(tmp_path / "kept.parquet").rows()
    assert rows == [("1", 2)] * 300 + [("007", 2.5)] + [("1", 2)] * 99


def test_decimal_commas_are_written_as_points_with_the_same_digits(save, tmp_path):
    write_table(read(save("a;b\n1.234,50;007\n2,5;1\n")), np.arange(2), tmp_path / "kept.csv")
    assert (tmp_path / "kept.csv").read_text() == "a,b\n1234.50,007\n2.5,1\n"


@pytest.mark.parametrize("name", OUTPUTS)
def test_floats_round_trip_exactly(tmp_path, name):
    values = np.random.default_rng(0).normal(size=(50, 1)) * np.logspace(-200, 200, 50)[:, None]
    values[7] = NAN
    write_table(MatrixTable(values), np.arange(1), path := tmp_path / name)
    reader = {".parquet": pd.read_parquet, ".xlsx": pd.read_excel}.get(path.suffix, pd.read_csv)
    np.testing.assert_array_equal(reader(path), values)


def test_output_never_replaces_an_input_under_any_name(save, tmp_path):
    paths = [save(HEADER + BODY, "1.csv"), save(HEADER + BODY, "2.csv")]
    (tmp_path / "soft.csv").symlink_to(paths[0])
    (tmp_path / "hard.csv").hardlink_to(paths[1])
    for name in ("1.csv", "2.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/1.csv"):
        with pytest.raises(InputError, match="is an input"):
            select(paths).apply(paths, tmp_path / name)
    assert {path.read_text() for path in tmp_path.iterdir()} == {HEADER + BODY}


@pytest.mark.parametrize(
    ("name", "cause"), [("kept.txt", "end its name with"), ("absent/kept.csv", "doesn't exist")]
)
def test_unusable_destination_is_refused(text_table, tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_table(text_table, np.arange(2), tmp_path / name)


@pytest.mark.parametrize("name", OUTPUTS)
def test_interruption_leaves_the_old_file_and_nothing_else(tmp_path, name):
    class Interrupted(MatrixTable):
        def iter_frames(self, columns):
            yield from super().iter_frames(columns)
            raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(Interrupted(make_measurements()), np.arange(5), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


#: A file size limit makes writes fail as they do on a full disk.
FULL_DISK = """
import resource, sys, colsift

selection = colsift.select("table.csv", "fselect-vs")
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
for name in sys.argv[1:]:
    try:
        selection.apply("table.csv", name)
    except colsift.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file size limit.")
def test_full_disk_is_a_clear_error_and_leaves_nothing(save, tmp_path):
    save(as_csv(make_measurements(3000)))
    command = [sys.executable, "-B", "-c", FULL_DISK, *OUTPUTS]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert process.stderr == ""
    for name, message in zip(OUTPUTS, process.stdout.splitlines(), strict=True):
        assert message.startswith(f"Can't write {name}: ")
        assert "File too large" in message
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.parametrize("other_type", ["int64", "Int64"])  # written by polars, and by pyarrow
@pytest.mark.parametrize(
    "column",
    [
        pd.cut([1, 9], [0, 5, 10]),
        pd.Categorical([1, "a"]),
        pd.Series([2**53 + 1, 0.5], dtype=object),
        pd.Series([2**70 + 1, 1], dtype=object),
        pd.Series([1 + 2j, 3j]),
    ],
    ids=["intervals", "mixed categories", "integer and float", "long integer", "complex"],
)
def test_pandas_values_without_a_parquet_type_are_written_as_text(tmp_path, column, other_type):
    frame = pd.DataFrame({"value": column, "other": pd.array([1, 2], other_type)})
    write_table(open_table(frame), np.arange(2), tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written["value"].to_pylist() == list(map(str, column))
