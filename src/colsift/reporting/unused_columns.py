"""Profile every offered level on the columns that the clusters were not fitted on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from colsift.inspection.group_sums import Groups
from colsift.inspection.profiles import Trait
from colsift.inspection.table_profile import MeasureRow, measure_table
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.reasons import Reason
from colsift.reporting.descriptions import MAX_DISPLAYED_CLUSTERS, Profile, format_profile
from colsift.reporting.levels import Level
from colsift.reporting.projection import MIN_GROUP_ROWS
from colsift.results.clustering import Clustering
from colsift.tree.labelling import RowSource
from colsift.utils.arrays import Floats, Ints

#: The most numbers or levels in the table, and the most levels of one column.
_MAX_ROWS, _MAX_ROWS_PER_COLUMN = 12, 3
#: The most numbers or levels of the columns in ``profile``, which precede those rows.
_MAX_REQUESTED_ROWS = 40
#: An excluded column may be confidential, and is described only if it has one of these reasons.
_DESCRIBED_REASONS = (Reason.CONSTANT, Reason.MOSTLY_MISSING, Reason.NOT_NUMERIC)


@dataclass(frozen=True, eq=False)
class UnusedColumns:
    """Sums by segment, from which any level follows. Matrices are segments × measures."""

    measures: list[MeasureRow]
    #: The weight and the count of the non-missing cells. With row weights, the count is estimated.
    weights: Floats
    counts: Floats
    value_sums: Floats
    effect_sums: Floats
    #: The positions of the columns in ``profile``.
    requested_positions: tuple[int, ...]

    @classmethod
    def from_table(
        cls, finest: Clustering, source: RowSource, prepared: PreparedTable, row_segments: Ints
    ) -> Self:
        table, count = source.table, finest.n_clusters
        row_weights = np.ones(table.n_rows) if source.weights is None else source.weights
        groups = Groups(row_segments % (count + 1), row_weights, count + 1)
        used_names, roles = set(get_used_names(finest)), prepared.roles
        withheld_positions = {
            position
            for position, reason in prepared.excluded.items()
            if reason not in _DESCRIBED_REASONS
        }.difference(roles.profile)
        totals = np.bincount(groups.indices, row_weights, groups.group_count)
        rows_per_weight = np.bincount(groups.indices, minlength=groups.group_count) / totals.clip(
            1e-300
        )
        measures = [
            row
            for row in measure_table(finest, table, groups, withheld_positions)
            if table.schema.names[row.position] not in used_names
            and not row.is_complement
            and _count_rows(row, rows_per_weight) >= MIN_GROUP_ROWS
        ]
        measures = list(_drop_complements(measures))
        arrays = [
            (row.weights[:count], row.values[:count], row.effects[:count]) for row in measures
        ]
        weights, values, effects = np.reshape(arrays, (-1, 3, count)).transpose(1, 2, 0)
        counts = weights * rows_per_weight[:count, None]
        value_sums = np.nan_to_num(values) * weights
        return cls(measures, weights, counts, value_sums, effects * weights, roles.profile)

    @property
    def column_count(self) -> int:
        return len({row.position for row in self.measures})

    def build_profile(self, level: Level) -> Profile:
        """Return the measures on which a cluster differs most significantly from the table."""
        labels = np.arange(min(level.clustering.n_clusters, MAX_DISPLAYED_CLUSTERS))
        membership = 1.0 * (labels[:, None] == level.segment_labels)
        counts = (membership @ self.counts).round()
        weights = np.where(counts >= MIN_GROUP_ROWS, membership @ self.weights, np.nan)
        values = membership @ self.value_sums / weights
        effects = np.nan_to_num(membership @ self.effect_sums / weights)
        grid = []
        for index in self._choose_measures((effects**2 * counts).sum(axis=0)):
            row = self.measures[index]
            means = [None if np.isnan(mean) else mean for mean in values[:, index].tolist()]
            grid.append(
                [
                    Trait(label, row.column, row.level, mean, row.values[-1], effects[label, index])
                    for label, mean in enumerate(means)
                ]
            )
        sizes = np.array([level.clustering.clusters[label].size for label in labels])
        return format_profile(grid, sizes < MIN_GROUP_ROWS)

    def _choose_measures(self, chi_squares: Floats) -> list[int]:
        """Return the requested and then the strongest measures, with a column's together."""
        requested, strongest, column_counts = list[int](), list[int](), Counter[int]()
        for index in np.argsort(-chi_squares, kind="stable").tolist():
            column_counts[position := self.measures[index].position] += 1
            if column_counts[position] <= _MAX_ROWS_PER_COLUMN:
                (requested if position in self.requested_positions else strongest).append(index)
        chosen = requested[:_MAX_REQUESTED_ROWS] + strongest[:_MAX_ROWS]
        positions = [*self.requested_positions, *column_counts]
        return sorted(chosen, key=lambda i: (positions.index(self.measures[i].position), i))


def get_used_names(clustering: Clustering) -> list[str]:
    """Return the columns that the model reads, those of a divided cluster included."""
    variables = (v for stage in clustering.tree.router.stages for v in stage.encoding.variables)
    return list(dict.fromkeys(name for variable in variables for name in variable.columns))


def _drop_complements(measures: list[MeasureRow]) -> Iterator[MeasureRow]:
    """Of a column with only two levels, yield the rarer one: the other's share follows from it."""
    for _, group in groupby(measures, key=lambda row: row.column):
        rows = list(group)
        if len(rows) == 2 and all(row.level is not None for row in rows):
            rows = [min(rows, key=lambda row: row.values[-1])]
        yield from rows


def _count_rows(row: MeasureRow, rows_per_weight: Floats) -> int:
    """Count the rows that have the level, or for a number the non-missing cells."""
    shares = 1 if row.level is None else np.nan_to_num(row.values[:-1])
    return round(float((shares * row.weights) @ rows_per_weight))
