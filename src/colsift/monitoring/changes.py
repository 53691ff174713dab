"""Compare the statistics of new rows with the fitted ones.

A difference is a `Change` only if it is large. Its z-score says whether chance explains it, and
each caller sets the z-score that it requires.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from statistics import NormalDist

import numpy as np

from colsift.monitoring.outliers import OutlierModel
from colsift.monitoring.statistics import Baseline, Statistics
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Category, Encoding
from colsift.utils.arrays import Floats, Ints

#: A share has changed if it moved by the first value, or if it moved by the second and also
#: doubled or halved.
_LARGE_SHARE_DIFFERENCE = 0.1
_MIN_SHARE_DIFFERENCE = 0.01
#: A mean or a spread has changed if it moved by this many fitted standard deviations.
_MIN_STANDARDISED_DIFFERENCE = 0.25
#: Means and spreads are compared from this many cells on, where a z-test is about right.
_MIN_CELLS_FOR_MOMENTS = 10
#: The least standard deviation that a difference is divided by.
MIN_STD = 0.01


class Measure(StrEnum):
    """What a `Change` compares. All but the first two are shares."""

    MEAN = "mean"
    SPREAD = "spread"
    MISSING = "missing cells"
    OUT_OF_RANGE = "values outside the fitted range"
    EXTREME = "extreme values"
    LEVEL = "level"
    UNSEEN = "unseen or rare levels"
    CLUSTER = "cluster"
    OUTLIERS = "outliers"


#: For these measures, a decrease is no change.
_ONE_SIDED = (Measure.OUT_OF_RANGE, Measure.EXTREME, Measure.UNSEEN, Measure.OUTLIERS)


@dataclass(frozen=True)
class Change:
    """One large difference between the new rows and the fitted ones.

    Attributes
    ----------
    measure : str
    column : str or None
        None for the share of a cluster or of the outliers.
    level : str or None
        The level of a category, or the number of a cluster.
    fitted, current : float
        Shares from 0 to 1. A mean or a spread is in fitted standard deviations, after any
        logarithm, and the fitted mean is 0.
    z_score : float
        The size of the difference in standard errors.
    """

    measure: Measure
    column: str | None
    level: str | None
    fitted: float
    current: float
    z_score: float


@dataclass(frozen=True, eq=False)
class StageComparison:
    """A sample of new rows, beside what the fit saved about the same columns."""

    sample: EncodedBlock
    encoding: Encoding
    model: OutlierModel
    baseline: Baseline

    @cached_property
    def current(self) -> Statistics:
        return Statistics.from_sample(self.sample, self.encoding, self.baseline.ranges, self.model)

    @cached_property
    def changes(self) -> list[Change]:
        return list(_find_changes(self.baseline.statistics, self.current, self.encoding))


def _find_changes(fitted: Statistics, current: Statistics, encoding: Encoding) -> Iterator[Change]:
    """Yield the large differences in each column, and in the share of outliers."""
    names = [number.columns[0] for number in encoding.numbers]
    yield from _compare_moments(fitted, current, names)
    pair = fitted, current
    counts_by_measure: dict[Measure, list[tuple[Ints, Ints | int]]] = {
        Measure.MISSING: [(s.row_count - s.valid_counts, s.row_count) for s in pair],
        Measure.UNSEEN: [(s.unknown_counts, s.valid_counts + s.unknown_counts) for s in pair],
        Measure.OUT_OF_RANGE: [(s.out_of_range_counts, s.valid_counts) for s in pair],
        Measure.EXTREME: [(s.extreme_counts, s.valid_counts) for s in pair],
    }
    for measure, counts in counts_by_measure.items():
        yield from compare_shares(measure, [(name, None) for name in names], *counts)
    for index, category in enumerate(encoding.categories):
        yield from _compare_levels(category, [s.level_counts[index] for s in pair])
    outliers = ((np.array([s.outlier_count]), s.row_count) for s in pair)
    yield from compare_shares(Measure.OUTLIERS, [(None, None)], *outliers)


def select_changes(comparisons: Sequence[StageComparison]) -> Iterator[list[Change]]:
    """Yield each comparison's changes, except in outliers or columns that an earlier one covers."""
    covered = set[str | None]()
    for comparison in comparisons:
        yield [change for change in comparison.changes if change.column not in covered]
        covered |= {None, *(name for v in comparison.encoding.variables for name in v.columns)}


def compute_required_z_score(false_alarm_rate: float, test_count: int) -> float:
    """Return the z-score that any of ``test_count`` two-sided tests exceeds at that rate."""
    return -NormalDist().inv_cdf(false_alarm_rate / (2 * test_count))


def count_tests(comparisons: Sequence[StageComparison]) -> int:
    """Count the column tests that can fire by chance: mean and spread, or each level."""
    return sum(variable.n_features + 1 for c in comparisons for variable in c.encoding.variables)


def compare_shares(
    measure: Measure,
    keys: Sequence[tuple[str | None, str | None]],
    fitted: tuple[Ints | Floats, Ints | int],
    current: tuple[Ints | Floats, Ints | int],
) -> Iterator[Change]:
    """Compare two (counts, totals). ``keys`` has the column and the level of each count."""
    before, after = (counts / np.maximum(totals, 1) for counts, totals in (fitted, current))
    differences = after - before if measure in _ONE_SIDED else np.abs(after - before)
    # The smaller of a share and its complement, so that 99% to 97% counts as 1% to 3% does.
    smallest = np.minimum(np.minimum(before, after), 1 - np.maximum(before, after))
    is_large = differences >= np.clip(smallest, _MIN_SHARE_DIFFERENCE, _LARGE_SHARE_DIFFERENCE)
    is_large &= np.asarray(current[1]) > 0
    if not is_large.any():
        return
    pooled = (fitted[0] + current[0]) / np.maximum(fitted[1] + current[1], 1)
    # The likelihood-ratio test of the 2 × 2 table, which holds for small counts too.
    g_statistics = 2 * sum(
        observed * np.log(np.maximum(observed, 1e-12) / np.maximum(expected, 1e-12))
        for counts, totals in (fitted, current)
        for observed, expected in (
            (counts, totals * pooled),
            (totals - counts, totals * (1 - pooled)),
        )
    )
    z_scores = np.sqrt(np.maximum(g_statistics, 0))
    for index in np.flatnonzero(is_large).tolist():
        values = (float(array[index]) for array in (before, after, z_scores))
        yield Change(measure, *keys[index], *values)


def _compare_moments(
    fitted: Statistics, current: Statistics, names: Sequence[str]
) -> Iterator[Change]:
    stds = np.maximum(fitted.stds, MIN_STD)
    # A few rows may underestimate the variance. These errors also bound those of the spreads.
    errors = np.sqrt(
        stds**2 / np.maximum(fitted.valid_counts, 1)
        + np.maximum(stds, current.stds) ** 2 / np.maximum(current.valid_counts, 1)
    )
    values_by_measure = {
        Measure.MEAN: (np.zeros(len(stds)), current.means - fitted.means),
        Measure.SPREAD: (fitted.deviations, current.deviations),
    }
    has_enough_cells = current.valid_counts >= _MIN_CELLS_FOR_MOMENTS
    for measure, (before, after) in values_by_measure.items():
        differences = np.abs(after - before)
        is_large = has_enough_cells & (differences >= _MIN_STANDARDISED_DIFFERENCE * stds)
        arrays = before / stds, after / stds, differences / errors
        for index in np.flatnonzero(is_large).tolist():
            yield Change(measure, names[index], None, *(float(array[index]) for array in arrays))


def _compare_levels(category: Category, level_counts: Sequence[Ints]) -> Iterator[Change]:
    """``level_counts`` has the fitted and the current `Statistics.level_counts` of the category."""
    name = category.name
    # One-hot columns are reported by their own names, which are their levels.
    has_dummies = len(category.columns) > 1
    keys = [(level, None) if has_dummies else (name, level) for level in category.levels]
    for measure, bins, bin_keys in (
        (Measure.LEVEL, slice(-2), keys),
        (Measure.UNSEEN, slice(-2, -1), [(name, None)]),
    ):
        shares = ((counts[bins], int(counts[:-1].sum())) for counts in level_counts)
        yield from compare_shares(measure, bin_keys, *shares)
    missing = ((counts[-1:], int(counts.sum())) for counts in level_counts)
    yield from compare_shares(Measure.MISSING, [(name, None)], *missing)
