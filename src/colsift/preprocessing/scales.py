"""Robust z-scores: missing codes are masked, skewed columns logged, and outliers clipped.

The scores are invariant to a column's unit, offset and sign.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from colsift.numerics.ranks import SortedColumns
from colsift.preprocessing.missing_codes import is_nines
from colsift.utils.arrays import Floats, Ints, Mask, sum_rows

#: A column's trimmed range excludes this fraction of the cells at each end.
_TRIM_FRACTION = 0.02
#: An outlier lies this many trimmed ranges outside the trimmed range: 14 standard deviations from
#: a Gaussian's mean. In a skewed column it must also pass the second fence, on the log scale.
_FENCE_WIDTH = 3
_LOG_FENCE_WIDTH = 0.5
#: This many distant cells that lie close together are a cluster, and not outliers.
_MIN_DISTANT_CLUSTER_SIZE = 20
#: A column with fewer rows has no outliers.
_MIN_ROWS_FOR_OUTLIERS = 10
#: A column is log-transformed if its winsorised skewness exceeds the first value, and it has at
#: least the second's count of distinct values.
_MIN_LOG_SKEWNESS = 1.2
_MIN_LOG_DISTINCT_COUNT = 6


@dataclass(frozen=True, eq=False)
class Scales:
    """The fitted transforms, with one entry per column. They apply to columns × rows arrays."""

    #: The values that count as missing, for the columns that have any.
    missing_codes: dict[int, tuple[float, ...]]
    #: 1 for a long right tail, -1 for a left one, else 0. If it is not 0, x first becomes
    #: ``log_sign · log(log_sign · (x − log_origin))``.
    log_sign: Floats
    log_origin: Floats
    #: The mean and standard deviation of the inliers, after any logarithm.
    mean: Floats
    std: Floats
    #: Z-scores are clipped at ± this integer, which no inlier exceeds.
    z_limit: Floats
    has_negatives: Mask

    @classmethod
    def fit(cls, columns: SortedColumns, missing_codes: dict[int, tuple[float, ...]]) -> Self:
        if missing_codes:
            columns = SortedColumns(
                np.sort(mask_missing_codes(columns.values.copy(), missing_codes))
            )
        low, high = compute_fences(columns)
        log_sign, log_origin = _fit_log_transforms(columns, low, high)
        values = _apply_log_transforms(columns.values.copy(), log_sign, log_origin)
        # The columns are sorted, so their ends show which have an outlier or a missing value.
        masked = np.flatnonzero(~((columns.values[:, 0] >= low) & (columns.values[:, -1] <= high)))
        is_inlier = _is_between(columns.values[masked], low[masked], high[masked])
        if len(skewed := np.flatnonzero(log_sign[masked])):
            logs = values[masked[skewed]]
            is_inlier[skewed] |= _is_between(
                logs, *compute_fences(SortedColumns(logs), _LOG_FENCE_WIDTH)
            )
        values[masked] = np.where(is_inlier, values[masked], 0)
        inlier_counts = np.full(len(values), columns.length)
        inlier_counts[masked] = np.maximum(is_inlier.sum(axis=1), 1)
        mean = values.sum(axis=1) / inlier_counts
        values -= mean[:, None]
        values[masked] = residuals = values[masked] * is_inlier
        std = np.sqrt(np.vecdot(values, values) / inlier_counts)
        std[std == 0] = 1
        max_residuals = np.maximum(values[:, -1], -values[:, 0])
        max_residuals[masked] = np.abs(residuals).max(axis=1)
        max_z = max_residuals / std
        z_limit = np.floor(max_z + 1e-9) + 1
        return cls(
            missing_codes, log_sign, log_origin, mean, std, z_limit, columns.values[:, 0] < 0
        )

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        offsets = np.cumsum([0, *(len(part.mean) for part in parts)]).tolist()
        missing_codes = {
            offset + column: codes
            for offset, part in zip(offsets, parts, strict=False)
            for column, codes in part.missing_codes.items()
        }
        arrays = ([getattr(part, field.name) for part in parts] for field in fields(cls)[1:])
        return cls(missing_codes, *map(np.concatenate, arrays))

    def subset(self, columns: Ints) -> Self:
        missing_codes = subset_entries(self.missing_codes, columns)
        arrays = (getattr(self, field.name)[columns] for field in fields(self)[1:])
        return type(self)(missing_codes, *arrays)

    def divide_by_units(self, units: Floats) -> Self:
        """Return the scales that give the same z-scores for ``values / units``."""
        is_linear = self.log_sign == 0
        return replace(
            self,
            missing_codes={
                column: tuple(np.divide(codes, units[column]).tolist())
                for column, codes in self.missing_codes.items()
            },
            log_origin=self.log_origin / units,
            mean=np.where(is_linear, self.mean / units, self.mean - self.log_sign * np.log(units)),
            std=np.where(is_linear, self.std / units, self.std),
        )

    def compute_z_scores(self, values: Floats) -> Floats:
        """Compute the clipped z-scores in place, with NaN for missing cells and codes."""
        z_scores = self.compute_unclipped_scores(values)
        limits = self.z_limit[:, None]  # np.clip is slower with arrays as bounds
        np.minimum(z_scores, limits, out=z_scores)
        return np.maximum(z_scores, -limits, out=z_scores)

    def compute_inlier_scores(self, values: Floats) -> Floats:
        """Compute the z-scores in place, with NaN for outliers too."""
        z_scores = self.compute_unclipped_scores(values)
        z_scores[np.abs(z_scores) > self.z_limit[:, None]] = np.nan
        return z_scores

    def find_outliers(self, values: Floats, margin: float | Floats = 0) -> Mask:
        """Return which cells have a z-score beyond ``z_limit + margin``."""
        z_scores = self.compute_unclipped_scores(values.copy())
        is_outlier: Mask = np.abs(z_scores) > self.z_limit[:, None] + margin
        return is_outlier

    def find_new_codes(self, values: Floats, fill_nan: bool) -> Mask:
        """Return which columns hold implausible nines. ``fill_nan`` also erases them, in place."""
        values = mask_missing_codes(values, self.missing_codes)
        has_codes = np.zeros(len(values), dtype=bool)
        bounds = [ufunc.reduce(values, axis=1, initial=np.nan) for ufunc in (np.fmin, np.fmax)]
        for column in np.flatnonzero(self._is_implausible(np.column_stack(bounds)).any(axis=1)):
            cells = values[column : column + 1]
            is_code = self.subset(np.array([column]))._is_implausible(cells) & is_nines(cells)
            has_codes[column] = is_code.any()
            cells[is_code & fill_nan] = np.nan
        return has_codes

    def _is_implausible(self, values: Floats) -> Mask:
        is_new_negative = (values < 0) & ~self.has_negatives[:, None]
        return is_new_negative | self.find_outliers(values, margin=self.z_limit[:, None])

    def compute_unclipped_scores(self, values: Floats) -> Floats:
        """Compute the z-scores in place, with NaN for missing cells and codes."""
        values = mask_missing_codes(values, self.missing_codes)
        values = _apply_log_transforms(values, self.log_sign, self.log_origin)
        values -= self.mean[:, None]
        values /= self.std[:, None]
        return values


def subset_entries[Value](entries: dict[int, Value], columns: Ints) -> dict[int, Value]:
    """Return the entries of those columns, keyed by their index in ``columns``."""
    if not entries:
        return {}
    indices = np.flatnonzero(np.isin(columns, list(entries))).tolist()
    return {index: entries[int(columns[index])] for index in indices}


def mask_missing_codes(values: Floats, missing_codes: dict[int, tuple[float, ...]]) -> Floats:
    """Replace each column's codes by NaN, in place."""
    for column, codes in missing_codes.items():
        values[column, np.isin(values[column], codes)] = np.nan
    return values


def compute_fences(
    columns: SortedColumns, fence_width: float = _FENCE_WIDTH
) -> tuple[Floats, Floats]:
    """Return each column's lower and upper bound for inliers."""
    trim_fraction = _TRIM_FRACTION if columns.length >= _MIN_ROWS_FOR_OUTLIERS else 0
    low, high = columns.get_tail_quantiles(trim_fraction)
    width = high - low
    # If the trimmed range is one value, use the median distance of the other cells from it.
    if len(degenerate := np.flatnonzero(width == 0)):
        distances = SortedColumns(
            np.sort(np.abs(columns.values[degenerate] - low[degenerate, None]))
        )
        n_nonzero = np.count_nonzero(distances.values > 0, axis=1)
        width[degenerate] = distances.get_order_statistics(
            distances.valid_counts - 1 - n_nonzero // 2
        )
    lower, upper = low - fence_width * width, high + fence_width * width
    if columns.length * _TRIM_FRACTION >= _MIN_DISTANT_CLUSTER_SIZE:
        # Extend a fence around a compact cluster beyond it, ignoring the two outermost cells.
        last_rank = np.maximum(columns.valid_counts - 1, _MIN_DISTANT_CLUSTER_SIZE)
        outer = columns.get_order_statistics(last_rank - 2)
        inner = columns.get_order_statistics(last_rank - _MIN_DISTANT_CLUSTER_SIZE)
        upper = np.where((inner > upper) & (outer - inner < width), outer + width, upper)
        outer, inner = columns.values[:, 2], columns.values[:, _MIN_DISTANT_CLUSTER_SIZE]
        lower = np.where((inner < lower) & (inner - outer < width), outer - width, lower)
    return lower, upper


def _is_between(values: Floats, low: Floats, high: Floats) -> Mask:
    return (values >= low[:, None]) & (values <= high[:, None])


def _fit_log_transforms(
    columns: SortedColumns, lower_fences: Floats, upper_fences: Floats
) -> tuple[Floats, Floats]:
    """Return each column's `Scales.log_sign` and `Scales.log_origin`."""
    low, high = columns.get_tail_quantiles(_TRIM_FRACTION)
    winsorised = np.subtract(columns.values, low[:, None])
    winsorised /= np.where(high > low, high - low, np.inf)[:, None]
    winsorised = winsorised.clip(0, 1, out=winsorised).astype(np.float32)
    counts = np.maximum(columns.valid_counts, 1)
    incomplete = np.flatnonzero(columns.valid_counts < columns.length)
    is_missing = np.isnan(columns.values[incomplete])
    winsorised[incomplete] = np.where(is_missing, 0, winsorised[incomplete])
    winsorised -= (sum_rows(winsorised) / counts).astype(np.float32)[:, None]
    winsorised[incomplete] = np.where(is_missing, 0, winsorised[incomplete])
    squares = np.square(winsorised)
    variances = np.maximum(np.vecdot(winsorised, winsorised) / counts, 1e-9)
    skewness = np.vecdot(squares, winsorised) / counts / variances**1.5
    is_skewed = (np.abs(skewness) > _MIN_LOG_SKEWNESS) & (
        columns.n_distinct >= _MIN_LOG_DISTINCT_COUNT
    )
    log_sign = np.where(is_skewed, np.sign(skewness), 0).astype(np.float64)
    log_origin = np.zeros(len(log_sign))
    if len(skewed := np.flatnonzero(log_sign)):
        values = columns.values[skewed]
        is_inlier = _is_between(values, lower_fences[skewed], upper_fences[skewed])
        mirrored = np.where(is_inlier, values * log_sign[skewed, None], np.nan)
        log_origin[skewed] = log_sign[skewed] * _estimate_log_origins(
            SortedColumns(np.sort(mirrored))
        )
    return log_sign, log_origin


def _estimate_log_origins(columns: SortedColumns) -> Floats:
    """For right-skewed columns, return the shift to subtract before taking logarithms.

    It is the threshold of the three-parameter log-normal with the same 10th, 50th and 90th
    percentiles, but far enough below the minimum that zeros do not become outliers.
    """
    minima = columns.values[:, 0]
    n_minima = np.count_nonzero(columns.values == minima[:, None], axis=1)
    # From the minimum to the 5th percentile of the larger values.
    first_step = (
        columns.get_order_statistics(n_minima + (columns.valid_counts - n_minima) // 20) - minima
    )
    low, high = columns.get_tail_quantiles(0.1) - minima
    median = columns.get_tail_quantiles(0.5)[0] - minima
    shifts = (median**2 - low * high) / np.maximum(low + high - 2 * median, median / 4 + first_step)
    origins: Floats = minima - np.fmax(first_step / 2, shifts)
    return origins


def _apply_log_transforms(values: Floats, log_sign: Floats, log_origin: Floats) -> Floats:
    """Transform the skewed columns in place."""
    if len(skewed := np.flatnonzero(log_sign)):
        signs = log_sign[skewed, None]
        distances = signs * (values[skewed] - log_origin[skewed, None])
        values[skewed] = signs * np.log(np.maximum(distances, np.finfo(float).tiny))
    return values
