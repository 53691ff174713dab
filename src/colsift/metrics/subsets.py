"""Column subsets of a table, and the coordinates of the rows in a subset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from colsift.numerics.components import compute_principal_components
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.dataset import Dataset
from colsift.selection.search import select_leading
from colsift.utils.arrays import Floats, Ints

_RANDOM_SUBSET_COUNT = 10
#: Principal components kept, as in `structure` and in single-cell pipelines.
_COMPONENT_COUNT = 30
#: Above this many features, PCA starts from the rows' Gram matrix, to bound the memory.
_MAX_DENSE_FEATURES = 16_000


@dataclass(frozen=True, eq=False)
class Subset:
    dataset: Dataset
    #: Ascending indices of the variables whose columns are all in the subset.
    variables: Ints
    #: Columns × rows: z-scores of dummy columns whose category is only partly in the subset.
    dummies: Floats

    @classmethod
    def from_variables(cls, dataset: Dataset, variables: Ints) -> Self:
        return cls(dataset, np.sort(variables), np.empty((0, dataset.n_rows), np.float32))

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        return cls.from_variables(dataset, np.arange(dataset.n_variables))

    @classmethod
    def from_columns(cls, prepared: PreparedTable, column_indices: Sequence[int]) -> Self:
        """Build the subset of those table columns, omitting any that belong to no variable."""
        dataset, columns = prepared.dataset, np.array(column_indices, np.intp)
        columns = columns[dataset.column_variables[columns] >= 0]
        variable_indices = dataset.column_variables[columns]
        is_complete = (
            np.bincount(variable_indices, minlength=dataset.n_variables) == dataset.column_counts
        )
        is_whole = is_complete[variable_indices]
        variables = np.sort(dataset.find_variables(columns[is_whole].tolist()))
        dummies = prepared.get_candidate_indices(np.sort(columns[~is_whole]))
        if not len(dummies):
            return cls.from_variables(dataset, variables)
        sample = prepared.candidates.sample_in_order.subset_rows(dataset.numbers.rows)
        z_scores = sample.get_z_scores(dummies).T.astype(np.float32)
        return cls(dataset, variables, z_scores)

    @property
    def column_count(self) -> int:
        return int(self.dataset.column_counts[self.variables].sum()) + len(self.dummies)

    def compute_points(self, rows: Ints | slice) -> Floats:
        """Return coordinates for `rows` that preserve their Euclidean distances in the subset."""
        points = self.dataset.compute_points(self.variables, rows)
        return np.hstack([points, self.dummies[:, rows].T])

    def compute_components(self, rows: Ints | slice, rng: np.random.Generator) -> Floats:
        """Project `rows` onto the leading principal components of the subset."""
        dataset, features = self.dataset, self.dataset.get_feature_indices(self.variables)
        if len(features) > _MAX_DENSE_FEATURES:
            values = self.compute_points(rows).T.astype(np.float32)
        else:
            blocks = (dataset.get_z_scores(block) for block in dataset.split_blocks(features))
            values = np.vstack([*(block[:, rows] for block in blocks), self.dummies[:, rows]])
        values -= values.mean(axis=1, keepdims=True)
        return np.ascontiguousarray(compute_principal_components(values, _COMPONENT_COUNT, rng))


def draw_random_subsets(prepared: PreparedTable, column_count: int) -> list[Subset]:
    """Draw whole variables, required ones first, until each subset has `column_count` columns."""
    dataset = prepared.dataset
    rng = np.random.default_rng(prepared.seed)
    required = dataset.find_variables(prepared.roles.keep)
    subsets = []
    for _ in range(_RANDOM_SUBSET_COUNT):
        order = select_leading(
            rng.permutation(dataset.content_order), dataset.n_variables, required
        )
        variable_count = np.cumsum(dataset.column_counts[order]).searchsorted(column_count) + 1
        subsets.append(Subset.from_variables(dataset, order[:variable_count]))
    return subsets
