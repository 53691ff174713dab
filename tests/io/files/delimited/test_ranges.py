import numpy as np
import pytest

from colsift import InputError
from colsift.io.files.delimited.ranges import ByteRange
from tests.io.support import as_csv, get_numbers, make_measurements, read, select


def make_lines(n_rows):
    return ["a,b,c,d,e\n", *as_csv(make_measurements(n_rows)).splitlines(keepends=True)]


@pytest.mark.parametrize("line", [2, 3, 250, 401])
@pytest.mark.parametrize(
    ("row", "count"), [("1,2,3,4", 4), ("1,2,3,4,5,6", 6), ("1", 1), ('"1",2,3', 3)]
)
@pytest.mark.usefixtures("small_chunks")
def test_row_of_the_wrong_length_is_rejected_with_its_line(save, line, row, count):
    lines = make_lines(400)
    lines[line - 1] = row + "\n"
    with pytest.raises(InputError, match=f"Line {line} has {count} cells?, and the header has 5"):
        read(save("".join(lines)))


def test_short_row_that_starts_with_a_hash_is_no_comment(save):
    with pytest.raises(InputError, match="Line 3 has 2 cells"):
        read(save("colour,a,b\n#f00,1,2\n#0f0,3\n#00f,2,9\n#fff,4,4\n#000,5,1\n"))


@pytest.mark.parametrize("line", [2, 250, 401])
@pytest.mark.usefixtures("small_chunks")
def test_unclosed_quote_is_rejected_with_its_line(save, line):
    lines = make_lines(400)
    lines[line - 1] = '"' + lines[line - 1]
    with pytest.raises(InputError, match=f"Line {line} opens a quote"):
        read(save("".join(lines)))


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize(("sep", "fraction"), [(",", "2.5"), (";", "2,5"), ("\t", "2,5")])
def test_first_fraction_at_row_500_000_keeps_its_value(save, sep, fraction, in_memory):
    path = save(f"a{sep}b\n" + f"1{sep}7\n" * 499_999 + f"3{sep}{fraction}\n" + f"1{sep}7\n" * 9999)
    values = read(path, in_memory).to_matrix(np.array([0, 1]))
    assert values.shape == (509_999, 2)
    assert values[499_999].tolist() == [3, 2.5]


def test_first_text_at_row_500_000_is_reported_with_line_column_and_value(save):
    path = save("a,b\n" + "1,7\n" * 499_999 + "3,seven\n" + "1,7\n" * 9999)
    with pytest.raises(InputError, match="Column 'b' holds numbers, but line 500,001 has 'seven'"):
        select(path)


@pytest.mark.parametrize(("in_memory", "pass_count"), [(None, 1), (False, 2)])
@pytest.mark.usefixtures("small_chunks")
def test_file_that_fits_in_memory_is_parsed_once(save, monkeypatch, in_memory, pass_count):
    starts, parse = [], ByteRange.read_frame
    monkeypatch.setattr(
        ByteRange, "read_frame", lambda self, mask: starts.append(self.start) or parse(self, mask)
    )
    get_numbers(read(save("".join(make_lines(100))), in_memory))
    assert len(starts) == pass_count * len(set(starts)) > 5


@pytest.mark.usefixtures("small_chunks")
def test_streamed_file_that_shrinks_is_an_error(save):
    table = read(save("".join(make_lines(100))), in_memory=False)
    save("".join(make_lines(100)[:50]))
    with pytest.raises(InputError, match=r"changed while|Line \d+ has"):
        get_numbers(table)
