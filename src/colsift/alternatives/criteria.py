"""The tests that a grouping must pass to count as an alternative."""

import numpy as np

from colsift.alternatives.bimodality import measure_bimodality
from colsift.alternatives.product_model import Product, compute_whitening, fit_product
from colsift.numerics.agreement import compute_contingency
from colsift.numerics.kmeans import build_indicators, compute_centroids, make_consecutive
from colsift.structure.gap_test import (
    merge_small_clusters,
    merge_without_gaps,
)
from colsift.structure.separation import filter_balanced, get_required_z_score
from colsift.utils.arrays import Floats, Ints

#: Two groupings are nearly independent if their mutual information, beyond its expectation by
#: chance, is at most this fraction of the smaller entropy.
MAX_DEPENDENCE = 0.1
#: Two clusters are merged if their gap is below this fraction of the required z-score.
_MERGE_Z_FRACTION = 0.9
#: Gaps are measured on this many leading dimensions.
_GAP_DIMENSIONS = 15
#: A cell with fewer rows counts as empty.
_MIN_CELL_ROWS = 3
#: Maximum cosine between the factors' scatter matrices. Equally spaced clusters on one line are
#: additive, but with a cosine of 1.
_MAX_ALIGNMENT = 0.6
#: The interaction's variance is taken to be at least this fraction of its sampling variance.
_MIN_INTERACTION_FRACTION = 0.3
#: Centroids are taken to vary in at least this many dimensions, if the rows do.
_MIN_DIMENSION = 3
#: The nominal probability that the centroids of a single grouping pass as additive.
_ADDITIVITY_ERROR_RATE = 0.01
#: A factor raises the log-likelihood by at least this much for each parameter. The best of all
#: directions through one normal cloud gains about 1.
_MIN_GAIN_PER_PARAMETER = 2
#: The `measure_bimodality` that a factor without a gap requires.
_MIN_BIMODALITY = 6
#: Two levels are merged if their `measure_bimodality` per row is below this.
_MERGE_BIMODALITY = -0.05
#: EM iterations for one factor alone. With more, its levels would drift to absorb the other's.
_REDUCED_ITERATION_COUNT = 2
#: A row that alone spans a dimension has a leverage of 1, and no leave-one-out projection.
_MAX_LEVERAGE = 0.9


def measure_dependence(first: Ints, second: Ints) -> float:
    """Return 0 for independent labellings of the same rows, and 1 if one determines the other."""
    joint = compute_contingency(first, second) / len(first)
    shares = [joint.sum(axis=0), joint.sum(axis=1)]
    entropies = [_compute_entropy(share) for share in shares]
    degrees_of_freedom = np.prod([np.count_nonzero(share) - 1 for share in shares])
    information = sum(entropies) - _compute_entropy(joint) - degrees_of_freedom / (2 * len(first))
    return max(float(information), 0) / min(entropies) if min(entropies) > 0 else 1.0


def merge_and_test_gaps(residuals: Floats, labels: Ints) -> Ints | None:
    """Merge the clusters that no gap separates. Return None unless a grouping remains.

    ``residuals`` are jittered rows × dimensions, without the effects of the other groupings. A
    grouping needs one significant gap, and must do more than set a few rows apart.
    """
    points, required_z_score = residuals[:, :_GAP_DIMENSIONS], get_required_z_score(len(labels))
    labels, min_z_score = merge_small_clusters(points, labels), _MERGE_Z_FRACTION * required_z_score
    while filter_balanced([labels]):
        merged, z_score = merge_without_gaps(points, labels, min_z_score, np.random.default_rng(0))
        if merged.max() == labels.max():
            return labels if z_score >= required_z_score else None
        # Among many thin slices of a cloud one dip may be chance, so test the merged ones again.
        labels = merged
    return None


def is_additive(points: Floats, product: Product) -> bool:
    """Return whether each factor shifts the rows in the same way at every level of the other.

    The clusters of a single grouping can also be arranged in two independent factors. So an F-test
    compares the weaker factor with the interaction, corrected for the number of arrangements.
    """
    from scipy.special import fdtrc, gammaln

    cells, shape = product.cells, np.array(product.shape)
    cell_count = int(np.count_nonzero(np.bincount(cells) >= _MIN_CELL_ROWS))
    if (interaction_count := cell_count - shape.sum() + 1) < 1:
        return False
    # The product's own covariance includes the interaction, and so would shrink it.
    whitening = compute_whitening(points - compute_centroids(points, cells)[cells])
    whitened = points @ whitening
    means = compute_centroids(whitened, cells)[cells]
    first, second = ((each - each.mean(axis=0)) @ whitening for each in product.effects)
    if is_aligned(first, second):
        return False
    noise = np.square(whitened - means).sum() / (len(points) - cell_count)
    interactions = means - first - second
    interaction = np.square(interactions).sum() / interaction_count - noise
    weaker = (np.square([first, second]).sum(axis=(1, 2)) / (shape - 1)).min()
    ratio = weaker / max(interaction, _MIN_INTERACTION_FRACTION * noise, 1e-12)
    dimension = max(_estimate_dimension(means, cell_count - 1), _measure_evenness(interactions))
    p_value = fdtrc(dimension * (shape.min() - 1), dimension * interaction_count, ratio)
    log_arrangement_count = gammaln(shape.prod() + 1) - gammaln(shape + 1).sum()
    return bool(np.log(p_value + 1e-300) + log_arrangement_count < np.log(_ADDITIVITY_ERROR_RATE))


def is_aligned(first: Floats, second: Floats) -> bool:
    """Return whether two factors' centred, whitened offsets lie in the same directions."""
    scatters = first.T @ first, second.T @ second
    return bool(np.vdot(*scatters) >= _MAX_ALIGNMENT * np.linalg.norm(scatters, axis=(1, 2)).prod())


def _estimate_dimension(vectors: Floats, rank: int) -> float:
    """Return the dimension in which ``rank`` normal vectors have the evenness of ``vectors``."""
    evenness = _measure_evenness(vectors)
    dimension = evenness * (rank + 1) / max(rank - evenness, 1e-9)
    # So few vectors can't tell a higher dimension from rank + 1.
    return float(min(max(dimension, _MIN_DIMENSION), rank + 1, vectors.shape[1]))


def _measure_evenness(vectors: Floats) -> float:
    """Return the participation ratio: the number of dimensions that the rows span evenly."""
    scatter = vectors.T @ vectors
    return float(scatter.trace() ** 2 / (np.vdot(scatter, scatter) + 1e-300))


def has_likelihood_gain(points: Floats, product: Product, factor: int) -> bool:
    """Return whether that factor improves the fit by more than a search in noise would."""
    gain = product.log_likelihood - _fit_without(points, product, factor).log_likelihood
    parameter_count = (product.shape[factor] - 1) * (points.shape[1] + 1)
    return bool(gain >= _MIN_GAIN_PER_PARAMETER * parameter_count)


def is_multimodal(points: Floats, product: Product, factor: int) -> bool:
    """Return whether that factor's levels are more than slices of one population."""
    # The product's own residuals can have a false antimode, since it assigns both factors jointly.
    residuals = points - _fit_without(points, product, factor).effects[0]
    labels = product.levels[factor]
    bimodality = max(map(measure_bimodality, _project_leave_one_out(residuals, labels)))
    return bimodality >= _MIN_BIMODALITY or merge_and_test_gaps(residuals, labels) is not None


def _fit_without(points: Floats, product: Product, factor: int) -> Product:
    """Return the mixture of the other factor alone."""
    other_labels = product.levels[1 - factor]
    return fit_product(points, other_labels, np.zeros_like(other_labels), _REDUCED_ITERATION_COUNT)


def _project_leave_one_out(points: Floats, labels: Ints) -> Floats:
    """Return clusters × rows: Fisher's discriminant against the rest, fitted without the row."""
    centred, indicators = (
        points - points.mean(axis=0),
        build_indicators(labels, int(labels.max()) + 1),
    )
    indicators -= indicators.mean(axis=1, keepdims=True)
    # The discriminant is proportional to the least-squares fit of the cluster's indicator.
    weights = centred @ np.linalg.pinv(centred.T @ centred, rtol=1e-6, hermitian=True)
    leverages = np.vecdot(weights, centred).clip(max=_MAX_LEVERAGE)
    projections: Floats = (indicators @ weights @ centred.T - leverages * indicators) / (
        1 - leverages
    )
    return projections


def merge_unimodal_pairs(whitened: Floats, labels: Ints) -> Ints:
    """Merge each cluster with its nearest one while the two are clearly one population."""
    labels = merge_small_clusters(whitened, labels)
    while labels.any():
        centroids = compute_centroids(whitened, labels)
        distances = np.linalg.norm(centroids[:, None] - centroids, axis=2)
        np.fill_diagonal(distances, np.inf)
        pairs = {(min(pair), max(pair)) for pair in enumerate(distances.argmin(axis=1).tolist())}
        scores = {}
        for first, second in sorted(pairs):
            rows = whitened[(labels == first) | (labels == second)]
            values = rows @ (centroids[first] - centroids[second])
            scores[first, second] = measure_bimodality(values) / len(values)
        kept, merged = min(scores, key=scores.__getitem__)
        if scores[kept, merged] >= _MERGE_BIMODALITY:
            break
        labels = make_consecutive(np.where(labels == merged, kept, labels))
    return labels


def _compute_entropy(shares: Floats) -> float:
    positive = shares[shares > 0]
    return float(-positive @ np.log(positive))
