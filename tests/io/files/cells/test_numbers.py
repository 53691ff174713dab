import pytest

from colsift import InputError
from tests.io.support import as_csv, get_cells, get_numbers, get_reasons, read, select


@pytest.fixture
def write_column(save):
    """Write a file with these cells in column 'v', and integers in column 'n'."""

    def write_column(texts, sep=";", name="v"):
        rows = [(f'"{cell}"', row % 3) for row, cell in enumerate(texts)]
        return save(as_csv([(name, "n"), *rows], sep))

    return write_column


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (["1,234.5", "12,345,678", "9"], [1234.5, 12345678, 9]),
        (["1.234,5", "12.345.678", "9"], [1234.5, 12345678, 9]),
        (["1\u00a0234,5", "2 000", "9"], [1234.5, 2000, 9]),
        (["1'234.5", "1,23,456.5", "9"], [1234.5, 123456.5, 9]),
        (["−1.5", "(2.5)", "3.5-", "+.5"], [-1.5, -2.5, -3.5, 0.5]),
        (["1e3", "2.5E-2", "１２"], [1000, 0.025, 12]),
        (["$1,200.50", "-$3", "$4"], [1200.5, -3, 4]),
        (["5%", "7.5 %", "0"], [5, 7.5, 0]),
        (["5 kg", "7.5 kg", "6kg"], [5, 7.5, 6]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["1.5 p", "2 p", "3.5 bep", "4", ": c", ":"], [1.5, 2, 3.5, 4, None, None]),
        (["1,5*", "2 (E)", "3,5[1]", "4"], [1.5, 2, 3.5, 4]),
        (["1.5e", "2 E", "3.5 s", "4 s", "5 s", "6 s", "7"], [1.5, 2, 3.5, 4, 5, 6, 7]),
        (["Inf", "-infinity", "1"], [float("inf"), float("-inf"), 1]),
    ],
)
def test_number_notations(write_column, sep, texts, values):
    assert get_numbers(read(write_column(texts, sep)))["v"] == values


@pytest.mark.parametrize(
    "marker",
    ["", "?", "NA", "na", "N/A", "NaN", "NULL", "None", "-", ".", "#N/A", "#DIV/0!", "\\N"],
)
def test_missing_markers(write_column, marker):
    assert get_numbers(read(write_column([1.5, marker, 2, 4])))["v"] == [1.5, None, 2, 4]


def test_none_is_a_level_in_a_text_column(write_column):
    assert get_cells(read(write_column(["mild", "None", "NA", "-"])), "v") == [
        "mild",
        "None",
        None,
        "-",
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-01-31", "2024-02-01", "2024-02-02"],
        ["31/01/2024", "01/02/2024", "02/02/2024"],
        ["31.01.2024", "01.02.2024", "02.02.2024"],
        ["31 Jan 2024", "1 Feb 2024", "2 Feb 2024"],
        ["12:30", "01:15", "23:59"],
        ["1st", "2nd", "3rd"],
        ["720p", "1080p", "480p"],
        ["10.0.0.1", "10.0.0.2", "1.2.3"],
        ["yes", "no", "yes"],
    ],
)
def test_dates_times_and_words_are_not_numeric(write_column, texts):
    assert get_reasons(select(write_column(texts)))["v"] in ("not-numeric", "identifier")


@pytest.mark.parametrize("days", [[45296, 45310, 45299], [20240131, 20240207, 20231130]])
def test_numeric_dates_are_detected_by_name_and_range(write_column, days):
    for name in ("date", "Visit date", "startDate", "date_of_birth"):
        assert list(get_numbers(read(write_column(days, name=name)))) == ["n"]
    for name in ("income", "sales to date", "update"):
        assert get_numbers(read(write_column(days, name=name)))[name] == days
    assert get_numbers(read(write_column([3, 30, 12], name="date")))["date"] == [3, 30, 12]


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_ambiguous_separator_requires_the_decimal_option(write_column, cell, point, comma):
    path = write_column([cell, 5, 7])
    with pytest.raises(
        InputError, match=rf"line 2, column 1, '{cell}' may be .* ReadOptions\(decimal"
    ):
        read(path)
    assert get_numbers(read(path, decimal="."))["v"][0] == point
    assert get_numbers(read(path, decimal=","))["v"][0] == comma


def test_late_ambiguous_separator_requires_the_decimal_option(write_column):
    with pytest.raises(
        InputError, match=r"column 'v', line 302 has '1,234'.* ReadOptions\(decimal"
    ):
        read(write_column([5] * 300 + ["1,234"]))
    assert get_numbers(read(write_column([5] * 300 + ["1,234", "2,5"])))["v"][-2:] == [1.234, 2.5]
    assert get_numbers(read(write_column([5] * 300 + ["1,234", "2.5"])))["v"][-2:] == [1234, 2.5]
    assert get_numbers(read(write_column([5] * 300 + ["1,234"], sep=",")))["v"][-1] == 1234


def test_other_columns_determine_the_decimal_separator(save):
    assert get_numbers(read(save("a;b\n1.234;2,5\n5;3\n")))["a"] == [1234, 5]
    assert get_numbers(read(save("a;b\n1.234;2.5\n5;3\n")))["a"] == [1.234, 5]


def test_comma_lists_do_not_turn_decimal_points_into_thousands(save):
    with pytest.raises(InputError, match=r"'1\.234' may be"):
        read(save('answers,b\n"1,2",1.234\n"3,4",2.345\n'))


@pytest.mark.parametrize(
    "invalid_cell", ["about 3", "<0.1", "3..5", "1,2,3", "5 kg", "5 k", "5 M", "####"]
)
@pytest.mark.parametrize("row", [0, 10, 20])
def test_invalid_cell_is_reported_with_line_column_and_value(write_column, invalid_cell, row):
    texts = [value / 4 for value in range(20)]
    texts.insert(row, invalid_cell)
    path = write_column(texts)
    with pytest.raises(InputError) as caught:
        select(path)
    assert f"Column 'v' holds numbers, but line {row + 2} has {invalid_cell!r}" in str(caught.value)
    assert get_reasons(select(path, ignore="v"))["v"] == "ignored"


def test_codes_that_are_partly_numbers_are_text_with_a_note(write_column):
    table = read(write_column([f"A/{row}" if row % 3 == 1 else 1000 + row for row in range(60)]))
    assert list(get_numbers(table)) == ["n"]
    assert table.notes[1].startswith("Column 'v' mixes numbers and text")
    assert table.notes[1].endswith("at line 3.")


def test_late_flag_is_noted(write_column):
    table = read(write_column([1.5] * 300 + ["2.5 e"]))
    assert get_numbers(table)["v"][-1] == 2.5
    assert table.notes[1:] == ("Ignored the letters or marks after numbers in 'v'.",)


@pytest.mark.parametrize(
    ("texts", "text", "boolean"),
    [
        (["TRUE", "false", "NA", "True"], False, True),
        (["TRUE", "FALSE"] * 150 + ["2"], False, False),
        (["1", "0", "1"], False, False),
        (["red", "blue", "red"], True, False),
        (["2024-01-31", "2024-02-01 09:30:00", "NA"], False, False),
        (["31/01/2024", "1 Feb 2024", "12:30"], False, False),
    ],
)
def test_schema_distinguishes_text_dates_booleans_and_numbers(write_column, texts, text, boolean):
    schema = read(write_column(texts)).schema
    assert (schema.text.tolist(), schema.boolean.tolist()) == ([text, False], [boolean, False])
