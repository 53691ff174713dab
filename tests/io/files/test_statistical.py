import sys
from functools import partial

import pandas as pd
import pyreadstat
import pytest

from colsift import InputError
from tests.io.support import get_cells, get_numbers, read

FRAME = pd.DataFrame(
    {
        "AGE": [31.5, None, 99, 47],
        "SEX": [1, 2, 2, 1],
        "TOWN": ["Oslo", "", "Rome", "Oslo"],
        "DAY": pd.to_datetime(["2024-01-31"] * 4),
    }
)
LABELS = {"SEX": {1: "male", 2: "female"}, "AGE": {99: "refused"}}


@pytest.mark.parametrize(
    ("write", "program"),
    [
        (pyreadstat.write_sav, "SPSS"),
        (partial(pyreadstat.write_sav, compress=True), "SPSS"),
        (pyreadstat.write_por, "SPSS"),
        (partial(pd.DataFrame.to_stata, write_index=False, version=114), "Stata"),
        (partial(pd.DataFrame.to_stata, write_index=False, version=118), "Stata"),
        (partial(pyreadstat.write_xport, file_format_version=5), "SAS"),
        (pyreadstat.write_xport, "SAS"),
    ],
)
def test_numbers_text_and_dates(tmp_path, write, program):
    write(FRAME, path := tmp_path / "table")
    table = read(path)
    assert program in table.notes[0]
    assert get_numbers(table) == {"AGE": [31.5, None, 99, 47], "SEX": [1, 2, 2, 1]}
    assert get_cells(table, "TOWN") == ["Oslo", None, "Rome", "Oslo"]
    assert table.schema.text.tolist() == [False, False, True, False]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_labels_for_every_value_make_categories(tmp_path, write):
    write(FRAME, path := tmp_path / "table", variable_value_labels=LABELS)
    table = read(path)
    assert get_cells(table, "SEX") == ["male", "female", "female", "male"]
    assert table.schema.text.tolist() == [False, True, True, False]
    assert "Read 'AGE' as numbers" in table.notes[1]


def test_declared_missing_values_are_missing(tmp_path):
    path = tmp_path / "table.sav"
    pyreadstat.write_sav(FRAME, path, variable_value_labels=LABELS, missing_ranges={"AGE": [99]})
    assert get_numbers(read(path)) == {"AGE": [31.5, None, None, 47]}


def test_missing_extra_is_named(tmp_path, monkeypatch):
    pyreadstat.write_sav(FRAME, path := tmp_path / "table.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"SPSS .*colsift\[stats\]"):
        read(path)


@pytest.mark.parametrize(
    ("write", "date_formats", "number_format"),
    [
        (
            pyreadstat.write_dta,
            ["%tdDD/NN/CCYY", "%tdnn/dd/CCYY", "%tm", "%tq", "%tw", "%ty"],
            "%9.0g",
        ),
        (pyreadstat.write_sav, ["MOYR8", "QYR8", "WKYR10"], "DOLLAR8"),
        (pyreadstat.write_xport, ["MONYY7", "WORDDATE18", "YYQ6", "YEAR4"], "DOLLAR8"),
    ],
)
def test_every_date_format_is_carried_and_not_ranked(tmp_path, write, date_formats, number_format):
    formats = {f"V{index}": name for index, name in enumerate([number_format, *date_formats])}
    frame = pd.DataFrame(dict.fromkeys(formats, (2000.0, 2010.0)))
    write(frame, path := tmp_path / "table", variable_format=formats)
    table = read(path)
    assert list(get_numbers(table)) == ["V0"]
    assert not table.schema.text.any()
    assert get_cells(table, "V3") == [2000, 2010]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_distinct_codes_stay_distinct_whatever_their_labels(tmp_path, write):
    labels = {1: "Other", 2: "Other", 3: "other ", 4: "NA", 5: "Yes"}
    frame = pd.DataFrame({"answer": [*labels] * 10})
    write(frame, path := tmp_path / "table", variable_value_labels={"answer": labels})
    cells = [" ".join(cell.split()) for cell in get_cells(read(path), "answer")[:5]]
    assert cells == ["Other (1)", "Other (2)", "other (3)", "NA (4)", "Yes"]


def test_label_of_a_missing_code_alone_does_not_make_a_category(tmp_path):
    pyreadstat.write_sav(
        FRAME,
        path := tmp_path / "table.sav",
        variable_value_labels=LABELS,
        missing_ranges={"AGE": [99]},
        variable_measure={"AGE": "nominal"},
    )
    assert get_numbers(read(path)) == {"AGE": [31.5, None, None, 47]}
