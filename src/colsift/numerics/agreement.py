"""Agreement between cluster labels and class labels, both given as integer codes from 0."""

import numpy as np

from colsift.utils.arrays import Floats, Ints


def compute_contingency(classes: Ints, clusters: Ints) -> Floats:
    """Return the clusters × classes matrix of row counts."""
    cluster_count, class_count = clusters.max() + 1, classes.max() + 1
    counts = np.bincount(clusters * class_count + classes, minlength=cluster_count * class_count)
    return counts.reshape(cluster_count, class_count).astype(np.float64)


def compute_purity(classes: Ints, clusters: Ints) -> float:
    """Return the fraction of rows that belong to the majority class of their cluster."""
    return float(compute_contingency(classes, clusters).max(axis=1).sum() / len(classes))


def compute_nmi(classes: Ints, clusters: Ints) -> float:
    """Return the mutual information divided by the arithmetic mean of the two entropies."""
    joint = compute_contingency(classes, clusters) / len(classes)
    entropy_sum = _compute_entropy(joint.sum(axis=0)) + _compute_entropy(joint.sum(axis=1))
    return max(2 * (1 - _compute_entropy(joint) / entropy_sum), 0.0) if entropy_sum > 1e-12 else 1.0


def compute_ari(classes: Ints, clusters: Ints) -> float:
    """Return the adjusted Rand index (Hubert and Arabie 1985): 0 at chance, 1 if identical."""
    counts = compute_contingency(classes, clusters)
    class_pairs, cluster_pairs = _count_pairs(counts.sum(axis=0)), _count_pairs(counts.sum(axis=1))
    expected = class_pairs * cluster_pairs / max(_count_pairs(counts.sum(keepdims=True)), 1)
    max_excess = (class_pairs + cluster_pairs) / 2 - expected
    return (_count_pairs(counts) - expected) / max_excess if max_excess > 0 else 1.0


def compute_accuracy(classes: Ints, clusters: Ints) -> float:
    """Return the accuracy under the best one-to-one matching of clusters to classes."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    counts = compute_contingency(classes, clusters)
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(classes))


def _count_pairs(group_sizes: Floats) -> float:
    return float((group_sizes * (group_sizes - 1)).sum() / 2)


def _compute_entropy(probabilities: Floats) -> float:
    positive = probabilities[probabilities > 0]
    return float(-(positive * np.log(positive)).sum())
