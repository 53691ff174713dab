import csv
import io

import pytest

from colsift import InputError
from tests.io.support import BODY, HEADER, NUMBERS, get_cells, get_numbers, read

TEXT = HEADER + BODY


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("sep", "sep_name"),
    [(",", "comma"), (", ", "comma"), (";", "semicolon"), ("\t", "tab"), ("|", "bar")]
    + [(spaces, "space") for spaces in (" ", "    ")],
)
def test_separator_and_line_ending_are_detected(save, sep, sep_name, end):
    table = read(save(TEXT.replace(",", sep).replace("\n", end)))
    assert get_numbers(table) == NUMBERS
    assert table.notes == (
        f"Read 'table.csv' as {sep_name}-separated UTF-8 text, a header: 5 rows, 3 columns.",
    )


@pytest.mark.parametrize(
    "text",
    [
        TEXT.rstrip(),
        TEXT + "\n\n  \n",
        TEXT + ",,\n,,\n",
        TEXT.replace("\n", "\r\n", 2),
        TEXT.replace("Cy", "\n,,\nCy"),
        TEXT.replace("Cy", "# checked, twice\nCy"),
        TEXT.replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",,,\n"),
        "".join(f",{line}\n" for line in TEXT.splitlines()),
        "".join('"' + line.replace(",", '","') + '"\n' for line in TEXT.splitlines()),
        "sep=;\n" + TEXT.replace(",", ";"),
        f"```csv\n{TEXT}```\n",
    ],
)
def test_padding_around_the_table_is_ignored(save, text):
    table = read(save(text))
    assert table.schema.names == ("name", "a", "b")
    assert get_numbers(table) == NUMBERS


def test_markdown_table(save):
    assert get_numbers(read(save("| a | b |\n|---|--:|\n| 1 | 2 |\n| 3 | 5 |\n"))) == {
        "a": [1, 3],
        "b": [2, 5],
    }


def test_aligned_cells_may_hold_single_spaces(save):
    table = read(save("city      mean rain  b\nNew York  1.5  2\nRome  2.5  4\nOslo  3  1\n"))
    assert get_numbers(table) == {"mean rain": [1.5, 2.5, 3], "b": [2, 4, 1]}
    assert get_cells(table, "city") == ["New York", "Rome", "Oslo"]


def test_double_tab_is_an_empty_cell_only_if_row_widths_agree(save):
    gaps = read(save("a\tb\tc\n1\t\t3\n\t2\t4\n5\t6\t\n"))
    assert get_numbers(gaps) == {"a": [1, None, 5], "b": [None, 2, 6], "c": [3, 4, None]}
    padded = read(save("a\tb\n1\t3\n2\t4\n5\t\t6\n7\t1\n"))
    assert get_numbers(padded) == {"a": [1, 2, 5, 7], "b": [3, 4, 6, 1]}


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.usefixtures("small_chunks")
def test_quoted_cells_survive_chunking(save, in_memory):
    special_texts = ["x,y", 'say "hi"', "two\nlines", "gap\n\n# no comment", "5'11\"", "plain"]
    texts = [special_texts[row * row % 7 % 6] for row in range(300)]
    buffer = io.StringIO()
    csv.writer(buffer).writerows([("text", "n"), *((t, row / 4) for row, t in enumerate(texts))])
    table = read(save(buffer.getvalue()), in_memory)
    assert len(table.get_batches(table.schema.numeric.nonzero()[0], 1)) > 10
    assert get_cells(table, "text") == texts
    assert get_numbers(table) == {"n": [row / 4 for row in range(300)]}


@pytest.mark.usefixtures("small_chunks")
def test_inch_marks_open_no_quote(save):
    table = read(save("size,n\n" + "".join(f'{row}" nail,{row % 7}\n' for row in range(200))))
    assert get_numbers(table) == {"n": [row % 7 for row in range(200)]}


def test_rows_that_start_with_a_hash_are_kept(save):
    colours = read(save("colour,a\n#f00,1\n# a comment\n#0f0,3\n#00f,2\n"))
    assert get_cells(colours, "colour") == ["#f00", "#0f0", "#00f"]
    errors = read(save("a,b\n1,2\n#DIV/0!,3\n#N/A,5\n#7,7\n4,1\n6,9\n8,2\n"))
    assert get_numbers(errors) == {"a": [1, None, None, 4, 6, 8], "b": [2, 3, 5, 1, 9, 2]}


@pytest.mark.parametrize("sep", [":", "~"])
def test_any_symbol_can_be_the_separator(save, sep):
    assert get_numbers(read(save(TEXT.replace(",", sep)), sep=sep)) == NUMBERS


@pytest.mark.parametrize("sep", ["ab", "7", '"', "é"])
def test_invalid_separator_is_rejected(save, sep):
    with pytest.raises(InputError, match=r"ReadOptions\(sep"):
        read(save(TEXT), sep=sep)


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("comment", ['said "no",\nthen left', "a b\nc d\n\n# e f\ng h\n1 2"])
def test_line_breaks_in_every_row_do_not_affect_separator_detection(save, sep, comment):
    buffer = io.StringIO()
    rows = [("long\nname", "comment"), *((row / 4, comment) for row in range(90))]
    csv.writer(buffer, delimiter=sep).writerows(rows)
    table = read(save(buffer.getvalue()))
    assert get_numbers(table) == {"long\nname": [row / 4 for row in range(90)]}
    assert get_cells(table, "comment") == [comment] * 90
