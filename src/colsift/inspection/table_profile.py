"""Profile the clusters on every column of a table, over all of its rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from colsift.inspection.group_sums import (
    Groups,
    NumberSums,
    SumsList,
    divide_with_totals,
    standardise_differences,
)
from colsift.inspection.profiled_columns import ProfiledColumns, find_profiled_columns
from colsift.io.table import Table
from colsift.preprocessing.encoding import Category, CountNormaliser, Number
from colsift.preprocessing.levels import encode_series
from colsift.preprocessing.recoding import Recoding
from colsift.utils.arrays import Floats, Ints, Matrix, to_dense

if TYPE_CHECKING:
    import polars as pl

    from colsift.results.clustering import Clustering

#: In a table with fewer rows, a column may hold two values by chance, and only 0 and 1 are a flag.
_MIN_FLAG_ROWS = 20
#: The relative tolerance of the test for a column with only two values.
_FLAG_TOLERANCE = 1e-9


class MeasureRow(NamedTuple):
    """A number or a level. Arrays have an entry for each group, and a last one for all rows."""

    #: The column's position in the table.
    position: int
    column: str
    #: None for a number.
    level: str | None
    #: The means, or the shares of the level, among the non-missing cells. NaN if there is none.
    values: Floats
    #: The differences from the last of `values`, in standard deviations of the whole table.
    effects: Floats
    #: The weight of the non-missing cells of each group. It has no entry for all rows.
    weights: Floats
    #: Whether the column has negative values, so that a ratio of its means has no meaning.
    has_negatives: bool = False
    #: For a count column, the shares of the rows in which it is above 0.
    expressed: Floats | None = None
    #: Whether this is the "false" level of a flag, whose share follows from the other level's.
    is_complement: bool = False


@dataclass(frozen=True, eq=False)
class TableProfile:
    """The groups are the clusters, and then the rows with the label -1."""

    names: Sequence[str]
    #: The row count and the share of the total weight of each cluster.
    sizes: Ints
    shares: Floats
    row_count: int
    is_weighted: bool
    #: In the order of the table's columns.
    measures: list[MeasureRow]

    def to_frame(self) -> pl.DataFrame:
        """Return the frame of `Clustering.profile`, ordered by cluster and then by effect."""
        import polars as pl

        cluster_count = len(self.names)
        clusters = np.tile(np.arange(cluster_count), len(self.measures))
        indices = np.repeat(np.arange(len(self.measures)), cluster_count)

        def build_series(arrays: list[Floats], groups: Ints | int) -> pl.Series:
            return pl.Series(np.array(arrays)[indices, groups], nan_to_null=True)

        def build_text(cells: Sequence[str | None], rows: Ints) -> pl.Series:
            return pl.Series(cells, dtype=pl.String).gather(rows)

        values = [measure.values for measure in self.measures]
        columns = {
            "cluster": clusters,
            "name": build_text(self.names, clusters),
            "size": self.sizes[clusters],
            "column": build_text([measure.column for measure in self.measures], indices),
            "level": build_text([measure.level for measure in self.measures], indices),
            "value": build_series(values, clusters),
            "overall": build_series(values, -1),
            "effect": build_series([measure.effects for measure in self.measures], clusters),
        }
        if any(measure.expressed is not None for measure in self.measures):
            absent = np.full_like(values[0], np.nan)
            shares = [absent if row.expressed is None else row.expressed for row in self.measures]
            columns["expressed"] = build_series(shares, clusters)
            columns["overall_expressed"] = build_series(shares, -1)
        # As in a saved profile, levels rank by signed effect, and a column by its strongest level.
        effect = pl.col("effect")
        strength = pl.when(pl.col("level").is_null()).then(effect.abs()).otherwise(effect)
        keys = pl.col("cluster"), -strength.max().over("cluster", "column"), "column", -strength
        return pl.DataFrame(columns).sort(keys, maintain_order=True).with_columns(effect.round(3))


def measure_table(
    clustering: Clustering, table: Table, groups: Groups, omitted_positions: Collection[int]
) -> list[MeasureRow]:
    """Return the measures of every column but the omitted ones, in the order of the table."""
    selection, normaliser = clustering.selection, clustering.encoding.count_normaliser
    counted = sorted(selection.find_count_positions(table.schema)) if normaliser else []
    skipped = np.array([*counted, *omitted_positions], np.intp)
    stages = () if normaliser else clustering.tree.router.stages
    fitted = [variable for stage in stages for variable in stage.encoding.variables]
    columns = find_profiled_columns(table, selection.parameters, fitted, skipped)
    measures = list(measure_columns(table, columns, groups))
    if normaliser:
        measures += measure_counts(table, np.array(counted), normaliser, groups)
    # An omitted count column is read nevertheless, because it adds to each row's total.
    measures = [measure for measure in measures if measure.position not in omitted_positions]
    return sorted(measures, key=lambda measure: measure.position)


def measure_columns(table: Table, columns: ProfiledColumns, groups: Groups) -> Iterator[MeasureRow]:
    """Yield the measures of the numeric columns, and then of the text, in one pass over each."""
    if columns.numbers:
        positions = sorted(columns.numbers)
        numbers = [columns.numbers[position] for position in positions]
        centres = np.array([number.mean for number in numbers])
        recoded = {
            index: number
            for index, number in enumerate(numbers)
            if number.recoding or number.missing_codes
        }
        summarise = partial(_sum_numbers, groups, centres, recoded)
        sums = table.fold(summarise, np.array(positions), min_rows=256)
        names = [number.name for number in numbers]
        yield from _iter_number_measures(table, positions, names, sums)
    if positions := sorted({*columns.categories, *columns.recodings}):
        readers: list[tuple[int, Category | Recoding]] = [*columns.categories.items()]
        readers += [(key, item) for key, items in columns.recodings.items() for item in items]
        indexed = [(positions.index(position), reader) for position, reader in readers]
        totals = table.fold_levels(partial(_sum_codes, groups, indexed), np.array(positions))
        for (position, reader), weights in zip(readers, totals.weights, strict=True):
            yield from _iter_text_measures(table, position, reader, weights)


def measure_counts(
    table: Table, positions: Ints, normaliser: CountNormaliser, groups: Groups
) -> Iterator[MeasureRow]:
    """Yield each count column's mean after scaling the rows, with effects on the log scale."""
    summarise = partial(_sum_counts, groups, normaliser)
    logarithms, counts, indicators = table.fold(summarise, positions, min_rows=256).parts
    arrays = counts.compute_means().T, logarithms.compute_effects().T, indicators.compute_means().T
    weights = counts.weights.T
    for position, means, effects, shares, cell_weights in zip(
        positions.tolist(), *arrays, weights, strict=True
    ):
        name = table.schema.names[position]
        yield MeasureRow(position, name, None, means, effects, cell_weights, expressed=shares)


def _sum_numbers(
    groups: Groups, centres: Floats, recoded: dict[int, Number], block: Matrix, start: int
) -> NumberSums:
    """``recoded`` has the block's columns with missing codes, or with a value for empty cells."""
    if recoded:
        block = to_dense(block).copy()
    for index, number in recoded.items():
        values = block[:, index]
        if recoding := number.recoding:
            values[:] = recoding.fill_numbers(values)
            if recoding.is_follow_up:
                values[values == recoding.fill_value] = np.nan
        values[np.isin(values, number.missing_codes)] = np.nan
    return NumberSums.from_block(groups, centres, block, start)


def _sum_counts(groups: Groups, normaliser: CountNormaliser, block: Matrix, start: int) -> SumsList:
    logarithms, centres = normaliser.normalise_new_rows(block), np.zeros(block.shape[1])
    matrices = logarithms, logarithms.expm1(), logarithms.sign()
    return SumsList([NumberSums.from_block(groups, centres, cells, start) for cells in matrices])


@dataclass(frozen=True, eq=False)
class _CodeWeights:
    #: For each reader, groups × codes. The last code is -1, a missing cell.
    weights: list[Floats]

    def merge(self, other: _CodeWeights) -> _CodeWeights:
        return _CodeWeights(list(map(np.add, self.weights, other.weights, strict=True)))


def _sum_codes(
    groups: Groups, readers: list[tuple[int, Category | Recoding]], frame: pl.DataFrame, start: int
) -> _CodeWeights:
    """``readers`` gives the index in ``frame`` of the column that each one encodes."""
    rows, totals = slice(start, start + frame.height), list[Floats]()
    for index, reader in readers:
        encode = reader.encode_cells if isinstance(reader, Category) else reader.encode_text
        code_count = len(reader.levels) + 2  # Also any other text, and a missing cell.
        codes = encode_series(frame.to_series(index), encode) % code_count
        cells = groups.indices[rows] * code_count + codes
        weights = np.bincount(cells, groups.weights[rows], groups.group_count * code_count)
        totals.append(weights.reshape(groups.group_count, code_count))
    return _CodeWeights(totals)


def _iter_number_measures(
    table: Table, positions: list[int], names: list[str], sums: NumberSums
) -> Iterator[MeasureRow]:
    """Yield each column's mean, or for a column of two values the share of each."""
    variances = sums.compute_variances()
    arrays = sums.compute_means().T, sums.compute_effects().T, variances, sums.minima, sums.maxima
    for position, name, weights, means, effects, *statistics in zip(
        positions, names, sums.weights.T, *arrays, strict=True
    ):
        variance, low, high = map(float, statistics)
        mean, is_zero_one = float(means[-1]), (low, high) == (0, 1)
        if np.isnan(mean):
            continue
        # Only a column of two values has the largest variance that its range and mean allow.
        is_binary = abs((mean - low) * (high - mean) - variance) < _FLAG_TOLERANCE * variance
        if not (is_binary and (is_zero_one or table.n_rows >= _MIN_FLAG_ROWS)):
            yield MeasureRow(position, name, None, means, effects, weights, has_negatives=low < 0)
            continue
        shares = ((means - low) / (high - low)).clip(0, 1)
        levels = (
            ("false", "true") if table.schema.boolean[position] else (f"{low:.15g}", f"{high:.15g}")
        )
        yield MeasureRow(
            position, name, levels[0], 1 - shares, -effects, weights, is_complement=is_zero_one
        )
        yield MeasureRow(position, name, levels[1], shares, effects, weights)


def _iter_text_measures(
    table: Table, position: int, reader: Category | Recoding, weights: Floats
) -> Iterator[MeasureRow]:
    """Yield the share of each level. Ordered answers also give their mean position, from 1."""
    name, complement = table.schema.names[position], None
    if isinstance(reader, Category):
        levels, weights = [*reader.level_names[: len(reader.levels)], "(other)"], weights[:, :-1]
        if not weights[:, -1].any():
            levels, weights = levels[:-1], weights[:, :-1]
    elif reader.is_flag:
        values = reader.decode_text(np.array([0, 1, -1]))
        name, levels, complement = reader.name if reader.delimiter else name, ["0", "1"], "0"
        weights = weights @ (values[:, None] == [0, 1])
    else:
        levels, weights = list(reader.levels), weights[:, :-2]
    if not weights.any():
        return
    totals = weights.sum(axis=1)
    shares = divide_with_totals(weights, totals[:, None])
    if isinstance(reader, Recoding) and not reader.is_flag:
        ranks = np.arange(1, len(levels) + 1)
        means = shares @ ranks
        variance = shares[-1] @ (ranks - means[-1]) ** 2
        yield MeasureRow(
            position,
            name,
            None,
            means,
            standardise_differences(means - means[-1], variance),
            totals,
        )
    effects = standardise_differences(shares - shares[-1], shares[-1] * (1 - shares[-1]))
    for level, *arrays in zip(levels, shares.T, effects.T, strict=True):
        yield MeasureRow(
            position, name, level, arrays[0], arrays[1], totals, is_complement=level == complement
        )
