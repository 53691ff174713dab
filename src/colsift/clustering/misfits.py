"""Collect the rows that lie far from their cluster, during the pass that labels all rows.

They are kept by priority sampling (Duffield, Lund and Thorup 2007). A row's priority depends only
on its values, weight and index, so the sample is the same for any division into blocks.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from colsift.numerics.kmeans import compute_centroids
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding, pack_scales
from colsift.preprocessing.scales import Scales
from colsift.utils.arrays import Floats, Ints, fill_missing_with_zero, has_missing

#: The most misfits that are held.
_CAPACITY = 1500
#: A misfit is further from its centroid than this fraction of the fitted rows.
_DISTANCE_QUANTILE = 0.98
#: A feature's within-cluster variance counts as at least this fraction of the mean one.
_MIN_VARIANCE_RATIO = 0.1
#: Distant misfits are sampled at up to this multiple of the rate of those at the threshold.
_MAX_OVERSAMPLING = 50
#: Bounds the z-scores that are not winsorised, so that their squares are finite and precise.
_MAX_Z_SCORE = 1e5


@dataclass(frozen=True, eq=False)
class Misfits:
    """A sample of the misfits, which `merge` sorts by descending priority."""

    priorities: Floats
    #: The factor by which each row's distance raised its priority.
    oversampling: Floats
    weights: Floats
    labels: Ints
    #: Rows × features, and rows × numbers before scaling.
    features: Floats
    numbers: Floats

    def merge(self, *parts: Self) -> Self:
        """Keep `_CAPACITY` rows, and the next one, whose priority sets the sampling rate."""
        fields = zip(*(vars(part).values() for part in (self, *parts)), strict=True)
        arrays = list(map(np.concatenate, fields))
        kept = np.argsort(-arrays[0], kind="stable")[: _CAPACITY + 1]
        return type(self)(*(array[kept] for array in arrays))

    def estimate_weights(self) -> Floats:
        """Return the weight of the table's rows that each sampled row stands for."""
        cutoff = self.priorities[-1] if len(self.priorities) > _CAPACITY else 0
        return np.maximum(self.weights, cutoff / self.oversampling)


@dataclass(frozen=True, eq=False)
class MisfitCollector:
    """Finds the `Misfits` of encoded blocks. It can be pickled for a worker.

    A distance is the squared Euclidean one from a row's centroid, in within-cluster standard
    deviations.
    """

    #: Clusters × features.
    centroids: Floats
    stds: Floats
    #: The distance beyond which a row is a misfit, and the median distance of the fitted rows.
    threshold: float
    median_distance: float
    scales: Scales
    #: The cluster of each leaf of the tree.
    leaf_labels: Ints

    @classmethod
    def from_sample(cls, features: Floats, labels: Ints, leaves: Ints, encoding: Encoding) -> Self:
        """``features`` holds the fitted rows × features, without missing cells."""
        leaf_labels = np.zeros(leaves.max() + 1, dtype=np.intp)
        leaf_labels[leaves] = labels
        centroids = compute_centroids(features.astype(np.float64), labels)
        squares = np.square(features - centroids[labels])
        totals = squares.sum(axis=1)
        variances = squares[totals <= np.quantile(totals, _DISTANCE_QUANTILE)].mean(axis=0)
        variances = np.maximum(variances, _MIN_VARIANCE_RATIO * variances.mean() + 1e-6)
        median, threshold = np.quantile(squares @ (1 / variances), [0.5, _DISTANCE_QUANTILE])
        threshold = max(threshold, len(variances))  # Discrete rows may equal their centroids.
        median = max(median, threshold / 20)
        scales = pack_scales(encoding.numbers)
        return cls(centroids, np.sqrt(variances), threshold, median, scales, leaf_labels)

    def collect(self, block: EncodedBlock, leaves: Ints, weights: Floats) -> Misfits:
        """``leaves`` and ``weights`` have an entry for each row of ``block``."""
        labels = self.leaf_labels[leaves]
        features = block.features.T
        squares = self.centroids.take(labels, axis=0)
        np.square(np.subtract(features, squares, out=squares), out=squares)
        distances = squares @ self.stds**-2
        if has_missing(distances):
            distances = fill_missing_with_zero(squares) @ self.stds**-2
        rows = np.flatnonzero((distances > self.threshold) & (weights > 0))
        trimmed = self.measure_trimmed_distances(features[rows], labels[rows])
        oversampling = np.clip(np.square(trimmed / self.threshold), 1, _MAX_OVERSAMPLING)
        priorities = weights[rows] * oversampling / _hash_to_uniform(block.rows.start + rows)
        numbers = block.numbers.T[rows]
        return Misfits(
            priorities, oversampling, weights[rows], labels[rows], features[rows], numbers
        )

    def measure_trimmed_distances(self, features: Floats, labels: Ints) -> Floats:
        """Return each row's distance without its most deviant feature, which may be an error."""
        squares = fill_missing_with_zero(np.square((features - self.centroids[labels]) / self.stds))
        distances: Floats = squares.sum(axis=1) - squares.max(axis=1)
        return distances

    def undo_clipping(self, misfits: Misfits) -> Floats:
        """Return the features without winsorising, which heaps scattered outliers at the limits."""
        limits = self.scales.z_limit[:, None]
        unlimited = replace(self.scales, z_limit=np.full(len(limits), _MAX_Z_SCORE))
        z_scores = unlimited.compute_z_scores(misfits.numbers.T.copy())
        unclipped = misfits.features.copy()
        unclipped[:, : len(limits)] += (z_scores - z_scores.clip(-limits, limits)).T
        return unclipped


def _hash_to_uniform(indices: Ints) -> Floats:
    """Map integers to numbers in (0, 1] with the SplitMix64 finaliser."""
    bits = (indices.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> shift)) * np.uint64(multiplier)
    uniform: Floats = (((bits ^ (bits >> 31)) >> 11) + 1) * 2.0**-53
    return uniform
