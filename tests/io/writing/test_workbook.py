import datetime as dt
from decimal import Decimal

import numpy as np
import openpyxl
import polars as pl
import pytest
from openpyxl.utils.escape import unescape

from colsift import InputError
from colsift.io.containers import open_table
from colsift.io.writing import write_table


@pytest.fixture
def write_and_load(tmp_path):
    def write_and_load(data):
        table = open_table(data)
        write_table(table, np.arange(len(table.schema.names)), tmp_path / "kept.xlsx")
        return list(openpyxl.load_workbook(tmp_path / "kept.xlsx").active.iter_rows())

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        "=1+1",
        "{=SUM(A1:A2)}",
        "+1",
        "-1+2",
        "@SUM(A1)",
        "https://example.org",
        "#N/A",
        "007",
        "cost $^$ x",
        "<script>alert(1)</script>",
        "[bold]",
        "a\x1b[31m",
        "<r><f>1</f></r>",
    ],
)
def test_names_and_cells_stay_text(write_and_load, text):
    cells = [cell for row in write_and_load(pl.DataFrame({text: [text]})) for cell in row]
    assert [(unescape(c.value), c.data_type, c.hyperlink) for c in cells] == [(text, "s", None)] * 2


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.1 + 0.2, 0.1 + 0.2),
        (np.float32(0.1), 0.1),
        (True, True),
        (10**14, 10**14),
        (Decimal("1.25"), 1.25),
        (dt.datetime(2024, 1, 31, 12, 30), dt.datetime(2024, 1, 31, 12, 30)),
        (2**53 + 1, "9007199254740993"),
        (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        (float("inf"), "inf"),
        (dt.date(1850, 1, 31), "1850-01-31"),
    ],
)
def test_value_keeps_its_type_or_becomes_text_where_excel_would_change_it(
    write_and_load, value, expected
):
    cell = write_and_load(pl.DataFrame({"v": [value]}))[1][0]
    assert (cell.value, type(cell.value)) == (expected, type(expected))


def test_leading_zeros_of_a_text_file_survive(write_and_load, save):
    assert [cell.value for cell in write_and_load(save("zip,a\n007,1.5\n123,2\n"))[1]] == [
        "007",
        1.5,
    ]


@pytest.mark.parametrize(
    "data",
    [np.zeros((2**20, 1), bool), np.zeros((1, 2**14 + 1)), pl.DataFrame({"a": ["x" * 2**15]})],
)
def test_table_beyond_the_limits_of_excel_is_rejected(write_and_load, tmp_path, data):
    with pytest.raises(InputError, match="Write CSV or Parquet"):
        write_and_load(data)
    assert not list(tmp_path.iterdir())
