"""Measure the redundancy between variables of any type."""

from collections.abc import Callable, Sequence

import numpy as np

from colsift.preprocessing.dataset import Dataset
from colsift.selection.search import is_redundant
from colsift.structure.association import (
    compute_association,
    compute_correlations,
    compute_determination,
    compute_within_correlations,
    detect_clustered_variables,
)
from colsift.summaries.dependence import describe_dependence, get_dependence_measure
from colsift.summaries.projections import find_redundancy_candidates
from colsift.utils.arrays import Floats, Ints

#: Minimum distinct values per cluster for a correlation within clusters. Coarser rounding alone
#: would lower it, so that a number and its rounded copy would no longer be redundant.
_MIN_VALUES_PER_CLUSTER = 8


class RedundancyMeasure:
    """Pairwise measures over variable indices. Numeric pairs use the named ``dependence``.

    ``partitions`` are clusterings of the first rows that passed the gap test.
    """

    def __init__(
        self, dataset: Dataset, dependence: str, alpha: float, partitions: Sequence[Ints] = ()
    ) -> None:
        self._dataset, self.alpha = dataset, alpha
        self._partitions = partitions if dependence == "pearson" else ()
        candidates = dataset.candidates
        self._rank_measure = None
        if candidates and dependence != "pearson":
            self._rank_measure = get_dependence_measure(candidates, dependence)
        self.notes = describe_dependence(candidates, dependence) if candidates else ()

    def measure(self, left: Ints, right: Ints) -> Floats:
        """Return the dependence that is compared with `alpha` to decide redundancy."""
        return self.condition_on_clusters(self.measure_overall(left, right), left, right)

    def condition_on_clusters(self, dependence: Floats, left: Ints, right: Ints) -> Floats:
        """Replace, in place, each redundant correlation that is caused by distant clusters alone.

        The latitudes and longitudes of two distant regions correlate almost perfectly, but are
        independent within each region. Such a pair gets its correlation within the clusters.
        """
        dataset = self._dataset
        if not self._partitions:
            return dependence
        is_suspect = is_redundant(dependence, self.alpha) & (left[:, None] != right)
        is_suspect &= (left < dataset.n_numbers)[:, None] & (right < dataset.n_numbers)
        numeric = np.union1d(left[is_suspect.any(axis=1)], right[is_suspect.any(axis=0)])
        if not len(numeric):
            return dependence
        masks = detect_clustered_variables(dataset, numeric, self._partitions, self.alpha**2)
        for labels, is_clustered in zip(self._partitions, masks, strict=True):
            min_distinct = _MIN_VALUES_PER_CLUSTER * (labels.max() + 1)
            variables = numeric[is_clustered & (dataset.n_distinct[numeric] >= min_distinct)]
            left_mask, right_mask = np.isin(left, variables), np.isin(right, variables)
            block = np.ix_(left_mask, right_mask)
            if is_suspect[block].any():
                within = compute_within_correlations(
                    dataset, left[left_mask], right[right_mask], labels
                )
                is_cleared = is_suspect[block] & ~is_redundant(within, self.alpha)
                dependence[block] = np.where(is_cleared, within, dependence[block])
                is_suspect[block] &= ~is_cleared
        return dependence

    def measure_overall(self, left: Ints, right: Ints) -> Floats:
        """Return how nearly each right variable determines each left one; signed if numeric."""
        return self._measure_by_type(left, right, compute_determination)

    def measure_association(self, left: Ints, right: Ints) -> Floats:
        """Like `measure_overall`, but categories use the correlation ratio η or Tschuprow's T."""
        return self._measure_by_type(left, right, compute_association)

    def find_candidates(self, left: Ints, right: Ints | None) -> Ints:
        """Return the left variables that may be redundant with a right one (None: a left one)."""
        dataset = self._dataset
        if not len(left) or self._rank_measure or dataset.n_numbers < dataset.n_variables:
            return left
        variables = np.flatnonzero(
            np.bincount(left if right is None else np.concatenate([left, right]))
        )

        def project_randomly(count: int) -> Floats:
            weights = np.random.default_rng(0).standard_normal((dataset.n_rows, count), np.float32)
            return dataset.project_numbers(variables, weights)

        min_valid_count = float(dataset.numbers.moments.count.min())
        positions = find_redundancy_candidates(
            variables.searchsorted(left),
            None if right is None else variables.searchsorted(right),
            self.alpha,
            dataset.n_rows,
            min_valid_count / dataset.n_table_rows,
            lambda: dataset.get_linear_scores(variables),
            project_randomly,
            always=dataset.is_high_dimensional,  # projecting sparse counts is cheap
        )
        return variables[positions]

    def _measure_by_type(
        self, left: Ints, right: Ints, categorical_measure: Callable[[Dataset, Ints, Ints], Floats]
    ) -> Floats:
        left_mask, right_mask = left < self._dataset.n_numbers, right < self._dataset.n_numbers
        if left_mask.all() and right_mask.all():
            return self._measure_numeric(left, right)
        strengths = categorical_measure(self._dataset, left, right).astype(np.float64)
        if left_mask.any() and right_mask.any():
            numeric_pairs = np.ix_(left_mask, right_mask)
            strengths[numeric_pairs] = self._measure_numeric(left[left_mask], right[right_mask])
        return strengths

    def _measure_numeric(self, left: Ints, right: Ints) -> Floats:
        if self._rank_measure is None:
            return compute_correlations(self._dataset, left, right)
        candidate_indices = self._dataset.candidate_indices
        return self._rank_measure(candidate_indices[left], candidate_indices[right])
