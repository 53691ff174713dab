"""Detect log-normalised counts, by testing whether inverting ``log(1 + x)`` yields counts."""

from typing import Any, NamedTuple, Self

import numpy as np

from colsift.errors import InputError
from colsift.utils.arrays import Floats, Ints

#: An upper bound on the logarithm of any count.
MAX_LOG_COUNT = 30
_BASES = (np.e, 2.0, 10.0)
#: The hypotheses that are tested: 0 for no logarithm, then the natural logarithm of each base.
_LOG_FACTORS = np.log([1, *_BASES])
#: The maximum mean distance of counts from integer multiples of their row's minimum, in units of
#: that minimum. Random values give 0.25.
_MAX_RESIDUAL = 0.02
#: The minimum count of cells that are integer multiples, or of rows that have equal totals.
_MIN_EVIDENCE_COUNT = 5
#: Row totals are equal if their coefficient of variation is below this.
_MAX_TOTAL_VARIATION = 0.01


class _Inversions(NamedTuple):
    """Statistics of rows after inverting each of `_LOG_FACTORS`, as hypotheses × rows."""

    #: The mean distance of the cells from integer multiples of the row's minimum.
    residuals: Floats
    minima: Floats
    totals: Floats

    @classmethod
    def from_cells(cls, cells: Floats, row_lengths: Ints) -> Self:
        """``cells`` are the non-zero cells in row-major order, ``row_lengths`` of them per row."""
        starts = np.cumsum(row_lengths) - row_lengths
        residuals, minima, totals = np.empty((3, len(_LOG_FACTORS), len(row_lengths)))
        for index, factor in enumerate(_LOG_FACTORS):
            counts = np.expm1(cells * factor) if factor else cells
            minima[index] = np.minimum.reduceat(counts, starts)
            totals[index] = np.add.reduceat(counts, starts)
            multiples = counts / np.repeat(minima[index], row_lengths)
            # The minimum is trivially a multiple, and rounding errors dominate large multiples.
            is_tested = (multiples > 1.001) & (multiples < 100)
            distances = np.abs(multiples - np.maximum(np.rint(multiples), 2)) * is_tested
            n_tested = np.add.reduceat(is_tested, starts, dtype=np.intp)
            residuals[index] = np.add.reduceat(distances, starts) / np.maximum(n_tested, 1)
            residuals[index, n_tested < _MIN_EVIDENCE_COUNT] = np.inf
        return cls(residuals, minima, totals)

    def select_by_multiples(self) -> Ints:
        """Return each row's hypothesis that yields integer multiples, or -1."""
        return np.where(
            self.residuals.min(axis=0) < _MAX_RESIDUAL, self.residuals.argmin(axis=0), -1
        )

    def select_by_totals(self) -> int:
        """Return the hypothesis of a logarithm that yields equal row totals, or 0."""
        variations = self.totals.std(axis=1) / self.totals.mean(axis=1)
        best = int(variations.argmin())
        return best if variations[best] < min(_MAX_TOTAL_VARIATION, variations[0] / 2) else 0


def detect_log_normalisation(rows: Floats) -> tuple[float, float] | None:
    """If the rows are log-normalised counts, return their typical total and the log base."""
    row_lengths = np.count_nonzero(rows, axis=1)
    inversions = _Inversions.from_cells(rows[rows != 0], row_lengths[row_lengths > 0])
    votes = np.bincount(inversions.select_by_multiples() + 1, minlength=2)[1:]
    best = int(votes.argmax())
    if best and 2 * votes[best] > np.isfinite(inversions.residuals[best]).sum():
        return float(np.median(inversions.totals[best] / inversions.minima[best])), _BASES[best - 1]
    if best := inversions.select_by_totals():
        return float(inversions.totals[best].mean()), _BASES[best - 1]
    return None


def invert_logarithms(values: Any, fitted_base: float | None) -> None:
    """Convert the log-normalised rows of a CSR array to counts, in place."""
    if np.array_equal(values.data, np.rint(values.data)):
        return
    values.eliminate_zeros()
    data, row_lengths = values.data, np.diff(values.indptr)
    starts, row_lengths = values.indptr[:-1][row_lengths > 0], row_lengths[row_lengths > 0]
    may_be_log = np.logical_or.reduceat(data != np.rint(data), starts)
    may_be_log &= np.maximum.reduceat(data, starts) < MAX_LOG_COUNT
    if not may_be_log.any():
        return
    cells = slice(None) if may_be_log.all() else np.repeat(may_be_log, row_lengths)
    logs, row_lengths = data[cells], row_lengths[may_be_log]
    if fitted_base:
        data[cells] = np.expm1(logs * np.float32(np.log(fitted_base)))
    else:
        factors = np.repeat(_infer_log_factors(logs.astype(np.float64), row_lengths), row_lengths)
        data[cells] = np.where(factors > 0, np.expm1(logs * factors), logs)


def _infer_log_factors(cells: Floats, row_lengths: Ints) -> Floats:
    """Return each row's entry of `_LOG_FACTORS` that yields integer multiples, or 0."""
    inversions = _Inversions.from_cells(cells, row_lengths)
    hypotheses = inversions.select_by_multiples()
    n_unexplained = np.count_nonzero(hypotheses < 0)
    if (
        n_unexplained >= max(_MIN_EVIDENCE_COUNT, len(row_lengths) / 2)
        and inversions.select_by_totals()
    ):
        raise InputError(
            "These numbers look log-normalised, and the fit was on raw counts or abundances. "
            "Pass them without the logarithm, or fit on log-normalised data."
        )
    return _LOG_FACTORS[np.maximum(hypotheses, 0)]
