"""Clusters within which every variable is an independent Gaussian or multinomial."""

import numpy as np

from colsift.utils.arrays import Floats, Ints

#: Each cluster starts with this many rows of the whole table, so that no level is impossible.
_PRIOR_ROWS = 2
#: The least variance of a z-score within a cluster, beyond what its ties hide.
_MIN_VARIANCE = 0.01


class NaiveBayes:
    def __init__(
        self, numbers: Floats, tie_variances: Floats, levels: Floats, level_variables: Ints
    ) -> None:
        """``numbers`` and the 0/1 ``levels`` have the shape (n_rows, n_columns)."""
        numbers, levels, ones = numbers.T, levels.T, np.ones((1, len(numbers)))
        categories, level_categories = np.unique(level_variables, return_inverse=True)
        #: 1, the numbers, their squares and the levels, in the shape (n_statistics, n_rows).
        self.statistics = np.vstack([ones, numbers, numbers * numbers, levels], dtype=np.float32)
        #: The variable of each statistic after the first, numbered from 0.
        self.statistic_variables = np.concatenate(
            [np.tile(np.arange(len(numbers)), 2), len(numbers) + level_categories]
        )
        #: Free parameters of one cluster.
        self.parameter_count = len(self.statistics) - len(categories)
        self._number_count = len(numbers)
        self._min_variances = _MIN_VARIANCE + tie_variances
        self._same_variable = 1.0 * (level_variables[:, None] == level_variables)
        counts = levels.sum(axis=1)
        self._prior_counts = _PRIOR_ROWS * counts / np.maximum(self._same_variable @ counts, 1)

    def estimate(self, sums: Floats) -> Floats:
        """From each cluster's sums of the `statistics` to its log-density's coefficients."""
        means, variances, log_shares = self.estimate_parameters(sums)
        constant = -(means**2 / variances + np.log(variances)).sum(axis=1) / 2
        return np.column_stack([constant, means / variances, -0.5 / variances, log_shares])

    def estimate_parameters(self, sums: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each cluster's means, its variances, and the logarithms of its level shares."""
        count = self._number_count
        sizes, totals, squares, level_counts = np.split(sums, [1, 1 + count, 1 + 2 * count], axis=1)
        means = totals / sizes
        scatters = np.maximum(squares - totals * means, 0)
        pooled = scatters.sum(axis=0) / sizes.sum()
        variances = (scatters + _PRIOR_ROWS * pooled) / (sizes + _PRIOR_ROWS) + self._min_variances
        level_counts = level_counts + self._prior_counts + 1e-9
        log_shares = np.log(level_counts / (level_counts @ self._same_variable))
        return means, variances, log_shares
