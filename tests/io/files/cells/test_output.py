"""Cells of text files, JSON and workbooks reach the outputs unchanged."""

import csv
import datetime as dt
import io
import json
import random

import numpy as np
import openpyxl
import polars as pl
import pytest

from colsift import ReadOptions
from colsift.io.files import read_files
from colsift.io.writing import write_table
from tests.io.support import BODY, HEADER, read

OUTPUTS = ["out.csv", "out.parquet", "out.xlsx"]


@pytest.fixture
def copy_rows(tmp_path):
    def copy_rows(path, name):
        """Write every column of a file, and read the data rows back with another library."""
        table, output = read(path), tmp_path / name
        write_table(table, np.arange(len(table.schema.names)), output)
        if name.endswith(".parquet"):
            return pl.read_parquet(output).rows()
        if name.endswith(".xlsx"):
            return list(openpyxl.load_workbook(output).active.values)[1:]
        with output.open(newline="") as file:
            return list(map(tuple, csv.reader(file)))[1:]

    return copy_rows


def format_csv(texts):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([("n", "v", "m"), *((7, text, 3) for text in texts)])
    return buffer.getvalue()


def write_xlsx(path, values):
    book = openpyxl.Workbook()
    for row in [("Title",), (), ("n", "v", "m"), *((7, value, 3) for value in values)]:
        book.active.append([None, *row])
    book.save(path)
    return path


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize(
    "texts",
    [
        ["250.00", "250.0", "401.9"],
        ["250", "250.0", "401.9"],
        ["1.10", "1.2", "2.0"],
        ["+4915112345678", "+14155550123", "NA"],
        ["5 kg", "7.5 kg", "6 kg"],
        ["$1,200.50", "$3.00", "$4.25"],
        ["4.5*", "3.5", "2.5 p"],
        ["4.5", ": c", "2.5"],
        ["(3)", "3", "4"],
        ["12E3", "12000", "4"],
        ["1", "none", "missing"],
        ["TRUE", "1", "2"],
        [" left", "right ", "plain"],
        [" left", 'a "b"\nc ', "plain"],
    ],
    ids=" ".join,
)
def test_cells_that_a_number_would_change_stay_text(save, copy_rows, texts, name):
    assert [row[1] for row in copy_rows(save(format_csv(texts)), name)] == texts


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.50", "0", "12.00", "NA"], [1.5, 0.0, 12.0, None]),
        (["1.5", "2", "1e-04", "."], [1.5, 2.0, 0.0001, None]),
        (["1.25", "20.0", "1e+16", "NaN"], [1.25, 20.0, 1e16, None]),
        (["1.500000e+00", "2.250000e-01"], [1.5, 0.225]),
        (["1,200", "-30", "", "100"], [1200, -30, None, 100]),
        (["TRUE", "false", "NA"], [True, False, None]),
    ],
)
def test_numbers_in_one_notation_are_typed(save, copy_rows, texts, expected):
    path = save(format_csv(texts))
    assert repr([row[1] for row in copy_rows(path, "out.parquet")]) == repr(expected)
    assert [row[1] for row in copy_rows(path, "out.csv")] == texts


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("seed", range(15))
def test_distinct_cells_stay_distinct_across_chunks(save, copy_rows, seed):
    notations = ["{}", "{}.0", "{}.00", "+{}", "0{}", "{}*", "{}.5", "{}.50", "({})", "-{}"]
    first, second = random.Random(seed).sample(notations, 2)
    texts = [notation.format(1 + row % 9) for notation in (first, second) for row in range(60)]
    values = [row[1] for row in copy_rows(save(format_csv(texts)), "out.parquet")]
    assert len(set(values)) == len(set(zip(texts, values, strict=True))) == 18


def test_decimal_commas_become_points_only_if_the_separator_changes(save, copy_rows):
    semicolons = save("a;b\n1.234,5 €;1,5*\n2,5 €;2,5\n")
    assert copy_rows(semicolons, "out.csv") == [("1234.5 €", "1.5*"), ("2.5 €", "2.5")]
    assert copy_rows(save('a,b\n"1,2",7\n"3,4",8\n'), "out.csv") == [("1,2", "7"), ("3,4", "8")]


def test_padding_of_most_cells_is_part_of_the_separator(save, copy_rows):
    assert copy_rows(save("a, b\n1, x\n2, y\n"), "out.csv") == [("1", "x"), ("2", "y")]


def test_column_that_is_text_in_one_file_keeps_its_text_in_all(save, copy_rows):
    paths = [save(format_csv(["1.50", "2.00"]), "1.csv"), save(format_csv(["+3", "4"]), "2.csv")]
    assert [row[1] for row in copy_rows(paths, "out.parquet")] == ["1.50", "2.00", "+3", "4"]


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_json_values_keep_their_types(save, copy_rows, name):
    rows = [("12", 1.5, True, " a", 3), ("250.0", 2.5, False, "b", None)]
    path = save(json.dumps([dict(zip("abcde", row, strict=True)) for row in rows]), "in.json")
    assert repr(copy_rows(path, name)) == repr(rows)


@pytest.mark.parametrize(
    "values",
    [
        [dt.date(2024, 1, 31), None, dt.date(1900, 1, 1), dt.date(1900, 3, 1)],
        [dt.datetime(2024, 1, 31, 12, 30, 1, 250_000), dt.datetime(1931, 2, 1), None],
        [dt.time(12, 30, 5), dt.time(0, 0), None, dt.time(1, 2, 3, 500_000)],
        [dt.timedelta(hours=36, seconds=1), None, dt.timedelta(days=90), dt.timedelta(hours=-3)],
        [None, dt.timedelta(minutes=5), dt.timedelta(minutes=7)],
        [1e20, 1.5e300, None, 1.23456789012345e17],
        [123_456_789_012_345, -1, None],
        [True, False, None],
        ["12", "250.0", "3"],
        ["2024-01-31", " padded ", "TRUE"],
    ],
    ids=str,
)
def test_workbook_cells_keep_their_types(tmp_path, copy_rows, values):
    path = write_xlsx(tmp_path / "in.xlsx", values)
    assert repr([row[1] for row in copy_rows(path, "out.parquet")]) == repr(values)
    stored = [row[2] for row in openpyxl.load_workbook(path).active.values][3:]
    assert repr([row[1] for row in copy_rows(path, "out.xlsx")]) == repr(stored)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([dt.date(2024, 1, 31), "unknown"], ["2024-01-31", "unknown"]),
        ([dt.timedelta(hours=36), "did not finish"], ["P1DT12H", "did not finish"]),
        ([dt.timedelta(hours=36), dt.timedelta(minutes=5)], ["P1DT12H", "PT5M"]),
        ([dt.time(12, 30), dt.time(0, 0)], ["12:30:00", "00:00:00"]),
        ([1.5e300, 1e20], ["1.5e+300", "1e+20"]),
    ],
)
def test_workbook_cells_as_text(tmp_path, copy_rows, values, expected):
    path = write_xlsx(tmp_path / "in.xlsx", values)
    assert [row[1] for row in copy_rows(path, "out.csv")] == expected


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("text", "location"),
    [
        (HEADER + ",,\n" + BODY, "line 2:"),
        (",,\n" + BODY, "line 1:"),
        (HEADER + BODY * 20 + ",,\n" + BODY * 20 + '"","",""\n', "line 102, line 203:"),
        (HEADER + BODY + ",,\n" * 25, "line 26 and 5 more:"),
        ('a\n1.5\n""\n2\n\n3\n', "line 3, line 5:"),
        ("a,b\n1,2\n#7,7\n4,1\n6,9\n", "line 3:"),
        (HEADER + "Al,low,high\n" + BODY, "line 2:"),
        (HEADER + BODY + "Total,12.5,29\n", "line 7:"),
    ],
)
def test_skipped_record_is_reported_with_its_line(save, text, location):
    with pytest.warns(UserWarning, match=f"In 'table.csv': Left out .*{location}") as caught:
        table = read_files([save(text)], ReadOptions(), warn_skipped=True)
    assert [str(each.message) for each in caught] == [f"In 'table.csv': {table.notes[1]}"]


def test_blank_lines_comments_and_an_explicit_layout_are_no_skipped_records(save):
    path = save(f"Title\n,,\n{HEADER},cm,kg\n\n{BODY}# checked\n\n{BODY}")
    assert read_files([path], ReadOptions(layout=(2, 2)), warn_skipped=True).n_rows == 10


def test_empty_workbook_row_is_reported(tmp_path):
    book = openpyxl.Workbook()
    for row in [("a", "b"), (), (1.5, 2), (), (2.5, 7), (4, 1)]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    with pytest.warns(UserWarning, match="Left out row 2, row 4: empty"):
        assert read_files([tmp_path / "in.xlsx"], ReadOptions(), warn_skipped=True).n_rows == 3


@pytest.mark.parametrize(
    "text", ['{}\n{"a": 1}\n{}\n{"a": null}\n', '[{}, {"a": 1}, {}, {"a": null}]']
)
def test_empty_json_record_is_a_row(save, copy_rows, text):
    assert copy_rows(save(text, "in.json"), "out.parquet") == [(None,), (1,), (None,), (None,)]


def test_commas_stay_in_a_file_whose_other_numbers_have_decimal_points(save, copy_rows):
    rows = [(f"{row}.5", f"{row}.25", f"1,{row}") for row in range(2, 9)]
    text = "".join("\t".join(row) + "\n" for row in [("a", "b", "options"), *rows])
    assert copy_rows(save(text), "out.csv") == rows


def test_copied_lines_keep_the_empty_header_of_row_names(save, tmp_path):
    table = read(save(",a,b\n7,1.5,2\n3,2.5,4\n9,0.5,1\n"))
    write_table(table, np.arange(3), tmp_path / "out.csv", lambda rows: {"new": np.arange(3)[rows]})
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file))[:2] == [["", "a", "b", "new"], ["7", "1.5", "2", "0"]]
