"""Merged summaries of row blocks, compared with NumPy and pandas on the whole table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.decomposition import PCA

from colsift.numerics.components import compute_principal_components
from colsift.summaries.comoments import CoMoments
from colsift.summaries.histograms import Binning, Histograms
from colsift.summaries.moments import Moments, centre
from colsift.summaries.sample import RowSample
from colsift.utils.arrays import merge_all
from tests.synthetic_tables import make_correlated_table

SPLIT_INDICES = st.lists(st.integers(1, 119), max_size=6, unique=True).map(sorted)


def make_table(missing_rate, offset=0.0):
    values = make_correlated_table(120, 5) + offset
    values[np.random.default_rng(0).random(values.shape) < missing_rate] = np.nan
    return values


def compute_moments(block):
    return Moments.from_dense(block, centre(block))


@given(
    splits=SPLIT_INDICES, missing_rate=st.sampled_from([0, 0.3]), offset=st.sampled_from([0, 1e9])
)
def test_moments_and_correlations_merge(splits, missing_rate, offset):
    values = make_table(missing_rate, offset)
    blocks, frame = np.split(values, splits), pd.DataFrame(values - offset)
    moments = merge_all(map(compute_moments, blocks))
    comoments = merge_all(CoMoments.from_blocks(block, block) for block in map(centre, blocks))
    np.testing.assert_array_equal(moments.count, frame.count())
    np.testing.assert_allclose(moments.mean - offset, frame.mean(), atol=1e-5)
    np.testing.assert_allclose(moments.variance, frame.var(ddof=0), rtol=1e-6)
    np.testing.assert_array_equal(moments.high - offset, frame.max())
    np.testing.assert_allclose(comoments.compute_correlation(120), frame.corr(), atol=1e-6)


@given(splits=SPLIT_INDICES, missing_rate=st.sampled_from([0, 0.3]))
def test_sparse_moments_equal_dense_ones(splits, missing_rate):
    values = make_table(missing_rate)
    values[np.abs(values) < 10] = 0
    merged = merge_all(
        Moments.from_sparse(sparse.csr_array(block)) for block in np.split(values, splits)
    )
    for field, expected in vars(compute_moments(values)).items():
        np.testing.assert_allclose(getattr(merged, field), expected)


@given(splits=SPLIT_INDICES, missing_rate=st.sampled_from([0, 0.3]), bins=st.integers(2, 30))
def test_histograms_merge(splits, missing_rate, bins):
    values = make_table(missing_rate)
    binning = Binning.from_moments(compute_moments(values), np.zeros(5), bins)
    merged = merge_all(Histograms.from_block(binning, block) for block in np.split(values, splits))
    expected = [np.histogram(column[np.isfinite(column)], bins)[0] for column in values.T]
    np.testing.assert_array_equal(merged.counts, expected)


@given(splits=SPLIT_INDICES)
def test_row_sample_is_independent_of_block_boundaries(splits):
    values, positions = make_table(0), np.array([0, 7, 8, 60, 119])
    batches = zip(np.split(values, splits), [0, *splits], strict=True)
    sample = merge_all(RowSample.from_block(positions, block, start) for block, start in batches)
    np.testing.assert_array_equal(np.vstack(sample.blocks), values[positions])


@pytest.mark.parametrize("shape", [(200, 6), (200, 90), (30, 400)])
def test_leading_components_match_a_full_decomposition(shape):
    values = make_correlated_table(*shape)
    values = (values - values.mean(axis=0)).astype(np.float32)
    actual = compute_principal_components(values.T, 3, np.random.default_rng(0))
    expected = PCA(3, svd_solver="full").fit_transform(values)
    np.testing.assert_allclose(np.abs(actual), np.abs(expected), atol=0.02 * expected.std())
