"""Leading eigenvectors of a graph, by Chebyshev-filtered subspace iteration (Zhou and Saad 2007).

Unlike Lanczos it takes bounded time and handles repeated eigenvalues, which duplicate rows and
disconnected components cause.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from colsift.numerics.components import orthonormalise
from colsift.utils.arrays import Floats

#: Subspace vectors in excess of the requested count. They accelerate convergence.
_OVERSAMPLE_COUNT = 8
#: Use a dense eigendecomposition up to this row count.
_MAX_DENSE_ROW_COUNT = 220
#: Natural log of the filter's maximum amplification. More would exceed float32 precision.
_MAX_LOG_AMPLIFICATION = 8


class SolverSettings(NamedTuple):
    max_iterations: int
    #: Maximum degree of the Chebyshev polynomial.
    max_degree: int
    #: The filter damps eigenvalues below min(smallest eigenvalue of the subspace, `max_cutoff`).
    max_cutoff: float
    #: Stop when the mean requested eigenvalue gains at most this fraction of the subspace's range.
    tolerance: float


#: Sufficient for spectral clustering.
APPROXIMATE = SolverSettings(max_iterations=8, max_degree=30, max_cutoff=0.99, tolerance=0.003)
#: Converges to float64 precision, even on a path-like graph with a small spectral gap.
EXACT = SolverSettings(max_iterations=60, max_degree=1000, max_cutoff=1 - 1e-7, tolerance=1e-13)


def compute_leading_eigenpairs(
    matrix: Any,
    count: int,
    rng: np.random.Generator,
    settings: SolverSettings = APPROXIMATE,
    deflated: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return the ``count`` largest eigenvalues, descending, and unit eigenvectors as columns.

    ``matrix`` is sparse and symmetric, with eigenvalues in [-1, 1]. The columns of ``deflated``
    are orthonormal eigenvectors to exclude from the result.
    """
    row_count, dtype = matrix.shape[0], matrix.dtype
    deflated = np.empty((row_count, 0), dtype) if deflated is None else deflated
    if row_count <= _MAX_DENSE_ROW_COUNT:
        # A shift of -3 moves the deflated eigenvalues below all the rest.
        values, vectors = np.linalg.eigh(matrix.toarray() - 3 * deflated @ deflated.T)
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    subspace_size = min(count + _OVERSAMPLE_COUNT, row_count - deflated.shape[1])
    vectors = rng.standard_normal((row_count, subspace_size), dtype=dtype)
    cutoff, mean_value = 0.5, -1.0
    for _ in range(settings.max_iterations):
        vectors = _apply_chebyshev_filter(matrix, vectors, cutoff, settings.max_degree)
        if deflated.size:
            vectors -= deflated @ (deflated.T @ vectors)
        vectors = orthonormalise(vectors)
        values, rotation = np.linalg.eigh(vectors.T @ (matrix @ vectors))
        vectors, cutoff = vectors @ rotation, float(np.clip(values[0], -0.5, settings.max_cutoff))
        previous_mean, mean_value = mean_value, float(values[-count:].mean())
        if mean_value - previous_mean <= settings.tolerance * (values[-1] - values[0]):
            break
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _apply_chebyshev_filter(matrix: Any, vectors: Floats, cutoff: float, max_degree: int) -> Floats:
    """Multiply by a polynomial of ``matrix`` that amplifies only eigenvalues above ``cutoff``."""
    scale, shift = 2 / (1 + cutoff), (1 - cutoff) / (1 + cutoff)  # maps [-1, cutoff] to [-1, 1]
    identity = sparse.eye_array(matrix.shape[0], dtype=matrix.dtype, format="csr")
    doubled = 2 * scale * matrix + 2 * shift * identity
    previous, vectors = vectors, doubled @ vectors / 2
    for _ in range(min(int(_MAX_LOG_AMPLIFICATION / np.arccosh(scale + shift)), max_degree) - 1):
        product = doubled @ vectors
        product -= previous
        previous, vectors = vectors, product
    return np.asarray(vectors)
