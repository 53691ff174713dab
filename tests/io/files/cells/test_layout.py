import pytest

from colsift import InputError
from tests.io.support import BODY, HEADER, NUMBERS, get_numbers, get_reasons, read, select

ROWS = "1.5,7,2\n2.5,3,9\n0.5,9,4\n4.5,4,1\n3.5,6,5\n"


@pytest.mark.parametrize(
    "above",
    [
        "Field survey\n\n",
        "Field survey,,\n,,\n",
        "# made by hand\n# a, b and c\n",
        "% made by hand\n",
        "Exported: 2024-01-31\nBy: the lab\n\n",
        "Instrument,X200\nRuns,5\n\n",
        "Instrument,X200,\nRuns,5,\nGain,2,\n",
        ",Size,Size\n",
        "# a comment\n" * 300,
    ],
)
def test_lines_above_the_header_are_skipped(save, above):
    table = read(save(above + HEADER + BODY))
    assert table.schema.names == ("name", "a", "b")
    assert get_numbers(table) == NUMBERS


@pytest.mark.parametrize(
    "below",
    [
        ",cm,kg",
        ",(furlong),[stone]",
        "-,m/s,%",
        ",-,-",
        "----,---,---",
        "Total,12.5,29",
        ",Faden,Pfund",
        "姓名,厘米,公斤",
    ],
)
def test_units_rules_and_totals_under_the_header_are_dropped_with_a_note(save, below):
    table = read(save(f"{HEADER}{below}\n{BODY}"))
    assert get_numbers(table) == NUMBERS
    assert table.notes[1].startswith("Left out line 2: ")


@pytest.mark.parametrize("first", ["Al,,", "Al,NA,NA", "Al,?,8", "Total,1,2"])
@pytest.mark.parametrize("header", [HEADER, ""])
def test_unusual_first_row_is_data(save, header, first):
    assert read(save(f"{header}{first}\n{BODY}")).n_rows == 6


@pytest.mark.parametrize(
    "rows", ["name,a\nAnn,unknown\nBo,2\nCy,5\nDi,1\n", "a,b,c\n" + f"ND,ND,ND\n{ROWS}" * 3]
)
def test_text_in_the_first_data_row_is_reported(save, rows):
    with pytest.raises(InputError, match="Column 'a' holds numbers, but line 2 has"):
        select(save(rows))


@pytest.mark.parametrize("first", ["", "3,2,2\n", "2.0,4.0,6.0\n"])
def test_numbers_in_the_first_row_are_data(save, first):
    table = read(save(first + ROWS))
    assert (table.schema.names, table.schema.named) == (("x0", "x1", "x2"), False)
    assert table.n_rows == 5 + bool(first)


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "NA,EU,AS", "# p,q,r"])
def test_unusual_names_are_a_header(save, header):
    table = read(save(f"{header}\n{ROWS}"))
    assert table.schema.names == tuple(header.removeprefix("# ").split(","))
    assert table.n_rows == 5


def test_numeric_header_over_integers_must_be_out_of_range(save):
    assert read(save("0,1,2,3\n2,5,900,3\n0,1,250,9\n4,2,500,2\n")).n_rows == 3
    assert read(save("0,1,2,3\n2,5,1,3\n0,1,3,2\n4,2,0,4\n")).n_rows == 4


def test_header_option_overrides_detection(save):
    assert read(save("3,2,7\n" + ROWS), header=True).schema.names == ("3", "2", "7")
    assert read(save("0,1,2\n" + ROWS), header=False).n_rows == 6
    commented = read(save("# p,q,r\n" + ROWS), header=True)
    assert (commented.schema.names, commented.n_rows) == (("p", "q", "r"), 5)


@pytest.mark.parametrize("header", ['"","a","b"\n', "Unnamed: 0,a,b\n", "a,b\n"])
@pytest.mark.parametrize("labels", [["r1", "r2", "r3"], [7, 2, 40]])
def test_row_names_of_r_and_pandas_are_an_identifier(save, header, labels):
    path = save(header + "{},1.5,7\n{},2.5,3\n{},0.5,4\n".format(*labels))
    first, *named = select(path).columns
    assert first.reason == "identifier"
    assert [column.name for column in named] == ["a", "b"]
    assert get_numbers(read(path))["a"] == [1.5, 2.5, 0.5]


def test_repeated_and_empty_names_become_unique(save):
    assert list(get_reasons(select(save("a,,a\n" + ROWS)))) == ["a", "x1", "a.1"]


@pytest.mark.parametrize(
    ("text", "cause"), [("", "empty"), ("\n \n", "empty"), (HEADER, "a header and no rows")]
)
def test_file_without_rows_is_rejected(save, text, cause):
    with pytest.raises(InputError, match=cause):
        read(save(text))


@pytest.mark.parametrize(
    ("top", "layout", "names"),
    [
        ('He said "stop\n1;2;3;4\n\nx,y,z\n', (3, 1), ("x", "y", "z")),
        ("lat,lon,height\n51.5,0.1,24\n" * 150 + "x,y,z\n", (300, 1), ("x", "y", "z")),
        ("5,5,9\n3,1,3\n", (0, 2), ("5 3", "5 1", "9 3")),
        ("x,y,z\n1,1,100\n", (0, 2), ("x", "y", "z")),
        ("x,y,z\n1,1,100\n", (2, 0), ("x0", "x1", "x2")),
        ("# made by hand\n# x,y,z\n", (1, 1), ("x", "y", "z")),
    ],
)
def test_layout_option_is_applied(save, top, layout, names):
    table = read(save(top + ROWS), layout=layout)
    assert table.schema.names == names
    assert get_numbers(table)[names[1]] == [7, 3, 9, 4, 6]


def test_layout_option_skips_a_preceding_table(save):
    path = save("station,lat,lon\nOslo,59.9,10.7\n\n" + HEADER + BODY)
    with pytest.raises(InputError, match=r"line 4 has 'a'.* ReadOptions\(layout"):
        select(path)
    assert get_numbers(read(path, layout=(3, 1))) == NUMBERS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layout": (9, 1)}, "No line is left"),
        ({"layout": (0, 9)}, "a header and no rows"),
        ({"layout": (-1, 1)}, "such as 3,1"),
        ({"layout": 3}, "such as 3,1"),
        ({"layout": (0, 1), "header": False}, "contradict"),
    ],
)
def test_invalid_layout_is_rejected(save, options, cause):
    with pytest.raises(InputError, match=cause):
        read(save(HEADER + BODY), **options)


def test_metadata_lines_may_resemble_and_outnumber_rows(save):
    above = '!Series_title\t"A study"\n' * 30 + "!Sample_title\tx\ty\n!Sample_taxid\t9606\t9606\n"
    table = (HEADER + BODY).replace(",", "\t")
    assert get_numbers(read(save(f"{above}!table_begin\n{table}!table_end\n"))) == NUMBERS


def test_header_is_the_one_below_the_last_marker(save):
    text = f"@title,first,second\n[Data]\n{HEADER}{BODY}[End]\n"
    assert get_numbers(read(save(text))) == NUMBERS
