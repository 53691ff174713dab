"""Pairwise association between numeric or categorical variables.

``left`` and ``right`` hold variable indices, and each result has the shape left × right.
"""

from collections.abc import Sequence

import numpy as np

from colsift.numerics.kmeans import build_indicators
from colsift.numerics.products import compute_inner_products
from colsift.preprocessing.dataset import Dataset, standardise
from colsift.summaries.comoments import CoMoments
from colsift.summaries.moments import Centred
from colsift.utils.arrays import Floats, Ints, Mask


def sum_block_squares(dataset: Dataset, products: Floats, left: Ints, right: Ints) -> Floats:
    """Sum the squared entries of a features × features matrix over each pair of variables."""
    squares = products * products
    for axis, variables in enumerate((left, right)):
        if squares.shape[axis] > len(variables):
            widths = dataset.widths[variables]
            squares = np.add.reduceat(squares, np.cumsum(widths) - widths, axis)
    return squares


def compute_shared_variance(dataset: Dataset, left: Ints, right: Ints) -> Floats:
    """Return r² of the normal scores, the correlation ratio η², or Cramér's V², by type."""
    x = dataset.get_normal_scores(dataset.get_feature_indices(left))
    y = x if left is right else dataset.get_normal_scores(dataset.get_feature_indices(right))
    squares = sum_block_squares(dataset, compute_inner_products(x, y) / dataset.n_rows, left, right)
    shared: Floats = squares / np.minimum(dataset.widths[left, None], dataset.widths[right])
    return shared


def compute_association(dataset: Dataset, left: Ints, right: Ints) -> Floats:
    """Return the square root of the shared variance; for two categories, Tschuprow's T."""
    left_widths, right_widths = dataset.widths[left, None], dataset.widths[right]
    both_categorical = (left >= dataset.n_numbers)[:, None] & (right >= dataset.n_numbers)
    width_ratio = np.minimum(left_widths, right_widths) / np.sqrt(left_widths * right_widths)
    shared = compute_shared_variance(dataset, left, right)
    association: Floats = np.sqrt(
        np.minimum(shared * np.where(both_categorical, width_ratio, 1), 1)
    )
    return association


def compute_quadratic_dependence(dataset: Dataset, numeric: Ints) -> Floats:
    """Return the largest r² of a variable's squared ranks with another's (squared) ranks."""
    ranks = standardise(dataset.get_ranks(numeric))
    squares = standardise(np.square(ranks) - 1)
    with_ranks = np.square(squares @ ranks.T / dataset.n_rows)
    with_squares = np.square(squares @ squares.T / dataset.n_rows)
    dependence: Floats = np.maximum(np.maximum(with_ranks, with_ranks.T), with_squares)
    return dependence


def compute_correlations(dataset: Dataset, left: Ints, right: Ints) -> Floats:
    """Return Pearson's r of numeric variables on pairwise complete rows, without outliers."""
    x = _build_centred_block(dataset, left)
    y = x if left is right else _build_centred_block(dataset, right)
    return CoMoments.from_blocks(x, y).compute_correlation(dataset.n_rows)


def detect_clustered_variables(
    dataset: Dataset, numeric: Ints, partitions: Sequence[Ints], min_fraction: float
) -> list[Mask]:
    """For each partition, mark the variables with over ``min_fraction`` of variance between."""
    values, is_present = _get_labelled_rows(dataset, numeric, len(partitions[0]))
    counts = np.maximum(is_present.sum(axis=1), 1)
    values -= is_present * (values.sum(axis=1) / counts)[:, None]
    min_squares, masks = min_fraction * np.vecdot(values, values), []
    for labels in partitions:
        means, sizes = _compute_cluster_means(values, is_present, labels)
        masks.append((sizes * means**2).sum(axis=1) > min_squares)
    return masks


def compute_within_correlations(dataset: Dataset, left: Ints, right: Ints, labels: Ints) -> Floats:
    """Return Pearson's r of numeric variables after subtracting the means of their clusters."""

    def compute_residuals(numeric: Ints) -> Centred:
        values, is_present = _get_labelled_rows(dataset, numeric, len(labels))
        values -= is_present * _compute_cluster_means(values, is_present, labels)[0][:, labels]
        present = None if is_present.all() else is_present.T > 0
        return Centred(values.T, np.zeros(len(numeric)), present)

    x = compute_residuals(left)
    y = x if np.array_equal(left, right) else compute_residuals(right)
    return CoMoments.from_blocks(x, y).compute_correlation(len(labels))


def _get_labelled_rows(dataset: Dataset, numeric: Ints, row_count: int) -> tuple[Floats, Floats]:
    """Return variables × ``row_count`` linear scores, 0 where missing, and a 0/1 presence array."""
    is_present = (~dataset.get_missing_mask(numeric)[:, :row_count]).astype(np.float32)
    return dataset.get_linear_scores(numeric)[:, :row_count] * is_present, is_present


def _compute_cluster_means(
    values: Floats, is_present: Floats, labels: Ints
) -> tuple[Floats, Floats]:
    """Return the means and the counts of the present cells, as variables × clusters."""
    indicators = build_indicators(labels, int(labels.max()) + 1, np.float32).T
    counts = is_present @ indicators
    return values @ indicators / np.maximum(counts, 1), counts


def compute_determination(dataset: Dataset, left: Ints, right: Ints) -> Floats:
    """Return how nearly one variable of each pair is a function of the other, from 0 to 1.

    The value is 1 for a code and its label, and for a number and its bins. For two categories it
    is the fraction of the left one's variance that the right one explains. Otherwise it is the
    explained fraction of rank variance, divided by the maximum that the ties allow.
    """
    x, left_variances = _compute_rank_features(dataset, left)
    y, right_variances = (
        (x, left_variances) if left is right else _compute_rank_features(dataset, right)
    )
    squares = sum_block_squares(dataset, compute_inner_products(x, y) / dataset.n_rows, left, right)
    left_numeric, right_numeric = (left < dataset.n_numbers)[:, None], right < dataset.n_numbers
    min_variance = np.minimum(left_variances[:, None], right_variances)
    upper_bound = np.select(
        [left_numeric & right_numeric, left_numeric | right_numeric],
        [min_variance**2, min_variance],
        dataset.widths[left][:, None],
    )
    determination: Floats = np.minimum(squares / np.maximum(upper_bound, 1e-9), 1)
    return determination


def _compute_rank_features(dataset: Dataset, variables: Ints) -> tuple[Floats, Floats]:
    """Return ranks (whitened indicators for a category), and each variable's rank variance."""
    feature_indices = dataset.get_feature_indices(variables)
    is_numeric = feature_indices < dataset.n_numbers
    values = np.empty((len(feature_indices), dataset.n_rows), dtype=np.float32)
    values[is_numeric] = ranks = dataset.get_ranks(feature_indices[is_numeric])
    values[~is_numeric] = dataset.get_normal_scores(feature_indices[~is_numeric])
    variances = np.empty(len(variables))
    variances[variables < dataset.n_numbers] = np.vecdot(ranks, ranks) / dataset.n_rows
    for index in np.flatnonzero(variables >= dataset.n_numbers).tolist():
        codes = dataset.codes[variables[index] - dataset.n_numbers]
        counts = np.bincount(codes[codes >= 0])
        valid_count = max(int(counts.sum()), 1)
        variances[index] = (1 - ((counts / valid_count) ** 3).sum()) * valid_count / dataset.n_rows
    return values, variances


def _build_centred_block(dataset: Dataset, numeric: Ints) -> Centred:
    missing, values = dataset.get_missing_mask(numeric), dataset.get_linear_scores(numeric)
    if not missing.any():
        return Centred(values.T, np.zeros(len(numeric)), None)
    return Centred(np.where(missing, 0, values).T, np.zeros(len(numeric)), ~missing.T)
