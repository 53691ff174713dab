"""Search for the conjunction of conditions that has the highest F1 score for each cluster."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colsift.inspection.holdout import choose_held_out_rows
from colsift.inspection.rule_columns import RuleColumn
from colsift.inspection.rules import Condition, Rule, RuleSet
from colsift.utils.arrays import Floats, Ints, Mask

DEFAULT_MAX_CONDITIONS = 3
#: A further condition must raise the F1 score by this much.
_MIN_GAIN = 0.01
#: A threshold is rounded as far as this loss of F1 score allows.
_MAX_ROUNDING_LOSS = 0.002
#: A cluster's search uses this many columns: those with the best single conditions.
_MAX_SEARCHED_COLUMNS = 30
#: The search starts from each of this many best single conditions.
_START_COUNT = 3


class _Cut(NamedTuple):
    """The best condition on one column, among the rows that pass the other conditions."""

    score: float
    column_index: int
    #: The accepted codes of `_Search.codes`.
    is_accepted: Mask


def find_rules(
    columns: Sequence[RuleColumn],
    labels: Ints,
    names: Sequence[str],
    weights: Floats | None = None,
    max_conditions: int = DEFAULT_MAX_CONDITIONS,
) -> RuleSet:
    """Fit each cluster's rule on two thirds of a prepared sample, and measure it on the rest.

    ``columns`` come from `iter_rule_columns`, and ``names`` has an entry for each cluster.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    is_held_out = choose_held_out_rows(labels)
    distinct = [np.unique(column.values[~is_held_out], return_inverse=True) for column in columns]
    held_out_weights, rules = weights * is_held_out, []
    for cluster, name in enumerate(names):
        is_member = labels == cluster
        search = _Search(columns, distinct, is_member[~is_held_out], weights[~is_held_out])
        conditions, is_match = [], np.ones(len(labels), dtype=bool)
        for condition, passes in search.find_conditions(max_conditions):
            conditions.append(condition)
            is_match &= passes
        hit_weight = held_out_weights @ (is_match & is_member)
        precision, recall = (
            float(hit_weight / total) if (total := held_out_weights @ rows) else None
            for rows in (is_match, is_member)
        )
        size = int(np.count_nonzero(is_member & is_held_out))
        rules.append(Rule(cluster, name, tuple(conditions), precision, recall, size))
    return RuleSet(rules)


class _Search:
    """A greedy search on the training rows, which revises its earlier conditions at each step."""

    def __init__(
        self,
        columns: Sequence[RuleColumn],
        distinct: Sequence[tuple[Floats, Ints]],
        is_member: Mask,
        weights: Floats,
    ) -> None:
        self.columns, self.weights, self.member_weights = columns, weights, weights * is_member
        #: For each column: its ascending distinct values, NaN last, and each row's index in those.
        self.values, self.codes = zip(*distinct, strict=True)
        self.member_total = self.member_weights.sum()
        self._cuts_by_rows: dict[bytes, dict[int, _Cut]] = {}

    def find_conditions(self, max_conditions: int) -> list[tuple[Condition, Mask]]:
        """Return the conditions, each with the rows of the whole sample that pass it."""
        if not 0 < self.member_total < self.weights.sum():
            return []
        singles = self._rank_cuts(range(len(self.columns)), [])[:_MAX_SEARCHED_COLUMNS]
        indices = [cut.column_index for cut in singles]
        starts = [cut for cut in singles[:_START_COUNT] if cut.score > 0]
        candidates = [[], *(self._grow_rule(cut, indices, max_conditions) for cut in starts)]
        cuts = max(candidates, key=lambda cuts: self._score_rule(cuts) - _MIN_GAIN * len(cuts))
        conditions = []
        for position, cut in enumerate(cuts):
            cuts[position], threshold = self._round_cut(cut, cuts[:position] + cuts[position + 1 :])
            accepted = self.values[cut.column_index][cuts[position].is_accepted]
            conditions.append(self.columns[cut.column_index].build_condition(accepted, threshold))
        return conditions

    def _grow_rule(self, first: _Cut, indices: Sequence[int], max_conditions: int) -> list[_Cut]:
        cuts = [first]
        while len(cuts) < max_conditions:
            grown = [*cuts, self._rank_cuts(indices, cuts)[0]]
            for position in range(len(grown)):
                fixed_cuts = grown[:position] + grown[position + 1 :]
                grown[position] = self._rank_cuts(indices, fixed_cuts)[0]
            if self._score_rule(grown) < self._score_rule(cuts) + _MIN_GAIN:
                break
            cuts = grown
        return cuts

    def _match_rows(self, cuts: Sequence[_Cut]) -> Ints:
        is_match = np.ones(len(self.weights), dtype=bool)
        for cut in cuts:
            is_match &= cut.is_accepted[self.codes[cut.column_index]]
        return np.flatnonzero(is_match)

    def _score_rule(self, cuts: Sequence[_Cut]) -> float:
        rows = self._match_rows(cuts)
        total = self.weights[rows].sum() + self.member_total
        return float(2 * self.member_weights[rows].sum() / total)

    def _rank_cuts(self, indices: Sequence[int], fixed_cuts: Sequence[_Cut]) -> list[_Cut]:
        """Return each of those columns' best cut given ``fixed_cuts``, best first."""
        rows = self._match_rows(fixed_cuts)
        # Several starts, and the revisions of one, often reach the same rows.
        cuts = self._cuts_by_rows.setdefault(rows.tobytes(), {})
        weights, member_weights = self.weights[rows], self.member_weights[rows]
        for index in set(indices) - cuts.keys():
            values, codes = self.values[index], self.codes[index][rows]
            hits = np.bincount(codes, member_weights, len(values))
            totals = np.bincount(codes, weights, len(values))
            valid = np.arange(len(values) - np.isnan(values[-1]))
            if self.columns[index].is_ordered:
                orders = [valid, valid[::-1]]
            else:  # The best set of levels is a prefix of the levels in order of precision.
                precisions = hits[valid] / np.where(totals[valid] > 0, totals[valid], 1)
                orders = [np.argsort(-precisions, kind="stable")]
            best = _Cut(0.0, index, np.zeros(len(values), dtype=bool))
            for order in orders:
                scores = 2 * hits[order].cumsum() / (totals[order].cumsum() + self.member_total)
                if scores.max(initial=0) > best.score:
                    is_accepted = np.zeros(len(values), dtype=bool)
                    is_accepted[order[: scores.argmax() + 1]] = True
                    best = _Cut(float(scores.max()), index, is_accepted)
            cuts[index] = best
        return sorted((cuts[index] for index in indices), key=lambda cut: -cut.score)

    def _round_cut(self, cut: _Cut, fixed_cuts: list[_Cut]) -> tuple[_Cut, float]:
        """Return the nearly equivalent cut whose threshold has the fewest digits, and that one."""
        column, values = self.columns[cut.column_index], self.values[cut.column_index]
        is_lower, valid_count = cut.is_accepted[0], np.count_nonzero(~np.isnan(values))
        boundary = np.count_nonzero(cut.is_accepted[:valid_count] == is_lower)
        below, above = values[[boundary - 1, min(boundary, valid_count - 1)]].tolist()
        if column.levels or column.option or column.is_discrete:
            return cut, below
        # The gap among the rows that pass the other conditions is wider, and so generalises better.
        passing = values[self.codes[cut.column_index][self._match_rows(fixed_cuts)]]
        low, high = passing[passing <= below], passing[passing >= above]
        middle = (low.max() if len(low) else below) / 2 + (high.min() if len(high) else above) / 2
        min_score = self._score_rule([*fixed_cuts, cut]) - _MAX_ROUNDING_LOSS
        # Rounding moves a threshold by at most a quarter of the interquartile range.
        max_shift = np.ptp(np.quantile(values[:valid_count], [0.25, 0.75])) / 4
        is_integer = not (values[:valid_count] % 1).any()
        for digit_count in range(1, 16):
            threshold = float(f"{middle:.{digit_count}g}")
            threshold = threshold // 1 if is_integer else threshold
            rounded = cut._replace(
                is_accepted=values <= threshold if is_lower else values > threshold
            )
            is_near = abs(threshold - middle) <= max_shift and rounded.is_accepted.any()
            if is_near and self._score_rule([*fixed_cuts, rounded]) >= min_score:
                return rounded, threshold
        return cut, below
