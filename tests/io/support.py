"""Small tables, and accessors that return the contents of a `Table` as Python values."""

import numpy as np

import colsift
from colsift.io.files import read_files
from colsift.io.read_options import ReadOptions

NAN = float("nan")
HEADER = "name,a,b\n"
BODY = "Ann,1.5,7\nBo,2.5,3\nCy,0.5,9\nDi,4.5,4\nEd,3.5,6\n"
#: The numeric columns of HEADER + BODY.
NUMBERS = {"a": [1.5, 2.5, 0.5, 4.5, 3.5], "b": [7, 3, 9, 4, 6]}


def read(path, in_memory=None, **options):
    paths = path if isinstance(path, list) else [path]
    return read_files(paths, ReadOptions(**options), in_memory=in_memory)


def get_numbers(table):
    """Return the numeric columns by name, with None for a missing cell."""
    columns = np.flatnonzero(table.schema.numeric)
    if not len(columns):
        return {}
    matrix = table.to_matrix(columns)
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    return {
        table.schema.names[column]: [None if value != value else value for value in values]
        for column, values in zip(columns, matrix.T.tolist(), strict=True)
    }


def get_cells(table, name):
    return table.read_cells(table.schema.get_position(name), np.arange(table.n_rows))


def select(data, **arguments):
    return colsift.select(data, "fselect-vs", **arguments)


def get_reasons(selection):
    return {column.name: column.reason for column in selection.columns}


def get_outcome(selection):
    """Return the parts of a selection that must not depend on the input format."""
    return selection.n_rows, selection.indices, [column.reason for column in selection.columns]


def make_measurements(n_rows=60, seed=0):
    """Generate five columns with two decimals, of which the last nearly repeats the first."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 5)) + 3 * rng.integers(2, size=(n_rows, 1)) * [1, 0, 1, 0, 0]
    values[:, 4] = 0.1 * values[:, 4] - 2 * values[:, 0]
    return (10 * values).round(2)


def as_csv(rows, sep=",", end="\n"):
    return "".join(sep.join(map(str, row)) + end for row in rows)
