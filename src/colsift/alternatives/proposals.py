"""Fit many products, from different starts and with different numbers of levels."""

import math
from collections.abc import Iterator

import numpy as np

from colsift.alternatives.criteria import (
    MAX_DEPENDENCE,
    measure_dependence,
)
from colsift.alternatives.grids import arrange_clusters
from colsift.alternatives.product_model import Product, compute_whitening, fit_product
from colsift.numerics.agreement import compute_nmi
from colsift.numerics.kmeans import (
    compute_centroids,
    fit_divisive_kmeans,
    make_consecutive,
)
from colsift.structure.separation import filter_balanced, split_by_min_kurtosis
from colsift.utils.arrays import Floats, Ints

#: From each seed, a factor is fitted to the other one's residuals at most this many times.
_ALTERNATION_COUNT = 3
#: The numbers of levels that are tried for a factor.
_LEVEL_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20)
#: A direction of minimum kurtosis is sought in this many leading dimensions of the residuals.
_KURTOSIS_DIMENSIONS = 10
#: No more levels are tried after this many consecutive products that are dependent, or whose ICL
#: per row is this far below the best.
_MAX_MISS_COUNT = 2
_MAX_ICL_SHORTFALL = 0.05
#: EM iterations from one start.
SEARCH_ITERATION_COUNT = 6
#: Two partitions count as the same if they reach this NMI.
DUPLICATE_NMI = 0.9


def propose_products(points: Floats, seeds: list[Ints], max_cell_count: int) -> list[Product]:
    """Return independent products. ``seeds`` are partitions, the first of which may be a product.

    A second factor is fitted to each seed, and then each factor of the best product in turn.
    """
    products: list[Product] = []
    for seed in seeds:
        first, effects = seed, compute_centroids(points, seed)[seed]
        for _ in range(_ALTERNATION_COUNT):
            fitted = list(_fit_second_factors(points, first, effects, max_cell_count))
            if not fitted:
                break
            best = max(fitted, key=lambda product: product.icl)
            is_repeated = any(_is_duplicate(best, other) for other in products)
            products += fitted
            if is_repeated:
                break
            first, effects = best.levels[1], best.effects[1]
    for levels in arrange_clusters(points, seeds[0]):
        product = fit_product(points, *levels, SEARCH_ITERATION_COUNT)
        if is_independent(product) and math.prod(product.shape) <= max_cell_count:
            products.append(product)
    return products


def _fit_second_factors(
    points: Floats, first: Ints, effects: Floats, max_cell_count: int
) -> Iterator[Product]:
    """Yield independent products of ``first`` and k-means partitions of ``points - effects``."""
    residuals = centre_points(points - effects)
    whitened = (residuals @ compute_whitening(residuals)).astype(np.float32)
    counts = [count for count in _LEVEL_COUNTS if count * (first.max() + 1) <= max_cell_count]
    # Whitening exposes levels that a continuous factor masks, but also amplifies noise.
    bisection = split_by_min_kurtosis(whitened[:, :_KURTOSIS_DIMENSIONS])
    for view, second in (residuals.astype(np.float32), np.zeros_like(first)), (whitened, bisection):
        best_icl, miss_count = -np.inf, 0
        for count in counts:
            start = _bisect_widest(view, make_consecutive(second), count)
            product = fit_product(points, first, start, SEARCH_ITERATION_COUNT)
            second = product.levels[1]
            is_accepted = is_independent(product)
            if is_accepted:
                yield product
                best_icl = max(best_icl, product.icl)
            is_close = product.icl >= best_icl - _MAX_ICL_SHORTFALL * len(points)
            miss_count = 0 if is_accepted and is_close else miss_count + 1
            if miss_count == _MAX_MISS_COUNT:
                break


def _bisect_widest(points: Floats, labels: Ints, cluster_count: int) -> Ints:
    """Bisect the cluster of largest inertia, until there are ``cluster_count``."""
    labels = labels.copy()
    for new_label in range(labels.max() + 1, cluster_count):
        offsets = points - compute_centroids(points, labels)[labels]
        rows = np.flatnonzero(labels == np.bincount(labels, np.vecdot(offsets, offsets)).argmax())
        labels[rows[_bisect(points[rows]) == 1]] = new_label
    return make_consecutive(labels)


def _bisect(points: Floats) -> Ints:
    return fit_divisive_kmeans(lambda _: points, [2])[0]


def is_independent(product: Product) -> bool:
    """Return whether the factors are nearly independent, and neither only sets a few rows apart."""
    is_balanced = len(filter_balanced(list(product.levels))) == len(product.levels)
    return is_balanced and measure_dependence(*product.levels) <= MAX_DEPENDENCE


def _is_duplicate(first: Product, second: Product) -> bool:
    is_same_shape = sorted(first.shape) == sorted(second.shape)
    return is_same_shape and compute_nmi(first.cells, second.cells) >= DUPLICATE_NMI


def centre_points(points: Floats) -> Floats:
    centred: Floats = points - points.mean(axis=0, dtype=np.float64)
    return centred
