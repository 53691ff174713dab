"""Relevance: the between-cluster fraction of a variable's variance, averaged over partitions."""

from collections import Counter
from collections.abc import Callable
from math import erfc
from typing import NamedTuple

import numpy as np

from colsift.numerics.kmeans import build_indicators
from colsift.numerics.significance import compute_z_score
from colsift.preprocessing.dataset import Dataset
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.threads import map_in_threads

#: A row's weight is its cluster's size to this power, because small clusters are often spurious.
_CLUSTER_SIZE_EXPONENT = 0.3
#: A category's score is multiplied by its feature count to this power, because a few clusters
#: cannot explain many levels. Full compensation, 0.5, measured worse.
_LEVEL_COUNT_EXPONENT = 0.25


class Relevance(NamedTuple):
    #: The mean between-cluster fraction of variance, minus its expectation under independence.
    scores: Floats
    #: Its significance. Valid only for variables that were not used to fit the partitions.
    z_scores: Floats


def compute_relevance(dataset: Dataset, partitions: list[Ints]) -> Relevance:
    """Score every variable against ``partitions``, which label the first rows of ``dataset``."""
    contrasts = build_contrasts(partitions)
    explained = _compute_explained_variance(dataset, dataset.get_z_scores, contrasts)
    relevance = subtract_chance(explained, contrasts, dataset.widths)
    if dataset.n_numbers == dataset.n_variables:
        return relevance
    # A category's statistic has a χ² null distribution only if its indicators are whitened.
    whitened = _compute_explained_variance(dataset, dataset.get_normal_scores, contrasts)
    explained[dataset.n_numbers :] = (whitened / dataset.widths)[dataset.n_numbers :]
    z_scores = subtract_chance(explained, contrasts, dataset.widths).z_scores
    return Relevance(relevance.scores * dataset.widths**_LEVEL_COUNT_EXPONENT, z_scores)


def subtract_chance(explained: Floats, contrasts: Floats, widths: Ints | int = 1) -> Relevance:
    """Compare explained variances with their null distribution. ``widths`` counts features."""
    gram = (contrasts @ contrasts.T).astype(np.float64)
    null_mean, null_variance = max(gram.trace(), 1e-12), max(2 * (gram**2).sum(), 1e-24)
    z_scores = compute_z_score(explained, null_mean, null_variance / widths)
    return Relevance(np.maximum(explained - null_mean, 0), z_scores)


def select_discoveries(z_scores: Floats, false_discovery_rate: float) -> Mask:
    """Mark the z-scores that pass the one-sided procedure of Benjamini and Hochberg (1995)."""
    descending = np.sort(z_scores[z_scores > 0])[::-1]
    p_values = np.array([erfc(z_score / 2**0.5) / 2 for z_score in descending.tolist()])
    bounds = false_discovery_rate * np.arange(1, len(descending) + 1) / len(z_scores)
    is_discovery: Mask = z_scores >= descending[p_values <= bounds].min(initial=np.inf)
    return is_discovery


def build_contrasts(partitions: list[Ints]) -> Floats:
    """Return a clusters × rows matrix C, so that ``‖C z‖²`` is the explained variance of z."""
    # A partition that is listed m times needs only one block, multiplied by √m.
    repeat_counts, row_count = Counter(map(id, partitions)), len(partitions[0])
    blocks = []
    for key, labels in {id(labels): labels for labels in partitions}.items():
        sizes = np.bincount(labels)
        weights = sizes**_CLUSTER_SIZE_EXPONENT
        weights *= repeat_counts[key] / (len(partitions) * (weights @ sizes))
        block = build_indicators(labels, len(sizes), np.float32)
        block -= (sizes / row_count).astype(np.float32)[:, None]
        block *= np.sqrt(weights / sizes).astype(np.float32)[:, None]
        blocks.append(block)
    return np.vstack(blocks)


def _compute_explained_variance(
    dataset: Dataset, get_values: Callable[[Ints], Floats], contrasts: Floats
) -> Floats:
    """Return each variable's between-cluster variance, summed over its features."""

    def process_block(feature_indices: Ints) -> Floats:
        values = get_values(feature_indices)
        total_variance = np.vecdot(values, values) / dataset.n_rows
        values = values[:, : contrasts.shape[1]]
        sums = values @ contrasts.T
        # Rescale, since a sparse column's variance in the labelled rows may differ from its total.
        labelled_variance = total_variance + 1e-12
        if values.shape[1] < dataset.n_rows:
            labelled_variance = np.maximum(values.var(axis=1), labelled_variance / 4)
        explained: Floats = np.vecdot(sums, sums) * total_variance / labelled_variance
        return explained

    blocks = dataset.split_blocks(np.arange(dataset.n_features))
    by_feature = np.concatenate(list(map_in_threads(process_block, blocks)))
    return np.bincount(dataset.feature_variables, by_feature).astype(np.float64)
