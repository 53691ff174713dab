"""A table written in any supported format gives the same selection as the array itself."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from colsift.io import table as tables
from colsift.io.files import delimited
from tests.io.forms import FORMS, format_cells
from tests.io.support import NAN, as_csv, get_numbers, get_outcome, read, select

NAMES = ["Größe", "b c", "price €", "d_1", "E", "f.x", "g"]


@st.composite
def generate_matrices(draw):
    """Draw columns with missing values, zeros, integers, a near-duplicate, and varied scales."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(12, 70)), draw(st.integers(3, len(NAMES)))
    values = rng.normal(size=shape)
    values[:, -1] = values[:, 0] + 0.1 * values[:, -1]
    values[rng.random(shape) < draw(st.sampled_from([0, 0.2]))] = 0
    for column, scale in enumerate(rng.choice([0, 1, 1e-9, 1e5], shape[1])):
        if scale:
            values[:, column] = [float(f"{value * scale:.9g}") for value in values[:, column]]
        else:
            values[:, column] = (3 * values[:, column]).round() + 0
    # The first column is complete, so no row is empty.
    values[:, 1:][rng.random(shape)[:, 1:] < draw(st.sampled_from([0, 0.15]))] = NAN
    return values


def assert_table_equals(table, values):
    np.testing.assert_array_equal(np.array(list(get_numbers(table).values()), float).T, values)
    n_rows, indices, actual_reasons = get_outcome(select(table))
    assert (n_rows, indices, actual_reasons[: values.shape[1]]) == get_outcome(select(values))


@pytest.mark.parametrize("file_name", FORMS)
@settings(max_examples=8, derandomize=True, database=None, deadline=None)
@given(values=generate_matrices(), block_cells=st.sampled_from([16, 2**17]))
def test_every_format_round_trips(file_name, values, block_cells):
    with TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "BATCH_CELLS", 4 * block_cells)
        patch.setattr(tables, "BLOCK_CELLS", block_cells)
        FORMS[file_name](path := Path(directory, file_name), NAMES[: values.shape[1]], values)
        assert_table_equals(read(path), values)


@st.composite
def generate_text_files(draw, values):
    """Draw the bytes of one or two text files that hold the matrix, in a random dialect."""
    sep = draw(st.sampled_from([",", ";", "\t", "|", "   "]))
    decimal = "." if sep == "," else draw(st.sampled_from(".,"))
    missing = draw(st.sampled_from(["NA", "?", "null", "nan" if sep == "   " else ""]))
    rows = format_cells(values, missing, decimal)
    if draw(st.booleans()):
        rows = [[f'"{cell}"' for cell in row] for row in rows]
    header = [[f'"{name}"' for name in NAMES[: values.shape[1]]]] * draw(st.booleans())
    preamble = draw(st.sampled_from([[], [["Survey"], []], [["# a comment"]]]))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    parts = [rows[:6], rows[6:]] if header and draw(st.booleans()) else [rows]
    parts[-1].insert(3, draw(st.sampled_from([[], ["# checked"]])))
    return [as_csv([*preamble, *header, *part], sep, end).encode(encoding) for part in parts]


@settings(max_examples=80, derandomize=True, database=None, deadline=None)
@given(st.data(), generate_matrices(), st.booleans(), st.sampled_from([150, 900, 2**23]))
def test_every_dialect_round_trips_for_any_chunk_size(data, values, in_memory, chunk_bytes):
    with TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK_BYTES", chunk_bytes)
        patch.setattr(delimited, "CHUNK_BYTES_PER_COLUMN", 0)
        patch.setattr(delimited, "TAIL_BYTES", 64)
        paths = []
        for number, content in enumerate(data.draw(generate_text_files(values))):
            paths.append(Path(directory, f"{number}.txt"))
            paths[-1].write_bytes(content)
        assert_table_equals(read(paths, in_memory), values)
