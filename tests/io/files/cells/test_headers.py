import numpy as np
import pandas as pd
import pytest

from tests.io.support import as_csv, get_cells, get_numbers, make_measurements, read

VALUES = make_measurements(30)[:, :4]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            'Q1,Q2,Q3,Q4\nWie alt?,Wie groß?,Wie schwer?,Wie weit?\n"{""a"":1}",{b},{c},{d}\n',
            ["Q1", "Q2", "Q3", "Q4"],
        ),
        ("Size,,Speed,\na,b,c,d\n", ["a", "b", "c", "d"]),
        ("Age,Blood,,\n,sugar,fat,salt\n", ["Age", "Blood sugar", "Blood fat", "Blood salt"]),
        ("男,,女,\n身高,体重,身高,体重\n", ["男 身高", "男 体重", "女 身高", "女 体重"]),
        ("A,,,\np,,q,\nx,y,x,y\n", ["p x", "p y", "q x", "q y"]),
        ("2019,,2020,\nm,f,m,f\n", ["2019 m", "2019 f", "2020 m", "2020 f"]),
        ("in,in,out,out\n19,20,19,20\n", ["in 19", "in 20", "out 19", "out 20"]),
        ("ID,,Rank,\n", ["ID", "x1", "Rank", "x3"]),
        ("ID,Scores,,\n", ["ID", "Scores", "x2", "x3"]),
        ("Report,,,May\n,b,c,d\n", ["x0", "b", "c", "d"]),
        ("Price,Open,High,Low\nTicker,A,A,A\nTime,,,\n", ["Time", "Open", "High", "Low"]),
    ],
)
def test_multi_row_header_or_empty_names(save, header, names):
    table = read(save(header + as_csv(VALUES)))
    assert get_numbers(table) == dict(zip(names, VALUES.T.tolist(), strict=True))


@pytest.mark.parametrize("write", ["to_csv", "to_excel"])
@pytest.mark.parametrize("lower", [["mean", "sd"], [2019, 2020]])
@pytest.mark.parametrize("levels", [None, ["measure", "kind"]])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(30),
        pd.Index(VALUES[:, 0] + 100, name="time"),
        pd.Index([f"r{i}" for i in range(30)], name="site"),
        pd.MultiIndex.from_product([list("abc"), range(10)], names=["site", "plot"]),
    ],
    ids=["unnamed", "numbers", "text", "two levels"],
)
def test_pandas_multiindex_columns(tmp_path, write, lower, levels, index):
    columns = pd.MultiIndex.from_product([["height", "weight"], lower], names=levels)
    path = tmp_path / ("table.csv" if write == "to_csv" else "table.xlsx")
    getattr(pd.DataFrame(VALUES, index, columns), write)(path)
    table = read(path)
    expected = [
        (f"{upper} {lower_name}", VALUES[:, i].tolist())
        for i, (upper, lower_name) in enumerate(columns)
    ]
    assert list(get_numbers(table).items())[-4:] == expected
    if index.names != [None]:
        assert [table.schema.names[i] for i in table.schema.row_names] == index.names


def make_answers(n_rows=40):
    return np.random.default_rng(0).choice(["Good", "Fair", "Not at all good"], (n_rows, 4))


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("above", ["", "A survey\n\n"])
def test_text_only_table(save, sep, above):
    table = read(save(above + as_csv([list("abcd"), *make_answers()], sep)))
    assert table.schema.names == tuple("abcd")
    assert table.schema.text.all()
    assert get_cells(table, "c") == make_answers()[:, 2].tolist()


def test_text_without_a_header_keeps_its_first_row(save):
    table = read(save(as_csv(make_answers())))
    assert (table.schema.named, table.n_rows) == (False, 40)
    assert read(save(as_csv(make_answers())), header=True).n_rows == 39


def test_text_beside_row_numbers(save):
    table = read(save(pd.DataFrame(make_answers(), columns=list("abcd")).to_csv()))
    assert (table.schema.names[1:], table.schema.row_names) == (tuple("abcd"), (0,))


def test_second_header_row_above_categorical_columns(save):
    header = "Respondent,Rate the films,,,\n,One,Two,Three,Four\n"
    table = read(save(header + as_csv([900 + 7 * i, *row] for i, row in enumerate(make_answers()))))
    assert table.schema.names[:3] == ("Respondent", "Rate the films One", "Rate the films Two")
    assert table.n_rows == 40


def test_sentences_in_the_last_rows_of_text_are_data(save):
    rows = [[f"This is remark number {i}", "" if i > 35 else "seen"] for i in range(40)]
    assert read(save(as_csv([["remark", "state"], *rows]))).n_rows == 40


def test_one_named_column_beside_row_names(save):
    table = read(save(pd.Series(VALUES[:, 0], name="a").to_csv()))
    assert (table.schema.names, table.n_rows) == (("x0", "a"), 30)
