import numpy as np
import pytest

from colsift.numerics.eigenvectors import APPROXIMATE, EXACT, compute_leading_eigenpairs
from colsift.numerics.neighbours import build_shared_neighbour_graph, normalise_adjacency


@pytest.mark.parametrize(
    ("settings", "dtype", "tolerance"),
    [(APPROXIMATE, np.float32, 1e-4), (EXACT, np.float64, 1e-12)],
)
@pytest.mark.parametrize("n_rows", [12, 600])
def test_eigenvalues_match_the_dense_solver(n_rows, settings, dtype, tolerance):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(n_rows, 4))
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    affinity = normalise_adjacency(
        build_shared_neighbour_graph(distances.argsort(axis=1)[:, 1:6]).astype(dtype)
    )
    values, vectors = compute_leading_eigenpairs(affinity, 4, rng, settings)
    expected = np.linalg.eigvalsh(affinity.toarray())[::-1][:4]
    np.testing.assert_allclose(values, expected, atol=tolerance)
    np.testing.assert_allclose(np.diag(vectors.T @ affinity @ vectors), expected, atol=tolerance)
