"""Invariants that must hold for every method in the registry."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import colsift
from colsift.options import OPTIONS
from colsift.selection.registry import METHODS
from tests.selection.helpers import (
    select_indices,
)
from tests.synthetic_tables import make_clustered_table, make_correlated_table

every_method = pytest.mark.parametrize("method", METHODS)
#: The methods that drop a column whose |correlation| with a kept one exceeds ``alpha``.
METHODS_WITH_ALPHA = [name for name, method in METHODS.items() if "alpha" in method.defaults]


def make_continuous():
    return np.column_stack([make_clustered_table(90, 5, gap=3), make_correlated_table(90, 4)])


def make_discrete():
    """Few distinct values, so that distances tie and values fall on bin edges."""
    return np.round(make_clustered_table(90, 7, gap=1.5))


def make_wide():
    return make_correlated_table(20, 30)


every_table = pytest.mark.parametrize("make_table", [make_continuous, make_discrete, make_wide])


@every_method
def test_defaults_are_valid_options(method):
    for name, default in METHODS[method].defaults.items():
        assert default is None or OPTIONS[name].validate(name, default) == default


@every_method
def test_selection_survives_saving(method, tmp_path):
    selection = colsift.select(make_continuous(), method)
    selection.save(tmp_path / "selection.json")
    assert colsift.load(tmp_path / "selection.json") == selection
    assert method in repr(selection)


@every_method
@every_table
def test_selection_is_invariant_to_column_names_and_order(method, make_table):
    values = make_table()
    order = np.random.default_rng(1).permutation(values.shape[1])
    frame = pl.DataFrame(values[:, order], schema=[f"was {index}" for index in order])
    names = colsift.select(frame, method, n_features=3).kept
    assert {int(name[4:]) for name in names} == select_indices(values, method, 3)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "variance"])
@every_table
def test_selection_is_invariant_to_units(method, make_table):
    values = make_table()
    scale, offset = (np.resize(cycle, values.shape[1]) for cycle in ([1000, 1, 0.001], [0, 273]))
    assert select_indices(values * scale + offset, method, 3) == select_indices(values, method, 3)


@every_method
def test_selection_is_invariant_to_row_order(method):
    values = make_continuous()
    assert select_indices(
        np.random.default_rng(1).permutation(values), method, 3
    ) == select_indices(values, method, 3)


@every_method
@pytest.mark.parametrize("shape", [(2, 1), (2, 3), (3, 2), (4, 9), (5, 3), (6, 1), (7, 3)])
def test_a_tiny_table_gives_a_selection_or_names_the_rows_needed(method, shape):
    try:
        outcome = colsift.select(make_correlated_table(*shape), method)
    except colsift.InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "rows" in outcome
    else:
        assert 1 <= len(outcome.kept) <= shape[1]


@pytest.mark.parametrize("method", ["mcfs", "ndfs", "sparse-kmeans", "dy-brodley"])
def test_too_many_clusters_raise_with_the_minimum_row_count(method):
    with pytest.raises(colsift.InputError, match="at least 8 rows"):
        colsift.select(make_correlated_table(5, 3), method, n_clusters=8)


@every_method
def test_a_long_table_needs_no_matrix_of_all_pairs_of_rows(method):
    values = make_clustered_table(100_000, 10)
    tracemalloc.start()
    try:
        selection = colsift.select(values, method, n_features=2, n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(selection.kept) == 2
    # All pairs of even the 10,000 sampled rows would take 400 MB in single precision.
    assert peak < 300e6
    from_all_rows = {"fselect", "fselect-vs", "fselect-en", "pfa", "mitra", "variance", "random"}
    if method not in {*from_all_rows, "structure"}:
        assert any("of the 100,000 rows" in note for note in selection.notes)


@pytest.mark.parametrize(
    ("method", "shape", "n_features"),
    [
        ("mitra", (12, 60_000), 5),
        ("dense-subgraph", (12, 60_000), 5),
        ("pfa", (40, 100_000), 50_000),
        ("dy-brodley", (12, 60_000), 5),
    ],
)
def test_run_over_the_time_limit_raises_with_an_alternative(method, shape, n_features):
    values = np.random.default_rng(0).normal(size=shape)
    with pytest.raises(colsift.InputError, match=r"would take roughly .* method '[a-z-]+'"):
        colsift.select(values, method, n_features=n_features)


@every_method
@pytest.mark.parametrize("factor", [1, -2])
@pytest.mark.parametrize("n_features", [1, 3])
def test_a_required_column_is_kept_and_its_copy_is_redundant(method, factor, n_features):
    values = make_continuous()
    frame = pl.DataFrame(values).rename({"column_1": "x"}).with_columns(y=factor * pl.col("x"))
    selection = colsift.select(frame, method, n_features=n_features, keep=["y"])
    x, y = selection.columns[1], selection.columns[-1]
    assert (y.kept, y.reason) == (True, "required")
    assert (x.kept, x.reason, x.partner) == (False, "redundant", "y")
    assert x.correlation == pytest.approx(np.sign(factor))
    assert len(selection.kept) == n_features


@every_method
@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize(
    "container",
    [np.array, np.asfortranarray, np.float32, pd.DataFrame, pl.DataFrame, sparse.csr_array],
    ids=["array", "fortran", "float32", "pandas", "polars", "sparse"],
)
def test_the_input_is_unchanged(method, container, has_missing):
    values = make_clustered_table(30, 5)
    if has_missing:
        values[[2, 7], [1, 3]] = np.nan, np.inf
    table = container(values)

    def to_array():
        return table.toarray() if sparse.issparse(table) else np.array(table)

    before = to_array().copy()
    colsift.select(table, method, n_features=2)
    np.testing.assert_array_equal(to_array(), before)


@every_method
def test_a_read_only_array_is_accepted(method):
    values = make_continuous()
    values.flags.writeable = False
    assert len(select_indices(values, method, 2)) == 2


@every_method
@every_table
def test_scores_are_finite_with_missing_values(method, make_table):
    values = make_table()
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    values[3] = np.nan
    selection = colsift.select(values, method, n_features=3)
    assert len(selection.kept) == 3
    assert all(np.isfinite(column.score) for column in selection.columns)


@every_method
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("make_table", [make_continuous, make_wide])
def test_sparse_input_gives_the_dense_result(method, layout, make_table):
    values = make_table()
    values[np.random.default_rng(0).random(values.shape) < 0.5] = 0
    from_sparse, from_dense = (
        colsift.select(table, method, n_features=3) for table in (layout(values), values)
    )
    assert from_sparse.indices == from_dense.indices
    for actual, expected in zip(from_sparse.columns, from_dense.columns, strict=True):
        assert (actual.reason, actual.partner) == (expected.reason, expected.partner)
        assert actual.score == pytest.approx(expected.score, rel=1e-5, abs=1e-7)


@every_method
@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.integers(8, 30),
    n_columns=st.integers(2, 7),
    levels=st.sampled_from([2, 4, 1000]),
    kept_fraction=st.floats(0.05, 1),
)
def test_any_table_gives_a_consistent_repeatable_selection(
    method, seed, n_rows, n_columns, levels, kept_fraction
):
    rng = np.random.default_rng(seed)
    values = rng.integers(levels, size=(n_rows, n_columns)) + 0.5
    values[:2] = [[0.5], [1.5]]  # no column is constant
    values = values[:, rng.integers(n_columns, size=n_columns)]  # some are copies
    size = max(round(kept_fraction * n_columns), 1)
    selection = colsift.select(values, method, n_features=size, random_state=seed)
    assert selection == colsift.select(values, method, n_features=size, random_state=seed)
    assert len(set(selection.indices)) == len(selection.indices)
    assert len(selection.indices) == size or (method in METHODS_WITH_ALPHA and selection.notes)
    assert {index for index, column in enumerate(selection.columns) if column.kept} == set(
        selection.indices
    )
    for column in selection.columns:
        assert (column.reason == "redundant") == (column.partner in selection.kept)
    json.dumps(selection.to_dict(), allow_nan=False)
