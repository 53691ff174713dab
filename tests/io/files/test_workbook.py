import datetime as dt
from pathlib import Path

import openpyxl
import pytest

from colsift import InputError
from tests.io.support import NUMBERS, get_cells, get_numbers, make_measurements, read, select

ROWS = [["name", "a", "b"], *zip("VWXYZ", *NUMBERS.values(), strict=True)]
NOTES = [["About this survey"], ["Made in", 2024]]


@pytest.fixture
def write_book(tmp_path):
    def write_book(hidden=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write_book


def test_the_only_table_is_found_among_notes_and_hidden_sheets(write_book):
    table = read(write_book(Notes=NOTES, Data=ROWS, Lists=ROWS, Empty=[], hidden=["Lists"]))
    assert get_numbers(table) == NUMBERS
    assert "sheet 'Data'" in table.notes[0]


def test_several_tables_need_the_sheet_option(write_book):
    path = write_book(First=ROWS[:4], Second=ROWS)
    with pytest.raises(InputError, match=r"Choose from 'First', 'Second' with ReadOptions\(sheet"):
        read(path)
    assert get_numbers(read(path, sheet="second")) == NUMBERS
    with pytest.raises(InputError, match="Did you mean 'Second'"):
        read(path, sheet="Secnod")


def test_title_margins_units_and_totals(write_book):
    rows = [["Survey"], [], ROWS[0], [None, "cm", "kg"], *ROWS[1:3], [], *ROWS[3:]]
    table = read(write_book(Data=[[], *([None, *row] for row in [*rows, ["Total", 12.5, 29]])]))
    assert table.schema.names == ("name", "a", "b")
    assert get_numbers(table) == NUMBERS


def test_merged_header_cells(write_book):
    header = [["Age", "Before", None, "After", None], [None, "sugar", "fat", "sugar", "fat"]]
    path = write_book(Data=[["Clinic"], [], *header, *make_measurements(20).tolist()])
    book = openpyxl.load_workbook(path)
    for merged in ("A1:E1", "A3:A4", "B3:C3", "D3:E3"):
        book.active.merge_cells(merged)
    book.save(path)
    names = ["Age", "Before sugar", "Before fat", "After sugar", "After fat"]
    expected = dict(zip(names, make_measurements(20).T.tolist(), strict=True))
    assert get_numbers(read(path)) == get_numbers(read(path, layout=(2, 2))) == expected


def test_sheet_of_categories_is_a_table(write_book):
    answers = [["ab"[row % 2], "xyz"[row % 3], "pq"[row % 5 > 1]] for row in range(40)]
    table = read(write_book(Notes=NOTES, Data=[["one", "two", "three"], *answers]))
    assert (table.schema.names, table.n_rows) == (("one", "two", "three"), 40)


def test_cell_types(write_book):
    day = dt.datetime(2024, 1, 31)
    rows = [
        ["exact", "flag", "typed", "day", "zip"],
        [0.123456789012345, True, "1,5", day, "007"],
        [1.5e-20, False, 1.234, day, "010"],
        ["#DIV/0!", True, "2,25", day, "123"],
    ]
    path = write_book(Data=rows)
    assert get_numbers(read(path)) == {
        "exact": [0.123456789012345, 1.5e-20, None],
        "flag": [1, 0, 1],
        "typed": [1.5, 1.234, 2.25],
        "zip": [7, 10, 123],
    }
    schema = read(path).schema
    assert (schema.boolean.nonzero()[0].tolist(), schema.text.any()) == ([1], False)
    kept = select(path, keep=["day", "zip"]).apply(path)
    assert kept["zip"].to_list() == ["007", "010", "123"]
    assert kept["day"].to_list() == [day.date()] * 3


def test_late_text_is_reported_with_its_row(write_book):
    rows = [["a", "b"], *([row / 4, row % 7] for row in range(1500)), ["broken", 1], [1, 2]]
    with pytest.raises(InputError, match="Column 'a' holds numbers, but row 1,502 has 'broken'"):
        select(write_book(Data=rows))


def test_legacy_xls():
    table = read(Path(__file__).with_name("legacy.xls"))
    assert get_numbers(table) == {"a": [1.5, 0.1 + 0.2, None, 4.5], "b": [7, 3, 9, 4]}
    assert get_cells(table, "day")[0] == "2024-01-01"
