"""Detect count tables, such as of genes, words or taxa, whose row totals are a nuisance."""

import numpy as np

from colsift.errors import InputError
from colsift.preprocessing.encoding import CountNormaliser
from colsift.preprocessing.logarithms import MAX_LOG_COUNT, detect_log_normalisation
from colsift.summaries.candidates import Candidates
from colsift.summaries.moments import Moments
from colsift.utils.arrays import subset_columns, to_dense

#: A table with fewer numeric columns is not taken as counts unless ``counts=True``.
_MIN_COLUMN_COUNT = 100
#: The number of rows whose cells are inspected.
_PROBE_ROW_COUNT = 20
#: The minimum standard deviation of the logarithms of the column means.
_MIN_LOG_MEAN_STD = 0.5
#: The minimum fraction of columns whose variance is at least half that of a Poisson count.
_MIN_DISPERSED_FRACTION = 0.8
#: The maximum fraction of columns that reach the table's largest value.
_MAX_SATURATED_FRACTION = 0.1
#: Integers are counts only if their fraction of zero cells exceeds the first value, or the
#: coefficient of variation of their row totals exceeds the second.
_MIN_INTEGER_ZERO_FRACTION = 0.1
_MIN_DEPTH_VARIATION = 0.25
#: The minimum fraction of zero cells in non-integer abundances, such as TPM.
_MIN_ZERO_FRACTION = 0.2
#: The minimum inverse Simpson index of the column means of non-integer abundances. If fewer
#: columns make up the total, they are probably in different units.
_MIN_EFFECTIVE_COLUMN_COUNT = 10
#: This many columns share a unit, even if a few genes or spike-ins make up the total.
_SINGLE_UNIT_COLUMN_COUNT = 2000


def fit_count_normaliser(
    candidates: Candidates | None, counts: bool | None
) -> CountNormaliser | None:
    """Return None unless the numbers are counts. A boolean ``counts`` overrides the detection."""
    if counts is False or candidates is None:
        return None
    moments = candidates.moments
    if moments.low.min() < 0:
        if counts:
            name = candidates.get_name(int(moments.low.argmin()))
            raise InputError(
                f"Counts can't be negative, and the minimum of {name!r} is {moments.low.min():g}."
            )
        return None
    if not counts and candidates.n_columns < _MIN_COLUMN_COUNT:
        return None
    sample = candidates.sample_in_order
    totals = subset_columns(sample.matrix, sample.columns).sum(axis=1, dtype=np.float64)
    totals = np.nan_to_num(totals, posinf=0)
    # Probe at quantiles of the row totals, so that the row order has no effect.
    probe_ranks = np.linspace(0, sample.n_rows - 1, _PROBE_ROW_COUNT).astype(np.intp)
    probe_rows = to_dense(sample.matrix[np.argsort(totals)[probe_ranks]])[:, sample.columns]
    probe_rows = np.nan_to_num(probe_rows, posinf=0)
    is_integer = not (probe_rows % 1).any()
    has_many_zeros = (probe_rows == 0).mean() > _MIN_ZERO_FRACTION
    may_be_logarithms = not is_integer and moments.high.max() < MAX_LOG_COUNT
    if may_be_logarithms and (detected := detect_log_normalisation(probe_rows)):
        total, log_base = detected
        return CountNormaliser(_round_total(total), log_base) if counts or has_many_zeros else None
    is_abundance = has_many_zeros and moments.high.max() > MAX_LOG_COUNT and _has_one_unit(moments)
    # Integers without zeros or a varying row depth are rounded measurements.
    is_count = is_integer and (
        (probe_rows == 0).mean() > _MIN_INTEGER_ZERO_FRACTION
        or totals.std() > _MIN_DEPTH_VARIATION * totals.mean()
    )
    if counts or ((is_count or is_abundance) and _has_count_dispersion(moments)):
        return CountNormaliser(_round_total(np.median(totals[totals > 0] if totals.any() else 1)))
    return None


def _has_one_unit(moments: Moments) -> bool:
    means = moments.mean
    return len(means) >= _SINGLE_UNIT_COLUMN_COUNT or bool(
        means.sum() ** 2 / np.square(means).sum() > _MIN_EFFECTIVE_COLUMN_COUNT
    )


def _has_count_dispersion(moments: Moments) -> bool:
    """Reject pixels, ratings and genotypes, which share a maximum or are underdispersed."""
    return bool(
        np.log(moments.mean).std() > _MIN_LOG_MEAN_STD
        and (moments.variance > moments.mean / 2).mean() > _MIN_DISPERSED_FRACTION
        and (moments.high == moments.high.max()).mean() < _MAX_SATURATED_FRACTION
    )


def _round_total(total: float) -> float:
    """Round to two significant digits."""
    return float(f"{total:.2g}")
