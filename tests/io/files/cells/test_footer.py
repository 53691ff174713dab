import pytest

from colsift import InputError
from tests.io.support import BODY, HEADER, NUMBERS, as_csv, get_numbers, make_measurements, read


@pytest.mark.parametrize(
    "footer",
    [
        "Total,12.5,29",
        "\nGrand total,12.5,",
        ",12.5,29",
        "Mean,2.5,5.8\nSD,1.58,2.39",
        "Min,0.5,3\nMax,4.5,9",
        "Median,2.5,6",
        "Source: the lab",
        "* measured twice,,",
        "\nChecked by the lab",
        "SUM,12.5,29\n(5 rows)",
        "Quelle: Statistisches Amt, 2021",
        "注：数据来自实验室",
        "a) provisional,,\nb) estimated,,",
        "These figures were not audited,,",
        "END_DATA",
        "__________\nStand 2024",
        "\nFootnotes:\n1,Rounded\n2,Adjusted",
        "-----\nPrinted by the lab",
        "\nSpecial value,,\n:,not available,",
    ],
)
def test_summaries_and_footnotes_are_dropped_with_a_note(save, footer):
    table = read(save(HEADER + BODY + footer))
    assert get_numbers(table) == NUMBERS
    assert table.notes[1].startswith("Left out line ")


@pytest.mark.parametrize(
    "last_row",
    [
        "Max,2.2,5",
        "Min,4,4",
        "SD,2.2,5",
        "Total,5.2,5",
        "Sum 41,5.2,5",
        "Average,4,9",
        "Fay,,",
        "\nFay,,",
        "*Fay,,",
        "Fay,99,99",
    ],
)
def test_row_that_only_looks_like_a_footer_is_data(save, last_row):
    table = read(save(HEADER + BODY + last_row))
    assert table.n_rows == 6
    assert len(table.notes) == 1


def test_person_named_max_is_kept_above_a_total(save):
    table = read(save(HEADER + BODY + "Max,2,5\nTotal,14.5,34\n"))
    assert get_numbers(table)["b"] == [*NUMBERS["b"], 5]


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.usefixtures("small_chunks")
def test_unlabelled_total_is_checked_against_the_whole_file(save, in_memory):
    values = make_measurements(300) + 200
    assert read(save(as_csv([*values, values.sum(axis=0)])), in_memory).n_rows == 300
    assert read(save(as_csv([*values, values[-20:].sum(axis=0)])), in_memory).n_rows == 301


@pytest.mark.parametrize("footer", ["1 Provisional", "Quelle Amt,,,,", "Data as of March 3, 2021"])
def test_any_text_after_numeric_rows_is_a_footnote(save, footer):
    assert read(save(as_csv(make_measurements(20)) + footer)).n_rows == 20


def test_footnotes_may_be_a_third_of_the_lines(save):
    assert read(save(as_csv(make_measurements(40)) + "Query: by state\n" * 22)).n_rows == 40


@pytest.mark.parametrize("margin", ["", ","])
def test_short_last_row_is_an_error(save, margin):
    lines = (HEADER + BODY + "Fay,2\n").splitlines(keepends=True)
    with pytest.raises(InputError, match="Line 7 has"):
        read(save("".join(margin + line for line in lines)))


@pytest.mark.parametrize("last_row", [",not at all,", ",B: fair,"])
def test_last_row_with_text_between_empty_cells_is_data(save, last_row):
    assert read(save("a,answer,b\n" + "1.5,A: good,7\n2.5,no,3\n" * 5 + last_row)).n_rows == 11


@pytest.mark.parametrize("last_row", ["Total Energies,33,34,Paris", "Jan van der Berg,,,Oslo"])
def test_last_record_whose_name_suggests_a_footer_is_data(save, last_row):
    body = "".join(f"Firm{row},{row % 30},{row % 31},Bern\n" for row in range(100))
    assert read(save(f"name,a,b,city\n{body}{last_row}\n")).n_rows == 101


def test_total_of_more_rows_than_the_file_has_is_dropped(save):
    assert get_numbers(read(save(HEADER + BODY + "Total,120,310"))) == NUMBERS
