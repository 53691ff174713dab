"""Test whether the rows that hold some value also differ in other columns.

Such a value is information. A missing code or a misspelling is scattered over all kinds of row.
"""

import numpy as np

from colsift.utils.arrays import Floats, Mask

#: The minimum difference between two groups' means, in pooled standard deviations.
_MIN_EFFECT_SIZE = 0.8
#: The minimum z-score of that difference, which allows for some hundreds of tested features.
_MIN_Z_SCORE = 4.5


def differ_in_features(features: Floats, in_first: Mask, in_second: Mask) -> bool:
    """Test two groups of rows on each of ``features`` (features × rows, NaN where missing)."""
    is_large, is_significant = _compare_means(features, in_first, in_second)
    return bool((is_large & is_significant).any())


def are_alike_in_features(features: Floats, in_first: Mask, in_second: Mask) -> bool:
    """Return whether there are features, and none has a large or a significant difference."""
    is_large, is_significant = _compare_means(features, in_first, in_second)
    return len(features) > 0 and not (is_large | is_significant).any()


def _compare_means(features: Floats, in_first: Mask, in_second: Mask) -> tuple[Mask, Mask]:
    """Return, for each feature, whether the groups' difference is large, and significant."""
    counts, means, squares = [], [], []
    for is_member in in_first, in_second:
        values = features[:, is_member]
        counts.append(np.maximum(np.isfinite(values).sum(axis=1), 1))
        means.append(np.nansum(values, axis=1) / counts[-1])
        squares.append(np.nansum(np.square(values - means[-1][:, None]), axis=1))
    variances = sum(squares) / sum(counts)
    squared_gaps = np.square(means[0] - means[1])
    # The total variance includes the gap, so that a tiny group cannot reach a large z-score.
    effective_sizes = counts[0] * counts[1] / sum(counts)
    total_variances = variances + squared_gaps * effective_sizes / sum(counts)
    is_large = squared_gaps > _MIN_EFFECT_SIZE**2 * variances
    is_significant = squared_gaps * effective_sizes > _MIN_Z_SCORE**2 * total_variances
    return is_large, is_significant & (np.minimum(*counts) > 1)
