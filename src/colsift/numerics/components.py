"""Truncated principal component analysis in NumPy, since scikit-learn is slow to import."""

import numpy as np

from colsift.numerics.products import compute_gram_matrix, compute_inner_products
from colsift.utils.arrays import Floats

#: Use an exact eigendecomposition if the row count or the column count is at most this.
_MAX_EXACT_DIMENSION = 256
#: Basis vectors of the randomised solver in excess of the requested component count.
_OVERSAMPLE_COUNT = 8
_POWER_ITERATION_COUNT = 3


def compute_principal_components(columns: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return the rows' scores on at most ``count`` components of a centred columns × rows array.

    The random start of the subspace iteration (Halko, Martinsson and Tropp 2011) is drawn per row,
    so the order of the columns affects only rounding.
    """
    column_count, row_count = columns.shape
    scores: Floats
    if min(column_count, row_count) > _MAX_EXACT_DIMENSION:
        basis = rng.standard_normal((row_count, count + _OVERSAMPLE_COUNT), dtype=columns.dtype)
        for _ in range(_POWER_ITERATION_COUNT):
            projected = compute_inner_products(columns, basis.T)
            basis = orthonormalise(compute_inner_products(columns.T, projected.T))
        projected = compute_inner_products(columns, basis.T).astype(np.float64)
        eigenvalues, eigenvectors = np.linalg.eigh(projected.T @ projected)
        scores = basis @ (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)))
    elif row_count < column_count:
        eigenvalues, eigenvectors = np.linalg.eigh(
            compute_gram_matrix(columns.T).astype(np.float64)
        )
        scores = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    else:
        eigenvectors = np.linalg.eigh(compute_gram_matrix(columns).astype(np.float64))[1]
        scores = columns.T @ eigenvectors[:, -count:].astype(columns.dtype)
    leading: Floats = scores[:, ::-1][:, :count].astype(np.float32)
    # The sign of an eigenvector is arbitrary: choose the one that makes the skewness positive.
    leading *= np.where((leading * leading * leading).sum(axis=0) < 0, -1, 1).astype(np.float32)
    return leading


def orthonormalise(vectors: Floats) -> Floats:
    """Return an orthonormal basis of the column span, by the Gram matrix, which beats a QR."""
    doubles = vectors.astype(np.float64)
    eigenvalues, eigenvectors = np.linalg.eigh(doubles.T @ doubles)
    is_nonzero = eigenvalues > 1e-13 * eigenvalues[-1]
    basis: Floats = doubles @ (eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))
    return basis.astype(vectors.dtype)
