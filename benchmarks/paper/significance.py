"""Significance tests and ranks for the purities of several methods on the same tables."""

from collections.abc import Mapping

import numpy as np
from scipy import stats

from colsift.utils.arrays import Floats

#: For each method, its purity on each table.
type Purities = Mapping[str, Floats]


def _to_printed_precision(purity: Floats) -> Floats:
    """Two purities tie if they are equal at the one decimal that the paper prints."""
    return np.round(purity, 1)


def run_paired_t_test(first: Floats, second: Floats) -> tuple[float, float]:
    """Return t and its two-sided p-value, or NaN if the differences are constant."""
    if np.ptp(first - second) < 1e-9:
        return np.nan, np.nan
    result = stats.ttest_rel(first, second)
    return float(result.statistic), float(result.pvalue)


def compute_mean_ranks(purities: Purities, tie_method: str) -> dict[str, float]:
    """Rank 1 is the highest purity. `tie_method` is the `method` of `scipy.stats.rankdata`."""
    rounded = _to_printed_precision(np.array([*purities.values()]))
    ranks = stats.rankdata(-rounded, tie_method, axis=0)
    return dict(zip(purities, ranks.mean(axis=1).tolist(), strict=True))


def count_wins_draws_losses(first: Floats, second: Floats) -> tuple[int, int, int]:
    differences = _to_printed_precision(first) - _to_printed_precision(second)
    return int((differences > 0).sum()), int((differences == 0).sum()), int((differences < 0).sum())


def run_friedman_test(purities: Purities) -> tuple[float, float]:
    """Return χ² and the p-value for equal mean ranks, or NaN if all methods always tie."""
    with np.errstate(invalid="ignore", divide="ignore"):
        result = stats.friedmanchisquare(*map(_to_printed_precision, purities.values()))
    return float(result.statistic), float(result.pvalue)
