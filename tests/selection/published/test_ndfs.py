import numpy as np
import pytest
from scipy.stats import zscore

from colsift.selection.published.ndfs import ITERATION_COUNT
from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.selection.reference import compute_heat_weights, compute_normalised_laplacian
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_cluster_labels, make_clustered_table


def fit_weight_norms(z, laplacian, f, gamma=1e8):
    u = np.eye(z.shape[1])
    for _ in range(ITERATION_COUNT):
        b = np.linalg.inv(z.T @ z + u)
        norms = np.linalg.norm(b @ z.T @ f, axis=1)
        u = np.diag(1 / (2 * np.maximum(norms, 1e-30)))
        m = laplacian + np.eye(len(z)) - z @ b @ z.T
        f = f * gamma * f / (m @ f + gamma * f @ f.T @ f)
        f /= np.linalg.norm(f, axis=0)
    return norms


@pytest.mark.parametrize("n_columns", [6, 50])
def test_scores_follow_the_updates(n_columns):
    # Clusters so far apart that spectral clustering can only start from the true ones.
    rng, classes = np.random.default_rng(0), make_cluster_labels(30)
    values = 8 * rng.normal(size=(3, n_columns))[classes] + rng.normal(size=(30, n_columns))
    start = np.eye(3)[classes] + 0.02
    laplacian = compute_normalised_laplacian(compute_heat_weights(values))
    expected = fit_weight_norms(zscore(values), laplacian, start / np.linalg.norm(start, axis=0))
    np.testing.assert_allclose(compute_scores(values, "ndfs", n_clusters=3), expected, atol=1e-6)


def test_keeps_the_clustered_columns():
    assert select_indices(make_clustered_table(), "ndfs", 3, n_clusters=3) == CLUSTERED_COLUMNS
