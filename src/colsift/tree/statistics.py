"""Additive statistics of each leaf, from which any union of leaves is profiled without data."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from colsift.preprocessing.dataset import Dataset
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding
from colsift.utils.arrays import Floats, Ints, build_membership, has_missing

#: The minimum number of cells behind a stored mean. Fewer could disclose a row's value.
MIN_CELL_COUNT = 3
#: Significant bits of the stored sums of values: 12 decimal digits, or 7 in a matrix of more than
#: `_MAX_PRECISE_CELLS`. Sums of scores only rank traits, and get 4. Zero bits compress in a file.
_PRECISE_BITS, _COMPACT_BITS, _SCORE_BITS = 40, 24, 13
_MAX_PRECISE_CELLS = 20_000


class Measure(NamedTuple):
    """One numeric column, or one level of a category."""

    column: str
    #: None for a number.
    level: str | None
    #: The value of the level, where a number with two values is profiled as two levels.
    value: float | None = None


@dataclass(frozen=True, eq=False)
class GroupStatistics:
    """Sums over the rows of each group: a leaf or a cluster. Matrices are groups × measures.

    Weights are relative: only their ratios have a meaning. A score is a value as it is encoded.
    """

    measures: tuple[Measure, ...]
    row_counts: Ints
    weights: Floats
    #: The count and the weight of the rows whose cell is missing.
    missing_counts: Ints
    missing_weights: Floats
    #: The weighted sum of the values in the table's units; for a level, of its 0/1 indicator.
    value_sums: Floats
    score_sums: Floats
    #: The weight of the rows with a positive score, or with the level.
    high_weights: Floats
    #: For each measure, the weighted sum of squared scores over all groups.
    score_squares: Floats

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, GroupStatistics)
            and self.measures == other.measures
            and all(map(np.array_equal, self.get_arrays(), other.get_arrays(), strict=True))
        )

    def get_arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)[1:]]

    def merge(self, other: Self) -> Self:
        """Add the statistics of other rows."""
        sums = map(np.add, self.get_arrays(), other.get_arrays(), strict=True)
        return type(self)(self.measures, *sums)

    def aggregate(self, labels: Ints | tuple[int, ...], label_count: int) -> Self:
        """Return the statistics of the unions of groups. ``labels`` has an entry for each group."""
        *by_group, score_squares = self.get_arrays()
        totals = [np.zeros((label_count, *array.shape[1:]), array.dtype) for array in by_group]
        for total, array in zip(totals, by_group, strict=True):
            np.add.at(total, np.asarray(labels), array)
        return type(self)(self.measures, *totals, score_squares)  # type: ignore[arg-type, call-arg]

    def append_measures(self, other: Self) -> Self:
        """Add the columns that only ``other`` has. Both must describe the same rows and groups."""
        columns = {measure.column for measure in self.measures}
        added = [i for i, measure in enumerate(other.measures) if measure.column not in columns]
        pairs = zip(self.get_arrays()[2:], other.get_arrays()[2:], strict=True)
        arrays = (np.concatenate([old, new[..., added]], axis=-1) for old, new in pairs)
        measures = (*self.measures, *(other.measures[index] for index in added))
        return type(self)(measures, self.row_counts, self.weights, *arrays)  # type: ignore[arg-type]

    @property
    def cell_counts(self) -> Ints:
        return self.row_counts[:, None] - self.missing_counts

    @property
    def cell_weights(self) -> Floats:
        return np.where(self.cell_counts > 0, self.weights[:, None] - self.missing_weights, 0)

    def prepare_for_storage(self, clusters: Ints | tuple[int, ...]) -> Self:
        """Round the sums, and hide each that has fewer than `MIN_CELL_COUNT` cells.

        Such leaves share one mean with other leaves of their entry in ``clusters``, whose mean
        therefore stays exact. If the whole cluster has too few cells, they count as missing.
        """
        counts, weights = self.cell_counts, self.cell_weights
        sums = np.stack([self.value_sums, self.score_sums, self.high_weights])
        missing_counts, missing_weights = self.missing_counts.copy(), self.missing_weights.copy()
        is_sparse, labels = (counts > 0) & (counts < MIN_CELL_COUNT), np.asarray(clusters)
        for cluster in np.unique(labels[is_sparse.any(axis=1)]):
            leaves = np.flatnonzero(labels == cluster)
            is_pooled, leaf_counts = is_sparse[leaves], counts[leaves]
            smallest = np.where(leaf_counts < MIN_CELL_COUNT, np.inf, leaf_counts).argmin(axis=0)
            pool_counts = (leaf_counts * is_pooled).sum(axis=0)
            is_short = (pool_counts > 0) & (pool_counts < MIN_CELL_COUNT)
            is_pooled[smallest[is_short], is_short] = True
            pooled_weights = weights[leaves] * is_pooled
            shares = pooled_weights / np.maximum(pooled_weights.sum(axis=0), np.finfo(float).tiny)
            is_hidden = leaf_counts.sum(axis=0) < MIN_CELL_COUNT
            totals = (sums[:, leaves] * is_pooled).sum(axis=1, keepdims=True) * ~is_hidden
            sums[:, leaves] = np.where(is_pooled, totals * shares, sums[:, leaves])
            missing_counts[leaves] += leaf_counts * is_hidden
            missing_weights[leaves] += weights[leaves] * is_hidden
        bit_count = _PRECISE_BITS if counts.size <= _MAX_PRECISE_CELLS else _COMPACT_BITS
        return replace(
            self,
            missing_counts=missing_counts,
            missing_weights=missing_weights,
            value_sums=round_mantissas(sums[0], bit_count),
            score_sums=round_mantissas(sums[1], _SCORE_BITS),
            high_weights=round_mantissas(sums[2], _COMPACT_BITS),
            score_squares=round_mantissas(self.score_squares, _SCORE_BITS),
        )


def round_mantissas(values: Floats, bit_count: int) -> Floats:
    """Round to ``bit_count`` significant bits."""
    mantissas, exponents = np.frexp(values)
    rounded: Floats = np.ldexp(np.round(np.ldexp(mantissas, bit_count)), exponents - bit_count)
    return rounded


@dataclass(frozen=True, eq=False)
class Summariser:
    """Computes the `GroupStatistics` of encoded blocks. It can be pickled for a worker."""

    encoding: Encoding
    #: The measures: the numbers, then the levels of each category.
    measures: tuple[Measure, ...]
    #: For each measure, its feature in the encoding.
    features: Ints

    @classmethod
    def from_dataset(cls, dataset: Dataset, variables: Ints) -> Self:
        """Summarise those ascending variables."""
        numbers = dataset.split_variables(variables)[0].tolist()
        flags = [measure for number in numbers for measure in _find_two_levels(dataset, number)]
        return cls.from_measures(dataset.build_encoding(variables), flags)

    @classmethod
    def from_measures(cls, encoding: Encoding, known: Iterable[Measure]) -> Self:
        """Summarise ``encoding``. A number is profiled as two levels if ``known`` has them."""
        flags = defaultdict[str, list[Measure]](list)
        for measure in known:
            if measure.value is not None:
                flags[measure.column].append(measure)
        by_feature = [
            flags[number.name] or [Measure(number.name, None)] for number in encoding.numbers
        ]
        for category in encoding.categories:
            by_feature += ([Measure(category.title, level)] for level in category.level_names)
        features = np.repeat(np.arange(len(by_feature)), list(map(len, by_feature)))
        return cls(encoding, tuple(chain.from_iterable(by_feature)), features)

    @cached_property
    def _level_indices(self) -> list[int]:
        return [index for index, measure in enumerate(self.measures) if measure.level is not None]

    @cached_property
    def _follow_ups(self) -> dict[int, float | None]:
        """The value that stands for "not asked" in each follow-up question, by feature."""
        return {
            index: number.recoding.fill_value
            for index, number in enumerate(self.encoding.numbers)
            if number.recoding and number.recoding.is_follow_up
        }

    def summarise(
        self, block: EncodedBlock, groups: Ints, group_count: int, weights: Floats
    ) -> GroupStatistics:
        """Sum the rows of ``block`` by group. A row in the group -1 is left out."""
        is_included = groups >= 0
        groups, weights = np.maximum(groups, 0), weights * is_included
        membership = build_membership(groups, weights, group_count)
        values, scores = self._build_cells(block)
        missing_counts = missing_weights = np.zeros((group_count, scores.shape[1]))
        if has_missing(score_sums := membership @ scores):
            is_missing = np.isnan(scores)
            values, scores = np.where(is_missing, 0, values), np.where(is_missing, 0, scores)
            indicators = is_missing.astype(np.float64)
            missing_counts = build_membership(groups, 1.0 * is_included, group_count) @ indicators
            missing_weights, score_sums = membership @ indicators, membership @ scores
        is_high = (scores > 0).astype(np.float64)
        is_high[:, self._level_indices] = values[:, self._level_indices] != 0
        return GroupStatistics(
            self.measures,
            np.bincount(groups[is_included], minlength=group_count),
            np.bincount(groups, weights, minlength=group_count),
            missing_counts.astype(np.intp),
            missing_weights,
            membership @ values,
            score_sums,
            membership @ is_high,
            weights @ np.square(scores, out=is_high),  # reuses a buffer that is in the cache
        )

    def _build_cells(self, block: EncodedBlock) -> tuple[Floats, Floats]:
        """Return the values and the scores as rows × measures. Both may be views of ``block``."""
        values = np.expm1(block.numbers) if self.encoding.count_normaliser else block.numbers
        if block.codes:
            pairs = zip(self.encoding.categories, block.codes, strict=True)
            levels = (codes == np.arange(category.n_features)[:, None] for category, codes in pairs)
            values = np.vstack([values, *levels])
        values, scores = values.T, block.features.T
        if self._follow_ups:  # "not asked" is no measurement
            scores = scores.copy()
            for index, fill_value in self._follow_ups.items():
                scores[values[:, index] == fill_value, index] = np.nan
        values, scores = np.ascontiguousarray(values), np.ascontiguousarray(scores)
        if len(self.features) > scores.shape[1]:
            values, scores = values.take(self.features, axis=1), scores.take(self.features, axis=1)
            flags = [
                index for index in self._level_indices if self.measures[index].value is not None
            ]
            values[:, flags] = values[:, flags] == [self.measures[index].value for index in flags]
            scores[:, flags[::2]] *= -1  # the lower level of each pair
        return values, scores


def _find_two_levels(dataset: Dataset, number: int) -> list[Measure]:
    """Return the ascending levels of a number with exactly two values, neither of them rare."""
    if dataset.n_distinct[number] != 2:
        return []
    name, cells = dataset.names[number], dataset.get_inlier_values(np.array([number]))
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if len(counts) != 2 or counts.min() < MIN_CELL_COUNT:
        return []
    levels = [f"{value:.0f}" if value % 1 == 0 else f"{value:g}" for value in values]
    levels = ["false", "true"] if name in dataset.boolean_names else levels
    return [Measure(name, *pair) for pair in zip(levels, values.tolist(), strict=True)]


def normalise_weights(weights: Floats | None, row_count: int) -> Floats:
    """Scale weights by a power of two to a total below 1, so that no weighted sum overflows."""
    if weights is None:
        return np.broadcast_to(0.5 ** row_count.bit_length(), row_count)
    scaled: Floats = np.ldexp(weights, -np.frexp(weights.sum())[1], dtype=np.float64)
    return scaled
