"""Dependence between columns: linear (Pearson), monotone (Spearman) or functional (ξ)."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from colsift.numerics.ranks import RankedColumns, RankIndices
from colsift.summaries.candidates import Candidates
from colsift.summaries.comoments import CoMoments, get_min_shared_rows
from colsift.summaries.moments import Centred, centre
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints, subset_columns
from colsift.utils.memory import require_memory
from colsift.utils.time_estimates import describe_sampling, require_time

#: Maps left and right column indices to a left × right matrix of dependences in [-1, 1].
type Dependence = Callable[[Ints, Ints], Floats]

#: ξ samples `_XI_CELL_BUDGET` / pair_count rows, clipped to `_XI_ROW_COUNT_RANGE`.
_XI_CELL_BUDGET = 2e9
_XI_ROW_COUNT_RANGE = (500, 2000)
#: Estimated time of ξ for one row of one pair of complete columns.
_XI_SECONDS_PER_CELL = 1e-9


def get_dependence_measure(data: Candidates, name: str) -> Dependence:
    """Return the measure ``"pearson"``, ``"spearman"`` or ``"xi"``, scaled like a correlation."""
    if name == "pearson":
        return data.compute_correlations
    sample = _sample_rows(data, name)
    if name == "xi":
        cell_count = _estimate_pair_count(data) * sample.n_rows
        require_time(
            cell_count * _XI_SECONDS_PER_CELL * (8 if data.has_missing else 1),
            f"Measuring xi between {data.n_columns:,} columns",
            "dependence='spearman' is far faster, and detects every monotone relation.",
        )
    ranks = data.get_cached(("ranks", sample.n_rows), lambda: Ranks(sample))
    return ranks.compute_spearman if name == "spearman" else ranks.compute_functional_dependence


def describe_dependence(data: Candidates, name: str) -> tuple[str, ...]:
    """Return a note for the user if the measure ``name`` uses only a sample of the rows."""
    if name == "pearson":
        return ()
    return describe_sampling(f"Measured {name}", _sample_rows(data, name).n_rows, data.n_rows)


def _estimate_pair_count(data: Candidates) -> int:
    # A search compares every column with the kept ones, which seldom outnumber the rows.
    return data.n_columns * min(data.n_columns, data.n_rows)


def _sample_rows(data: Candidates, name: str) -> ZScores:
    xi_row_count = int(np.clip(_XI_CELL_BUDGET / _estimate_pair_count(data), *_XI_ROW_COUNT_RANGE))
    return data.sample(xi_row_count if name == "xi" else None)


def convert_xi_to_correlation(xi: Floats) -> Floats:
    """Return the |r| of a Gaussian pair with this ξ, inverting ``ξ = 3/π·arcsin((1 + r²)/2) − ½``.

    >>> convert_xi_to_correlation(np.array([0.0, 0.58, 1.0])).round(2)
    array([0. , 0.9, 1. ])
    """
    r: Floats = np.sqrt(np.maximum(2 * np.sin(np.pi / 3 * (np.clip(xi, 0, 1) + 0.5)) - 1, 0))
    return r


class Ranks:
    """Each column's ranks among its non-missing values. The rows must be in random order."""

    def __init__(self, sample: ZScores) -> None:
        require_memory(
            32 * sample.n_rows * sample.n_columns,
            f"Ranking {sample.n_columns:,} columns",
            "dependence='pearson' needs no ranks.",
        )
        self._n_rows = sample.n_rows
        blocks = [_rank_block(sample.get_raw_values(block)) for block in sample.split_columns()]
        #: Rows × columns: the counts of values < and ≤ each value. Both are 0 where it is missing.
        self._smaller_counts, self._ranks = map(np.hstack, zip(*blocks, strict=True))
        self._valid_counts = np.count_nonzero(self._ranks, axis=0)
        midranks = (self._smaller_counts + self._ranks) / 2
        self._midranks = centre(np.where(self._ranks > 0, midranks, np.nan))

    def compute_spearman(self, left: Ints, right: Ints) -> Floats:
        """Return the pairwise-complete Pearson correlations of the midranks."""
        left_block = self._subset_midranks(left)
        right_block = left_block if left is right else self._subset_midranks(right)
        return CoMoments.from_blocks(left_block, right_block).compute_correlation(self._n_rows)

    def _subset_midranks(self, columns: Ints) -> Centred:
        values, mean, present = self._midranks
        present = None if present is None else subset_columns(present, columns)
        return Centred(subset_columns(values, columns), mean[columns], present)

    def compute_functional_dependence(self, left: Ints, right: Ints) -> Floats:
        """Return the maximum of Spearman's |ρ| and of ξ in both directions, as a correlation.

        ρ is needed because ξ has no sign, and is well below 1 for a copy with few rows or ties.
        """
        forward = self.compute_xi(left, right)
        backward = forward if left is right else self.compute_xi(right, left)
        rho = self.compute_spearman(left, right)
        xi = np.maximum(forward, backward.T)
        strength = np.maximum(convert_xi_to_correlation(xi), np.abs(rho))
        return np.where(rho < -strength / 2, -strength, strength)

    def compute_xi(self, sources: Ints, targets: Ints) -> Floats:
        """Return Chatterjee's ξ as sources × targets: near 1 if target is a function of source.

        With the rows sorted by the source and r the target's ranks, ξ is 1 minus the ratio of
        ``Σ |r[i+1] − r[i]|`` to its expectation under independence.
        """
        target_ranks = np.ascontiguousarray(self._ranks[:, targets])
        expected_step = self._expected_rank_step[targets]
        is_complete = target_ranks.all()
        min_step_count = get_min_shared_rows(self._n_rows) - 1
        xi = np.zeros((len(sources), len(targets)))
        for source_xi, source in zip(xi, sources.tolist(), strict=True):
            ranks = target_ranks[self._sorted_rows[source, : self._valid_counts[source]]]
            if len(ranks) < 2:
                continue
            step_count = len(ranks) - 1 if is_complete else np.count_nonzero(ranks, axis=0) - 1
            ranks = ranks if is_complete else _fill_forward(ranks)
            observed = np.abs(ranks[1:] - ranks[:-1]).sum(axis=0, dtype=np.int32)
            expected = step_count * expected_step
            is_valid = (expected > 0) & (step_count >= min_step_count)
            np.divide(expected - observed, expected, out=source_xi, where=is_valid)
        return xi

    @cached_property
    def _sorted_rows(self) -> Ints:
        """Columns × rows: row indices by ascending value, ties in random order, missing last."""
        keys = np.where(self._ranks > 0, self._ranks, self._n_rows + 1)
        return np.argsort(keys.T, axis=1, kind="stable")

    @cached_property
    def _expected_rank_step(self) -> Floats:
        """Each column's mean absolute rank difference between two random rows."""
        n, smaller = self._valid_counts, self._smaller_counts.astype(np.float64)
        step: Floats = 2 * (smaller * (n - smaller)).sum(axis=0) / np.maximum(n * (n - 1), 1)
        return step


def _rank_block(values: Floats) -> tuple[RankIndices, ...]:
    ranked = RankedColumns(values)
    return tuple(np.ascontiguousarray(ranked.restore_order(bound).T) for bound in ranked.ties)


def _fill_forward(ranks: RankIndices) -> RankIndices:
    """Replace each 0 (missing) by its column's previous rank, or first rank, so it adds no step."""
    is_present = ranks > 0
    indices = np.where(is_present, np.arange(len(ranks))[:, None], is_present.argmax(axis=0))
    return np.take_along_axis(ranks, np.maximum.accumulate(indices, axis=0), axis=0)
