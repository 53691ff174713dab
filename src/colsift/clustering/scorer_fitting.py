"""Fit a `Scorer` that reproduces a partition of the sample, whichever family generated it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Scorer
from colsift.numerics.kmeans import (
    build_indicators,
    compute_centroids,
    fit_kmeans,
    make_consecutive,
)
from colsift.structure.gap_test import merge_small_clusters
from colsift.utils.arrays import Floats, Ints

#: A scorer is preferred to an earlier, simpler one only if it reproduces this share more rows.
_MIN_GAIN = 0.002
#: Prototypes follow a curved border. Each is the mean of at least about this many rows.
_ROWS_PER_PROTOTYPE = 8
#: Their number is this many cells over the feature count, within these bounds, because each takes
#: time for every row and space in a saved file.
_PROTOTYPE_CELLS = 4000
_PROTOTYPE_BOUNDS = (40, 200)
#: Added to the within-cluster covariance, as a share of its mean variance.
_RIDGE = 0.01
_DECIMALS = 6


def fit_scorer(sample: Sample, labels: Ints) -> Scorer:
    """Return the simplest scorer among those that best reproduce ``labels`` and lose no cluster."""
    scorers, best_agreement = [], -np.inf
    for scorer in _generate_scorers(sample, labels):
        predicted = scorer(sample.features.T)
        agreement = (predicted == labels).mean() - len(np.setdiff1d(labels, predicted))
        if agreement > best_agreement + _MIN_GAIN:
            scorers.append(scorer)
            best_agreement = agreement
        if best_agreement >= 1 - _MIN_GAIN:
            break
    return scorers[-1]


def _generate_scorers(sample: Sample, labels: Ints) -> Iterator[Scorer]:
    """Yield scorers from the simplest to the most flexible."""
    origin = sample.imputed.mean(axis=0, dtype=np.float64)
    points = sample.points.astype(np.float64)
    # The principal axes, in the shape (n_components, n_features).
    axes = np.linalg.lstsq(points.T @ points, points.T @ (sample.imputed - origin))[0]

    def generate_prototype_scorers(cells: Ints) -> Iterator[Scorer]:
        """Yield the nearest cell mean by Euclidean, and then by Mahalanobis distance."""
        clusters = np.zeros(cells.max() + 1, dtype=np.intp)
        clusters[cells] = labels
        means = compute_centroids(points, cells)
        # Rows of categories can tie exactly, and then rounding error must not decide.
        tie_breakers = -1e-6 * np.arange(len(means))
        nearest = Scorer(clusters, tie_breakers, (origin + means @ axes).round(_DECIMALS))
        yield nearest
        residuals = points - means[cells]
        covariance = residuals.T @ residuals / len(points)
        covariance += (_RIDGE * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
        weights = np.linalg.solve(covariance, means.T).T
        linear = (weights @ axes).round(_DECIMALS)
        priors = np.log(np.bincount(cells)) - np.vecdot(weights, means) / 2 - linear @ origin
        zeros = np.zeros_like(linear)
        yield replace(nearest, complete_row_scorer=Scorer(clusters, priors, linear, zeros, zeros))

    centroid_scorers = generate_prototype_scorers(labels)
    yield next(centroid_scorers)
    if sample.number_features is not None:
        yield _fit_naive_bayes(sample, sample.number_features, labels)
    yield from centroid_scorers
    yield from generate_prototype_scorers(_split_into_cells(points, labels, len(origin)))


def _split_into_cells(points: Floats, labels: Ints, feature_count: int) -> Ints:
    """Divide each cluster into small k-means cells."""
    max_cells = np.clip(_PROTOTYPE_CELLS // feature_count, *_PROTOTYPE_BOUNDS)
    rows_per_cell = max(len(points) / max_cells, _ROWS_PER_PROTOTYPE)
    cells, rng = np.zeros_like(labels), np.random.default_rng(0)
    for cluster in range(labels.max() + 1):
        members = points[labels == cluster]
        cell_count = max(round(len(members) / rows_per_cell), 1)
        parts = make_consecutive(fit_kmeans(members, cell_count, rng, max_rounds=10).labels)
        cells[labels == cluster] = cells.max() + 1 + merge_small_clusters(members, parts)
    return make_consecutive(cells)


def _fit_naive_bayes(sample: Sample, number_features: Ints, labels: Ints) -> Scorer:
    """Express the log-density of independent variables as a polynomial in each feature."""
    model, levels = sample.naive_bayes, sample.levels
    sums = build_indicators(labels, int(labels.max()) + 1) @ model.statistics.T
    means, variances, log_shares = model.estimate_parameters(sums)
    to_features = 1.0 * (levels.features[:, None] == np.arange(sample.features.shape[1]))
    linear = log_shares * levels.slopes @ to_features
    constant = log_shares * levels.offsets @ to_features
    quadratic = np.zeros_like(linear)
    quadratic[:, number_features] = -0.5 / variances
    linear[:, number_features] = means / variances
    constant[:, number_features] = -(means**2 / variances + np.log(variances)) / 2
    priors = np.log(sums[:, 0] / sample.row_count)
    return Scorer(np.arange(len(sums)), priors, linear, constant, quadratic)
