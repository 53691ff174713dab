"""`colsift.select`: the same result for every container, and a clear error for bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_wine

import colsift
from colsift.io import table as table_module
from colsift.selection.registry import METHODS
from colsift.summaries import sample
from tests.synthetic_tables import make_cluster_labels, make_clustered_table, make_correlated_table

MAIN_METHODS = ["structure", "fselect", "fselect-vs", "fselect-en"]
main_methods = pytest.mark.parametrize("method", MAIN_METHODS)


def make_table(n_rows=300):
    return np.hstack([make_clustered_table(n_rows, 6, gap=2.5), make_correlated_table(n_rows, 4)])


def test_the_default_method_is_structure():
    assert colsift.select(make_table()).method == "structure"


@main_methods
@given(
    seed=st.integers(0, 1000),
    batch_cells=st.integers(50, 5000),
    convert=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array, pl.DataFrame]),
)
def test_rows_columns_units_and_batches_change_nothing(method, seed, batch_cells, convert):
    rng, values = np.random.default_rng(seed), make_table()
    expected, order = colsift.select(values, method).indices, rng.permutation(10)
    changed = rng.permutation(values)[:, order] * 10.0 ** rng.integers(-3, 4, 10) + 273
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_module, "BATCH_CELLS", batch_cells)
        patch.setattr(table_module, "BLOCK_CELLS", batch_cells // 2)
        assert order[colsift.select(convert(changed), method).indices].tolist() == expected


@main_methods
@pytest.mark.parametrize("batch_cells", [700, 10**6])
def test_a_sampled_table_gives_one_result_at_any_batch_size(monkeypatch, method, batch_cells):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", 400)
    expected = colsift.select(make_table(2000), method).indices
    monkeypatch.setattr(table_module, "BATCH_CELLS", batch_cells)
    for data in (
        make_table(2000),
        pl.DataFrame(make_table(2000)).lazy(),
        sparse.coo_array(make_table(2000)),
    ):
        assert colsift.select(data, method).indices == expected


@pytest.mark.parametrize("method", [name for name in METHODS if name != "variance"])
@pytest.mark.parametrize(
    "change",
    [
        lambda values: values + 1e9,
        lambda values: values * 1e200,
        lambda values: values * 1e-200,
        lambda values: values.astype(np.float32),
    ],
    ids=["offset", "huge", "tiny", "float32"],
)
def test_offsets_extreme_units_and_precision_change_nothing(method, change):
    expected = colsift.select(make_table(), method, n_features=4).indices
    assert colsift.select(change(make_table()), method, n_features=4).indices == expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16])
def test_small_types_dont_overflow(method, dtype):
    values = np.clip(make_table() * 4 + 60, 0, 127).round()
    assert colsift.select(values.astype(dtype), method).kept == colsift.select(values, method).kept


@pytest.mark.parametrize("method", METHODS)
def test_rounding_error_is_no_variation(method):
    values = np.column_stack([np.tile([0.3, 0.1 + 0.2, 0.3, 0.3], 75), make_table()])
    assert colsift.select(values, method).columns[0].reason == "constant"


@main_methods
def test_an_infinite_cell_counts_as_missing(method):
    missing, infinite = make_table(), make_table()
    missing[[3, 9], 1], infinite[[3, 9], 1] = np.nan, [np.inf, -np.inf]
    selection = colsift.select(infinite, method)
    assert selection.columns == colsift.select(missing, method).columns
    assert selection.notes[0] == "Counted 2 infinite cells as missing, in 'x1'."


@pytest.mark.parametrize("method", METHODS)
def test_a_label_scores_the_result_and_never_affects_it(method):
    frame = pd.DataFrame(make_table()).add_prefix("x").assign(kind=make_cluster_labels(300))
    labelled = colsift.select(frame, method, label="kind")
    assert labelled.kept == colsift.select(make_table(), method).kept
    assert labelled.columns[-1].reason == "label"
    assert set(labelled.label_scores) == {"kept", "all_columns"}


def test_label_scores_match_the_known_values_for_wine():
    wine = load_wine()
    scores = colsift.select(wine.data, label=wine.target).label_scores["all_columns"]
    assert scores == pytest.approx({"nmi": 0.87, "purity": 0.96}, abs=0.03)


def test_keep_carries_text_and_ignore_excludes_a_column():
    frame = pl.DataFrame(make_table()).with_columns(who=pl.lit("someone"))
    selection = colsift.select(frame, keep=["who", "column_0"], ignore="column_1", n_features=2)
    assert selection.kept[:2] == ["who", "column_0"]
    assert len(selection.kept) == 3
    assert selection.columns[1].reason == "ignored"


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (np.empty((0, 3)), {}, "empty"),
        (pd.DataFrame(), {}, "empty"),
        (np.ones((1, 3)), {}, "only 1 row"),
        (np.ones((5, 3)), {}, "varies"),
        (np.arange(5.0), {}, "Reshape"),
        (pl.DataFrame({"a": ["x", "y"]}), {}, "No column is a number or a category"),
        ({"a": [1, 2]}, {}, "dict is not a table"),
        ("nowhere.csv", {}, "no such file"),
        (make_table(), {"method": "fselct"}, "Did you mean 'fselect'"),
        (make_table(), {"keep": "x11"}, "no column 'x11'"),
        (make_table(), {"keep": "x1", "ignore": "x1"}, "both kept and ignored"),
        (make_table(), {"keep": ["x1", "x2"], "n_features": 1}, "allows only 1"),
        (make_table(), {"label": [0, 1]}, "one value for each"),
        (make_table(), {"alpha": 1.5}, "alpha must be above 0 and at most 1"),
        (make_table(), {"alpha": float("nan")}, "alpha must be"),
        (make_table(), {"bins": 5}, "structure has no option 'bins'"),
        (make_table(), {"n_features": 0}, "n_features must be"),
        (make_table(), {"n_features": 2.5}, "n_features must be"),
        (make_table(), {"random_state": -1}, "random_state must be"),
        (make_table(), {"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_input_gets_a_clear_error(data, arguments, message):
    with pytest.raises(colsift.InputError, match=message):
        colsift.select(data, **arguments)


@pytest.mark.parametrize("method", ["structure", "fselect", "laplacian", "variance"])
def test_method_options_are_the_defaults_that_select_uses(method):
    options = colsift.method_options(method)
    assert options.items() <= colsift.select(make_table(), method).parameters.items()
    assert colsift.select(make_table(), method, **options) == colsift.select(make_table(), method)


def test_changing_method_options_does_not_change_the_defaults():
    colsift.method_options("fselect")["alpha"] = 0.1
    assert colsift.method_options("fselect")["alpha"] == 0.9


def test_method_options_refuses_an_unknown_method():
    with pytest.raises(colsift.InputError, match="fselect"):
        colsift.method_options("fselct")
