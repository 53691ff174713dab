import numpy as np
import pytest
from scipy import sparse

from colsift import InputError
from tests.io.support import get_cells, get_numbers, read, select

HEAD = """% a comment, with a comma
@RELATION demo

@attribute 'sepal length' NUMERIC
@attribute flag {1,0}
@attribute class {plain, 'a, b', 'it\\'s'}
@attribute note string
@data
"""
DENSE = "1.5,1,plain,7\n% more\n?, 0, 'a, b', 'x y'\n0,1,'it\\'s',?,{2}\n"
SPARSE = "{0 1.5,3 7}\n{0 ?, 1 0, 2 'a, b', 3 'x y'}\n{2 'it\\'s'}, {2}\n"


@pytest.mark.parametrize("name", ["table.arff", "table.txt"])
@pytest.mark.parametrize("rows", [DENSE, SPARSE])
def test_declared_types_quotes_missing_values_and_weights(save, rows, name):
    table = read(save(HEAD + rows, name))
    assert get_numbers(table) == {"sepal length": [1.5, None, 0], "flag": [1, 0, 1]}
    assert get_cells(table, "class") == ["plain", "a, b", "it's"]
    assert get_cells(table, "note") == ["7", "x y", None]
    assert sparse.issparse(table.to_matrix(np.array([0, 1]))) == (rows == SPARSE)


def test_inline_comments_and_mixed_dense_and_sparse_rows(save):
    head = HEAD.replace("NUMERIC", "NUMERIC % in {cm}").replace("@data", "@data % rows")
    rows = "1.5,1,plain,'5% up' % it's checked\n{0 2, 1 0} {0.5} % heavy\n3,1,plain,x,{1e1}\n{}\n"
    table = read(save(head + rows, "table.arff"))
    assert get_numbers(table) == {"sepal length": [1.5, 2, 3, 0], "flag": [1, 0, 1, 1]}
    assert get_cells(table, "note") == ["5% up", None, "x", None]
    assert "weights" in table.notes[1]


@pytest.mark.parametrize("row", ["2024-01-31,p,1", "{0 2024-01-31, 2 1}"])
def test_date_attributes_are_not_text(save, row):
    head = "@relation r\n@attribute d date yyyy-MM-dd\n@attribute c {p,q}\n@attribute n real\n"
    assert read(save(f"{head}@data\n{row}\n")).schema.text.tolist() == [False, True, False]


def test_keel_header(save):
    head = "@relation r\n@attribute A real [0.0, 9.5]\n@attribute B integer[1,7]\n"
    text = head + "@attribute C{1,2,3}\n@inputs A, B\n@outputs C\n@data\n1.5, 7, 1\n<null>, 3, 3\n"
    assert get_numbers(read(save(text, "table.dat"))) == {"A": [1.5, None], "B": [7, 3]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + DENSE + "1,1\n", "Line 13 has 2 values"),
        (HEAD + DENSE + "x,1,plain,a\n", "'sepal length' holds numbers, but line 13 has 'x'"),
        (HEAD + SPARSE + "{0 x}\n", "'sepal length' holds numbers, but line 12 has 'x'"),
        (HEAD + SPARSE + "{0 1, 1", "Line 12 isn't a whole sparse row"),
        (HEAD + SPARSE + "{4 1}\n", "Line 12 has '4 1'"),
        (HEAD.replace("string", "relational") + DENSE, "Line 7"),
        (HEAD, "then rows"),
    ],
)
def test_errors_give_the_line(save, text, cause):
    with pytest.raises(InputError, match=cause):
        select(save(text, "table.arff"))
