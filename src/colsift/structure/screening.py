"""Screen each feature for dependence on all the other features together."""

import numpy as np

from colsift.numerics.products import compute_inner_products
from colsift.numerics.significance import compute_z_score
from colsift.preprocessing.dataset import Dataset
from colsift.utils.arrays import Floats, Ints, split_range
from colsift.utils.threads import map_in_threads

#: Features per block, for a table with more features than rows.
_BLOCK_SIZE = 1024


def compute_shared_signal(dataset: Dataset) -> Floats:
    """Return the z-score of each feature's ``Σ r²`` with the others, under independence."""
    n, p = dataset.n_rows, dataset.n_features
    if p == 1:
        return np.zeros(1)
    if p <= n:
        scores = dataset.get_normal_scores(np.arange(p))
        r = compute_inner_products(scores, scores) / n
        row_norms = np.einsum("ij,ij->j", scores, scores)
        sums = np.vstack([np.einsum("ij,ij->i", r, r), *_sum_diagonal_terms(scores, row_norms)])
    else:
        blocks = [np.arange(p)[block] for block in split_range(p, _BLOCK_SIZE)]

        def compute_gram(feature_indices: Ints) -> Floats:
            scores = dataset.get_normal_scores(feature_indices)
            return scores.T @ scores

        def compute_sums(feature_indices: Ints) -> Floats:
            scores = dataset.get_normal_scores(feature_indices)
            r_squared_sums = np.einsum("ij,ij->i", scores @ gram, scores) / n**2
            return np.vstack([r_squared_sums, *_sum_diagonal_terms(scores, gram.diagonal())])

        gram = np.asarray(sum(map_in_threads(compute_gram, blocks)))
        sums = np.hstack(list(map_in_threads(compute_sums, blocks)))
    r_squared_sums, diagonal_terms, fourth_moment = sums.astype(np.float64)
    # Replace the diagonal terms by their expectation, so that one outlying row is no dependence.
    statistic = r_squared_sums - 1 - (diagonal_terms - fourth_moment / n) + (p - 1) / n
    # The null variance is larger for sparse columns, and if the other columns are correlated.
    kurtosis = np.maximum(fourth_moment - 3, 0)
    # Given the others, it is proportional to the variance of the eigenvalues of the rows' Gram
    # matrix. That is the mean Σ r² in excess of p / n, which is 1 for independent columns.
    inflation = max(r_squared_sums.mean() - p / n, 1)
    variance = (2 + kurtosis * kurtosis.mean() / n) * inflation * (p - 1) / (n - 1) ** 2
    return compute_z_score(statistic, (p - 1) / (n - 1), variance)


def _sum_diagonal_terms(scores: Floats, squared_row_norms: Floats) -> tuple[Floats, Floats]:
    """Return the terms of each ``Σ r²`` that pair a row with itself, and each fourth moment."""
    squares, n = scores * scores, scores.shape[1]
    return squares @ squared_row_norms / n**2, np.einsum("ij,ij->i", squares, squares) / n
