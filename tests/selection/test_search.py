"""Redundancy filtering, for every method that has the option ``alpha``."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import colsift
from colsift.selection.registry import METHODS
from colsift.summaries import projections
from tests.selection.helpers import (
    make_column_groups,
)
from tests.synthetic_tables import make_clustered_table, make_correlated_table

METHODS_WITH_ALPHA = [name for name, method in METHODS.items() if "alpha" in method.defaults]
every_method = pytest.mark.parametrize("method", METHODS_WITH_ALPHA)
every_length = pytest.mark.parametrize("tile_count", [1, 2, 5, 50, 1000])


def make_orthogonal_pair(tile_count):
    return np.tile([1.0, 1, -1, -1], tile_count), np.tile([1.0, -1, 1, -1], tile_count)


def get_reasons(selection):
    return [column.reason for column in selection.columns]


@every_method
@given(
    shape=st.sampled_from([(40, 7), (200, 20), (12, 40)]),
    seed=st.integers(0, 10**6),
    alpha=st.floats(0.2, 1),
    has_missing=st.booleans(),
    n_features=st.none() | st.integers(1, 7),
)
def test_column_is_redundant_exactly_if_it_correlates_with_a_kept_one(
    method, shape, seed, alpha, has_missing, n_features
):
    values = make_correlated_table(*shape, seed=seed)
    if has_missing and shape[0] > 12:
        values[np.random.default_rng(seed).random(shape) < 0.1] = np.nan
    r = pd.DataFrame(values).corr().to_numpy()
    selection = colsift.select(values, method, alpha=alpha, n_features=n_features)
    for index, column in enumerate(selection.columns):
        other_kept = [other for other in selection.indices if other != index]
        strongest = np.abs(r[index, other_kept]).max(initial=0)
        assert (strongest > alpha + 1e-9) == (column.reason == "redundant")
        if column.reason == "redundant":
            assert column.partner in selection.kept
            assert column.correlation == pytest.approx(r[index, int(column.partner[1:])], abs=1e-5)
            assert abs(column.correlation) == pytest.approx(strongest, abs=1e-5)


@every_method
@every_length
def test_dropped_column_makes_no_other_redundant(method, tile_count):
    u, v = make_orthogonal_pair(tile_count)
    selection = colsift.select(np.column_stack([u, u + v, v]), method, alpha=0.7)
    assert set(selection.indices) in ({0, 2}, {1})


@every_method
@pytest.mark.parametrize("n_rows", [3, 20, 500])
def test_negated_copy_is_redundant(method, n_rows):
    x = np.random.default_rng(0).normal(size=n_rows)
    selection = colsift.select(np.column_stack([x, -x]), method)
    (dropped,) = (column for column in selection.columns if not column.kept)
    assert (dropped.reason, dropped.correlation) == ("redundant", pytest.approx(-1))


@every_method
@every_length
def test_multiple_is_redundant_and_constant_is_reported(method, tile_count):
    u, _ = make_orthogonal_pair(tile_count)
    selection = colsift.select(np.column_stack([u, 2 * u, np.full(len(u), 7)]), method)
    assert get_reasons(selection) == ["selected", "redundant", "constant"]


@every_method
@every_length
def test_notes_explain_a_selection_smaller_than_requested(method, tile_count):
    u, v = make_orthogonal_pair(tile_count)
    selection = colsift.select(np.column_stack([u, u, u, v]), method, n_features=4)
    assert sorted(selection.indices) == [0, 3]
    assert "Kept 2 columns, not 4, because the others are redundant" in selection.notes[-1]


@every_method
def test_two_shared_rows_make_no_column_redundant(method):
    values = np.array([[100, 900, *[np.nan] * 4], [1, 2, 3, 4, 5, 6], [3, 5, 1, 6, 2, 3]]).T
    selection = colsift.select(values, method)
    assert get_reasons(selection) == ["mostly-missing", "selected", "selected"]


@every_method
def test_copies_with_missing_values_in_different_rows_are_redundant(method):
    values = make_clustered_table(200, 5)[:, [1, 1, 3]]
    values[:60, 0], values[140:, 1] = np.nan, np.nan
    assert sorted(get_reasons(colsift.select(values, method, n_features=3))[:2]) == [
        "redundant",
        "selected",
    ]


def test_same_copy_is_kept_under_any_hash_seed():
    script = (
        "import colsift, json, polars\n"
        "frame = polars.DataFrame({name: [1, 1, -1, -1] * 5 for name in ('one', 'two', 'six')})\n"
        f"print(json.dumps([colsift.select(frame, name).kept for name in {METHODS_WITH_ALPHA}]))"
    )
    for seed in "123":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        output = subprocess.check_output([sys.executable, "-c", script], env=environment)
        assert json.loads(output) == [["one"]] * len(METHODS_WITH_ALPHA)


@pytest.mark.parametrize("method", ["structure", "fselect-en"])
@pytest.mark.parametrize(
    ("n_features", "form", "n_rows"),
    [
        (20, "dense", 400),
        (20, "sparse", 40),
        (20, "missing", 400),
        (1300, "dense", 40),
        (1300, "sparse", 400),
        (1300, "missing", 40),
    ],
)
def test_projection_screening_matches_exact_correlations(
    monkeypatch, method, n_features, form, n_rows
):
    values, _ = make_column_groups([2] * 60 + [1] * 1200, n_rows)
    # The pairs' correlations lie on both sides of alpha.
    values[:, :120] += np.linspace(0, 0.4, 120) * np.random.default_rng(2).normal(
        size=(n_rows, 120)
    )
    if form == "missing":
        values[np.random.default_rng(3).random(values.shape) < 0.02] = np.nan
    table = sparse.csr_array(values) if form == "sparse" else values
    exact = colsift.select(table, method, n_features=n_features)
    monkeypatch.setattr(projections, "_MIN_SCREENED_MULTIPLICATIONS", 0)
    screened = colsift.select(table, method, n_features=n_features)
    assert screened.indices == exact.indices
    assert get_reasons(screened) == get_reasons(exact)
    assert n_features == 20 or "redundant" in get_reasons(exact)
