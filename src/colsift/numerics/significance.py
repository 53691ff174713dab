"""Critical values and normal approximations for significance tests."""

from statistics import NormalDist

import numpy as np

from colsift.utils.arrays import Floats

#: The probability that one family of tests rejects any null hypothesis on pure noise.
FALSE_POSITIVE_RATE = 0.002


def compute_critical_value(test_count: float, error_rate: float = FALSE_POSITIVE_RATE) -> float:
    """Return the one-sided Bonferroni z threshold for a family-wise ``error_rate``."""
    return -NormalDist().inv_cdf(error_rate / max(test_count, 1))


def compute_z_score(statistic: Floats, mean: Floats | float, variance: Floats | float) -> Floats:
    """Convert a χ²-like ``statistic`` with this null ``mean`` and ``variance`` to a z-score.

    The cube root of a χ² variable is nearly normal (Wilson and Hilferty 1931).
    """
    root_variance = variance / (9 * mean * mean)
    z_score: Floats = (np.cbrt(statistic / mean) - 1 + root_variance) / np.sqrt(root_variance)
    return z_score
