"""Row and column subsets of a `Dataset`."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from colsift.config import Config
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table
from tests.customers import customers, segments


@pytest.fixture(scope="module")
def dataset():
    return prepare_table(open_table(customers())).dataset


def test_subset_rows_refits_scales_and_shares(dataset):
    rows = np.flatnonzero(segments(600)[dataset.numbers.rows] == 0)
    subset = dataset.subset_rows(rows)
    expected = customers()[dataset.numbers.rows[rows]]
    age, plan = subset.find_variables([1, 3])
    z_scores = subset.encode(np.array([age]))[0]
    np.testing.assert_allclose(z_scores, stats.zscore(expected["age"]), atol=1e-5)
    category = subset.categories[plan - subset.n_numbers]
    shares = [(expected["plan"] == level).mean() for level in category.levels]
    np.testing.assert_allclose(category.shares, shares, atol=0.005)


def test_a_category_that_is_constant_in_a_subset_scores_zero(dataset):
    subset = dataset.subset_rows(np.flatnonzero(dataset.codes[0] == 0))
    features = subset.get_feature_indices(np.array([subset.n_numbers]))
    np.testing.assert_allclose(subset.get_z_scores(features), 0, atol=1e-6)


def test_subset_columns_renumbers_the_variables(dataset):
    variables = np.sort(dataset.find_variables([2, 4, 7]))
    subset = dataset.subset_columns(variables)
    assert subset.names == ["spend", "height", "channel"]
    assert subset.column_variables.tolist() == [-1, -1, 0, -1, 2, -1, -1, 1, -1]
    np.testing.assert_array_equal(subset.encode(np.arange(3)), dataset.encode(variables))


def test_subsets_carry_weights_and_batches():
    dataset = prepare_table(open_table(customers()), Config(batch="region")).dataset
    weighted = replace(dataset, weights=np.arange(600.0))
    subset = weighted.subset_rows(slice(100, 200)).subset_columns(np.arange(2))
    np.testing.assert_array_equal(subset.weights, np.arange(100, 200))
    np.testing.assert_array_equal(subset.batches.codes, dataset.batches.codes[100:200])


def test_subsets_of_counts_keep_the_totals_of_the_full_rows():
    counts = np.random.default_rng(0).poisson(3, (50, 8))
    dataset = prepare_table(open_table(counts), Config(counts=True)).dataset
    subset = dataset.subset_columns(np.array([1, 5])).subset_rows(slice(20))
    rows = counts[dataset.numbers.rows[:20]]
    expected = np.log1p(dataset.normaliser.target_total * rows.T / rows.sum(axis=1))[[1, 5]]
    np.testing.assert_allclose(subset.get_raw_values(np.arange(2)), expected, rtol=1e-5)
