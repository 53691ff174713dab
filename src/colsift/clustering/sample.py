"""The rows that a clustering is fitted on, in the forms that candidates and descriptors share."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from colsift.clustering.hierarchy import Hierarchy, build_cell_hierarchy
from colsift.clustering.naive_bayes import NaiveBayes
from colsift.clustering.views import View
from colsift.numerics.components import compute_principal_components
from colsift.numerics.imputation import impute_from_neighbours
from colsift.preprocessing.dataset import Dataset
from colsift.structure.jitter import jitter_ties
from colsift.utils.arrays import Floats, Ints

#: Principal components that are kept, and for counts, in which each rare type of row needs one.
_COMPONENT_COUNT = 30
_HIGH_DIMENSIONAL_COMPONENT_COUNT = 50
#: Up to this many features, the models that treat each feature by itself get the features. Beyond
#: it, they get the principal components, and ties are too rare to need breaking.
_MAX_SEPARATE_FEATURES = 256
#: Ties are not broken if every variable has at least this many distinct values per row.
_MIN_DISTINCT_SHARE = 0.99


class Levels(NamedTuple):
    """The levels of categories and flags. A level's indicator is ``slope · feature + offset``."""

    features: Ints
    slopes: Floats
    offsets: Floats
    variables: Ints


@dataclass(frozen=True, eq=False)
class Sample:
    """Every matrix has the shape (n_rows, n_columns)."""

    #: Each row's index in the `Dataset`.
    rows: Ints
    #: The encoded variables as a `Scorer` gets them, with NaN in the missing cells.
    features: Floats
    #: The same, with the missing cells copied from similar rows.
    imputed: Floats
    #: The leading principal components of `imputed`.
    points: Floats
    #: The components after ties were broken at random, so that rounding and levels leave no gaps.
    jittered_points: Floats
    #: The features that are numbers with more than two values. None in a wide table.
    number_features: Ints | None
    levels: Levels
    #: The variable of each feature, numbered from 0.
    feature_variables: Ints
    #: False if the gap test found no gap in the table, so that any partition is a set of slices.
    has_structure: bool

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        variables: Ints,
        rows: Ints,
        weights: Floats | None = None,
        has_structure: bool = True,
    ) -> Self:
        """Encode those rows of those ascending variables, with ``weights`` for each in `points`.

        Rows and variables are processed in an order that their values set, so that neither
        rounding nor a random draw depends on their order in the table.
        """
        features = dataset.encode(variables)[:, rows].T
        widths = [variable.n_features for variable in dataset.build_encoding(variables).variables]
        feature_variables = np.repeat(np.arange(len(variables)), widths)
        magnitudes = np.abs(np.nan_to_num(features), dtype=np.float64)
        row_order = np.argsort(magnitudes.sum(axis=1).round(6), kind="stable")
        feature_keys = np.random.default_rng(0).random(len(rows)) @ magnitudes[row_order]
        variable_keys = np.bincount(feature_variables, feature_keys)
        variable_order = np.argsort(variable_keys, kind="stable")
        feature_order = np.argsort(variable_keys[feature_variables], kind="stable")
        rows, features = rows[row_order], features[row_order]
        weights = np.ones(len(variables)) if weights is None else weights

        imputed = np.empty_like(features)
        imputed[:, feature_order], points = _impute_and_project(
            features.T[feature_order],
            weights[feature_variables[feature_order]],
            _HIGH_DIMENSIONAL_COMPONENT_COUNT if dataset.is_high_dimensional else _COMPONENT_COUNT,
        )
        is_wide = dataset.is_high_dimensional or len(feature_order) > _MAX_SEPARATE_FEATURES
        jittered_points = points
        if (
            not is_wide
            and (dataset.n_distinct[variables] < _MIN_DISTINCT_SHARE * dataset.n_rows).any()
        ):
            subset = dataset.subset_columns(variables).subset_rows(rows)
            _, jittered_points = _impute_and_project(
                jitter_ties(subset, variable_order, len(rows), np.random.default_rng(0)),
                weights[variable_order].repeat(subset.widths[variable_order]),
            )
        levels = _find_levels(features, feature_variables, feature_order[: 0 if is_wide else None])
        return cls(
            rows=rows,
            features=features,
            imputed=imputed,
            points=points,
            jittered_points=jittered_points,
            number_features=None
            if is_wide
            else feature_order[~np.isin(feature_order, levels.features)],
            levels=levels,
            feature_variables=feature_variables,
            has_structure=has_structure,
        )

    def encode_again(self, dataset: Dataset, variables: Ints) -> Self:
        """Return the same rows, in the same order, on those ascending variables of ``dataset``."""
        encoded = self.from_dataset(dataset, variables, self.rows, None, self.has_structure)
        return encoded.subset_rows(np.argsort(encoded.rows)[np.argsort(np.argsort(self.rows))])

    def subset_rows(self, indices: Ints) -> Self:
        points, jittered_points = self.points[indices], self.jittered_points[indices]
        return replace(
            self,
            rows=self.rows[indices],
            features=self.features[indices],
            imputed=self.imputed[indices],
            points=points - points.mean(axis=0),
            jittered_points=jittered_points - jittered_points.mean(axis=0),
        )

    @property
    def row_count(self) -> int:
        return len(self.rows)

    @property
    def variable_count(self) -> int:
        return int(self.feature_variables[-1]) + 1

    @cached_property
    def numbers(self) -> Floats:
        """The values that are modelled as independent Gaussians within a cluster."""
        return (
            self.points if self.number_features is None else self.imputed[:, self.number_features]
        )

    @cached_property
    def tie_variances(self) -> Floats:
        """For each of `numbers`, the variance that its ties hide.

        Rounding a z-score to m equally common values hides about 1/m² of variance.
        """
        value_counts = (np.unique_counts(column).counts for column in self.numbers.T)
        return np.array([(counts @ counts / self.row_count**2) ** 2 for counts in value_counts])

    @cached_property
    def category_count(self) -> int:
        """The number of categories and flags."""
        return len(np.unique(self.levels.variables))

    @cached_property
    def view(self) -> View:
        return View(self.points)

    @cached_property
    def whitened_view(self) -> View:
        return self.view.whiten_locally()

    @cached_property
    def naive_bayes(self) -> NaiveBayes:
        indicators = self.features[:, self.levels.features] * self.levels.slopes
        # A missing cell has none of its variable's levels.
        indicators = np.nan_to_num(indicators + self.levels.offsets).round()
        return NaiveBayes(self.numbers, self.tie_variances, indicators, self.levels.variables)

    @cached_property
    def ward_hierarchy(self) -> Hierarchy:
        return build_cell_hierarchy(self.points)


def _impute_and_project(
    features: Floats, weights: Floats, component_count: int = _COMPONENT_COUNT
) -> tuple[Floats, Floats]:
    """From features × rows to the imputed rows, and their weighted principal components."""
    rng, is_missing = np.random.default_rng(0), np.isnan(features)
    if is_missing.any():
        features = impute_from_neighbours(features, is_missing, rng)
    centred = features - features.mean(axis=1, keepdims=True)
    centred *= weights[:, None]
    points = compute_principal_components(centred, component_count, rng)
    # One-hot features are collinear, which leaves components that hold only rounding error.
    variances = points.var(axis=0)
    return features.T, np.ascontiguousarray(points[:, variances >= 1e-9 * variances[0]])


def _find_levels(features: Floats, feature_variables: Ints, candidates: Ints) -> Levels:
    """Take each of the ``candidates`` that has exactly two values for an indicator."""
    is_flag = np.bincount(feature_variables) == 1
    entries = []
    for feature in candidates.tolist():
        values = np.unique(features[:, feature][~np.isnan(features[:, feature])])
        variable = feature_variables[feature]
        if len(values) == 2:
            slope = 1 / (values[1] - values[0])
            entries.append((feature, slope, -values[0] * slope, variable))
            if is_flag[variable]:
                entries.append((feature, -slope, values[1] * slope, variable))
    sources, slopes, offsets, variables = np.array(entries, dtype=np.float64).reshape(-1, 4).T
    return Levels(sources.astype(np.intp), slopes, offsets, variables.astype(np.intp))
