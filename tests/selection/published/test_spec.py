import numpy as np
import pytest
from scipy.stats import zscore

from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.selection.reference import compute_heat_weights, compute_normalised_laplacian
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table, make_correlated_table


def compute_criteria(values, n_clusters):
    weights = compute_heat_weights(values)
    mu, u = np.linalg.eigh(compute_normalised_laplacian(weights))
    h = np.sqrt(weights.sum(axis=1))[:, None] * zscore(values)
    squares = (u.T @ (h / np.linalg.norm(h, axis=0))) ** 2
    return {
        "phi1": mu @ squares,
        "phi2": mu @ squares / (1 - squares[0]),
        "phi3": -(2 - mu[1:n_clusters]) @ squares[1:n_clusters],
    }


@pytest.mark.parametrize("criterion", ["phi1", "phi2", "phi3"])
def test_scores_follow_the_formula(criterion):
    actual = compute_scores(make_correlated_table(), "spec", criterion=criterion, n_clusters=4)
    np.testing.assert_allclose(
        actual, compute_criteria(make_correlated_table(), 4)[criterion], 1e-5
    )


def test_phi2_is_the_laplacian_score():
    laplacian = compute_scores(make_correlated_table(), "laplacian")
    np.testing.assert_allclose(
        compute_criteria(make_correlated_table(), 2)["phi2"], laplacian, 1e-5
    )
    np.testing.assert_array_equal(
        compute_scores(make_correlated_table(), "spec", criterion="phi2"), laplacian
    )


@pytest.mark.parametrize("criterion", ["phi1", "phi2", "phi3"])
def test_keeps_the_clustered_columns(criterion):
    assert (
        select_indices(make_clustered_table(), "spec", 3, criterion=criterion, n_clusters=3)
        == CLUSTERED_COLUMNS
    )
