"""Drop the partitions that only cut one continuous population into many slices.

In many dimensions a neighbour graph of a Gaussian cloud has dozens of stable communities, which
the descriptors can't tell from overlapping classes. The likelihood can: by the rate-distortion
bound, no partition of a Gaussian explains more information than its labels cost.
"""

from collections.abc import Sequence

import numpy as np

from colsift.numerics.kmeans import compute_centroids
from colsift.utils.arrays import Floats, Ints, Mask

#: A partition into at most this many clusters is usable as segments, and needs no evidence.
_MAX_SLICE_COUNT = 12
#: Any other needs this share of the best partition's gain, and this gain in nats per row, which
#: flags and moderately heavy tails reach without clusters.
_MIN_GAIN_RATIO = 0.5
_MIN_GAIN = 0.3
#: Added to the variance of each whitened component, so that tied rows give a finite gain.
_MIN_VARIANCE = 1e-6


def detect_fine_slices(points: Floats, partitions: Sequence[Ints]) -> Mask:
    """Mark the partitions of many clusters that fit hardly better than one Gaussian does.

    ``points`` holds rows × principal components.
    """
    is_fine = np.array([labels.max() >= _MAX_SLICE_COUNT for labels in partitions], dtype=bool)
    if not is_fine.any():
        return is_fine
    whitened = (points - points.mean(axis=0)) / (points.std(axis=0, dtype=np.float64) + 1e-12)
    covariance = whitened.T @ whitened / len(points) + _MIN_VARIANCE * np.eye(points.shape[1])
    gains = np.array([_compute_gain(whitened, covariance, labels) for labels in partitions])
    is_slices: Mask = is_fine & (gains <= max(_MIN_GAIN_RATIO * gains.max(), _MIN_GAIN))
    return is_slices


def _compute_gain(points: Floats, covariance: Floats, labels: Ints) -> float:
    """Return the gain in Akaike's criterion over one Gaussian, in nats per row.

    The clusters share one covariance, and each row pays for its label.
    """
    means, shares = compute_centroids(points, labels), np.bincount(labels) / len(labels)
    within = covariance - (means.T * shares) @ means
    information = (np.linalg.slogdet(covariance)[1] - np.linalg.slogdet(within)[1]) / 2
    return float(information + shares @ np.log(shares) - means.size / len(labels))
