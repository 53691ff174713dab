import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.stats import zscore

import colsift
from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.selection.reference import compute_heat_weights, fit_lars
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table, make_correlated_table


@pytest.mark.parametrize("shape", [(40, 9), (30, 200)])
def test_scores_are_the_largest_absolute_coefficients(shape):
    values = make_correlated_table(*shape)
    weights, z = compute_heat_weights(values), zscore(values)
    d = np.diag(weights.sum(axis=1))
    eigenvectors = eigh(d - weights, d)[1][:, 1:4]
    expected = np.abs([fit_lars(z, target, 4) for target in eigenvectors.T]).max(axis=0)
    actual = compute_scores(values, "mcfs", n_features=4, n_clusters=3)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_keeps_clustered_columns_whatever_their_sign():
    values = make_clustered_table()
    assert select_indices(values, "mcfs", 2, n_clusters=2) < CLUSTERED_COLUMNS
    assert select_indices(-values, "mcfs", 2, n_clusters=2) == select_indices(
        values, "mcfs", 2, n_clusters=2
    )


def test_notes_report_kept_columns_with_zero_coefficients():
    selection = colsift.select(make_correlated_table(6, 40), "mcfs", n_features=35)
    assert len(selection.kept) == 35
    assert "only fill the size" in " ".join(selection.notes)
