"""The rules of the clusters at every offered level, searched once for each distinct cluster."""

from collections.abc import Sequence

import numpy as np

from colsift.inspection.holdout import sample_by_label
from colsift.inspection.profiles import get_leading_traits
from colsift.inspection.rule_columns import RuleColumn
from colsift.inspection.rule_search import find_rules
from colsift.inspection.rules import Rule
from colsift.reporting.descriptions import MAX_DISPLAYED_CLUSTERS
from colsift.reporting.levels import Level
from colsift.reporting.projection import MIN_GROUP_ROWS
from colsift.tree.labelling import RowSource
from colsift.utils.arrays import Ints

#: Rules are searched and measured on a stratified sample of at most this many rows.
MAX_RULE_ROWS = 3000
#: A smaller cluster gets no rule: its held-out third would be under `MIN_GROUP_ROWS` rows.
MIN_RULE_ROWS = 3 * MIN_GROUP_ROWS
#: A level's search uses this many of the most distinctive columns of each of its new clusters.
_COLUMNS_PER_CLUSTER = 8


def find_level_rules(
    levels: Sequence[Level], start: int, source: RowSource, row_segments: Ints
) -> list[list[Rule | None]]:
    """Return a rule or None for each displayed label of each level, beginning at ``start``."""
    rows, weights = sample_by_label(row_segments, MAX_RULE_ROWS)
    if source.weights is not None:
        weights = weights * source.weights[rows]
    columns = levels[-1].clustering._sample_rule_columns(source.table, source.batch, rows)
    columns = list(map(_mask_rare_levels, columns))
    rules: dict[tuple[int, ...], Rule | None] = {}
    for level in (levels[start], *levels):
        clustering, labels = level.clustering, level.segment_labels[row_segments[rows]]
        sizes = np.bincount(labels)[:MAX_DISPLAYED_CLUSTERS]
        large_labels = np.flatnonzero(sizes >= MIN_RULE_ROWS).tolist()
        new_labels = [label for label in large_labels if level.get_segments(label) not in rules]
        traits = get_leading_traits(clustering.traits, clustering.n_clusters)
        names = {t.column for label in new_labels for t in traits[label][:_COLUMNS_PER_CLUSTER]}
        # The options of a multi-select column have other names as traits than in rules.
        searched = [column for column in columns if column.name in names or column.option]
        if not (new_labels and searched):
            continue
        # The remaining clusters form one last group, for which no rule is searched.
        groups = np.full(clustering.n_clusters, len(new_labels))
        groups[new_labels] = range(len(new_labels))
        found = find_rules(searched, groups[labels], [""] * len(new_labels), weights)
        rules.update(zip(map(level.get_segments, new_labels), found, strict=True))
    return [
        [rules.get(level.get_segments(label)) for label in range(level.clustering.n_clusters)]
        for level in levels
    ]


def _mask_rare_levels(column: RuleColumn) -> RuleColumn:
    """Treat a level of under `MIN_GROUP_ROWS` rows as missing, so that no rule names it."""
    if column.levels is None and column.option is None:
        return column
    codes, counts = np.unique_counts(column.values[~np.isnan(column.values)])
    is_rare = np.isin(column.values, codes[counts < MIN_GROUP_ROWS])
    return column._replace(values=np.where(is_rare, np.nan, column.values))
