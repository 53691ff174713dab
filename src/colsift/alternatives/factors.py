"""Choose and test the factors of a product: independent groupings that together explain the rows.

The engine's partition may be one factor, the product, or a mix of both. So it and a few coarser
candidates are each tried as one factor, with the other one started from their residuals.
"""

import math
from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from colsift.alternatives.criteria import (
    has_likelihood_gain,
    is_additive,
    is_aligned,
    is_multimodal,
    merge_and_test_gaps,
    merge_unimodal_pairs,
)
from colsift.alternatives.grids import MIN_PRODUCT_CLUSTERS
from colsift.alternatives.product_model import Product, compute_whitening, fit_product
from colsift.alternatives.proposals import (
    DUPLICATE_NMI,
    SEARCH_ITERATION_COUNT,
    centre_points,
    is_independent,
    propose_products,
)
from colsift.numerics.agreement import compute_nmi
from colsift.numerics.kmeans import (
    compute_between_squares,
    compute_centroids,
    fit_divisive_kmeans,
    make_consecutive,
)
from colsift.structure.separation import filter_balanced
from colsift.utils.arrays import Floats, Ints

#: With fewer rows per cell on average, subtracting the cells' means leaves too little to cluster.
MIN_ROWS_PER_CELL = 8
_MAX_CELL_COUNT = 150
#: The leading dimensions are used, with at least this many rows for each.
_MIN_ROWS_PER_DIMENSION = 10
#: The best-ranked candidate in each of these ranges of cluster counts is tried as a factor.
_SEED_COUNT_RANGES = (range(2, 3), range(3, 5), range(5, 9))
#: EM iterations for a product that is tested.
_FINAL_ITERATION_COUNT = 20
#: At most this many products are tested, from the best fit.
_MAX_TESTED_COUNT = 3
#: A factor that reaches this NMI with a rejected one is not tested, so that chance gets no retry.
_REJECTED_NMI = 0.5
#: A product replaces the clusters that gaps separate only if it has this many cells for each of
#: them, and explains this fraction of the variance that they explain.
_MIN_RETAINED_CLUSTERS = 0.9
_MIN_RETAINED_VARIANCE = 0.85
#: In up to this many dimensions, a grid can be laid over curved clusters such as rings. A factor or
#: the cells must then be the same as the engine's partition.
_MAX_CURVED_DIMENSIONS = 3


def find_factors(
    points: Floats, jittered_points: Floats, labels: Ints, candidates: list[Ints]
) -> list[Ints]:
    """Return two or more groupings whose product accounts for ``labels``, or none.

    Both matrices are rows × principal components. The search runs on ``jittered_points``, in which
    ties form no clusters. ``candidates`` are other partitions of the rows, the best first.
    """
    dimension = max(len(labels) // _MIN_ROWS_PER_DIMENSION, 2)
    points, jittered_points = (
        centre_points(each[:, :dimension]) for each in (points, jittered_points)
    )
    seeds, candidates = [labels], filter_balanced(candidates)
    for counts in _SEED_COUNT_RANGES:
        if labels.max() + 1 not in counts:
            seeds += islice((each for each in candidates if each.max() + 1 in counts), 1)
    max_cell_count = min(len(labels) // MIN_ROWS_PER_CELL, _MAX_CELL_COUNT)
    separated = merge_and_test_gaps(jittered_points, labels)
    required = np.zeros_like(labels) if separated is None else separated
    product = _select_product(jittered_points, required, seeds, max_cell_count)
    if product is None:
        return []
    if points.shape[1] <= _MAX_CURVED_DIMENSIONS:
        agreements = [compute_nmi(labels, each) for each in (*product.levels, product.cells)]
        if max(agreements) < DUPLICATE_NMI:
            return []
    # Without the jitter, the rows of one category's level get one label.
    exact = fit_product(points, *product.levels, SEARCH_ITERATION_COUNT)
    factors: list[Ints] = []
    for factor, levels in enumerate(exact.levels):
        effects = product.effects[1 - factor], exact.effects[1 - factor]
        factors += _split_factor(
            centre_points(points - effects[1]), centre_points(jittered_points - effects[0]), levels
        )
    return _join_aligned_factors(jittered_points, factors) if len(factors) > 2 else factors


def _join_aligned_factors(points: Floats, factors: list[Ints]) -> list[Ints]:
    """Cross two factors in one direction. Four evenly spaced levels also fit a 2 × 2 product."""
    effects = [compute_centroids(points, factor)[factor] for factor in factors]
    cells = np.unique(factors, axis=1, return_inverse=True)[1].ravel()
    whitening = compute_whitening(points - compute_centroids(points, cells)[cells])
    for first, second in combinations(range(len(factors)), 2):
        if is_aligned(effects[first] @ whitening, effects[second] @ whitening):
            joined = factors[first] * (factors[second].max() + 1) + factors[second]
            remaining = [each for index, each in enumerate(factors) if index not in (first, second)]
            return _join_aligned_factors(points, [make_consecutive(joined), *remaining])
    return factors


def _split_factor(residuals: Floats, jittered_residuals: Floats, levels: Ints) -> Sequence[Ints]:
    """Return the two factors of ``levels`` if it is itself a product, or else ``[levels]``."""
    if (level_count := int(levels.max()) + 1) < MIN_PRODUCT_CLUSTERS:
        return [levels]
    seeds = [levels, *fit_divisive_kmeans(lambda _: jittered_residuals, [2, 3])]
    product = _select_product(jittered_residuals, levels, seeds, level_count)
    if product is None or compute_nmi(product.cells, levels) < DUPLICATE_NMI:
        return [levels]
    return fit_product(residuals, *product.levels, SEARCH_ITERATION_COUNT).levels


def _select_product(
    points: Floats, labels: Ints, seeds: list[Ints], max_cell_count: int
) -> Product | None:
    """Return the best-fitting product that passes every test, and retains ``labels``."""
    min_variance = _MIN_RETAINED_VARIANCE * compute_between_squares(points, labels).sum()

    def is_eligible(product: Product) -> bool:
        return (
            math.prod(product.shape) >= _MIN_RETAINED_CLUSTERS * int(labels.max() + 1)
            and is_independent(product)
            and bool(compute_between_squares(points, product.cells).sum() >= min_variance)
            and is_additive(points, product)
            and all(has_likelihood_gain(points, product, factor) for factor in (0, 1))
        )

    products = propose_products(points, seeds, max_cell_count)
    rejected: list[Ints] = []

    def is_untested(product: Product) -> bool:
        return all(
            compute_nmi(each, other) < _REJECTED_NMI
            for each in product.levels
            for other in rejected
        )

    untested = filter(is_untested, sorted(products, key=lambda product: -product.icl))
    for product in islice(filter(is_eligible, untested), _MAX_TESTED_COUNT):
        refined = _refine_product(points, product)
        if is_eligible(refined):
            unimodal = [each for each in (0, 1) if not is_multimodal(points, refined, each)]
            if not unimodal:
                return refined
            rejected += [refined.levels[each] for each in unimodal]
    return None


def _refine_product(points: Floats, product: Product) -> Product:
    """Run EM to convergence, and merge the levels that are slices of one population."""
    product = fit_product(points, *product.levels, _FINAL_ITERATION_COUNT)
    whitening = compute_whitening(points - sum(product.effects))
    first, second = (
        merge_unimodal_pairs((points - effects) @ whitening, levels)
        for levels, effects in zip(product.levels, reversed(product.effects), strict=True)
    )
    return fit_product(points, first, second, _FINAL_ITERATION_COUNT)
