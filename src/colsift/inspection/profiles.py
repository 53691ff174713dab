"""Describe each cluster in the table's original units and levels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from colsift.preprocessing.dataset import Dataset
from colsift.preprocessing.encoder import EncodedBlock
from colsift.tree.statistics import (
    MIN_CELL_COUNT,
    GroupStatistics,
    Measure,
    Summariser,
    normalise_weights,
)
from colsift.utils.arrays import Floats, Ints, Mask

#: The maximum number of variables in one cluster's profile. The most distinctive are kept.
DESCRIBED_VARIABLES = 50


class Trait(NamedTuple):
    """One cluster's statistics for one numeric column, or for one level of a category."""

    cluster: int
    column: str
    #: None for a number.
    level: str | None
    #: The cluster's mean, or share of the level. None if it has under `MIN_CELL_COUNT` values.
    value: float | None
    #: The same for the whole table.
    overall: float
    #: Their difference in standard deviations, on the scale that the clusters were found on.
    effect: float

    @property
    def title(self) -> str:
        return self.column if self.level is None else f"{self.column} = {self.level}"


@dataclass(frozen=True, eq=False)
class Profile:
    """Every cluster on every measure. Matrices are clusters × measures; see `Trait`."""

    measures: tuple[Measure, ...]
    #: NaN where a cluster has under `MIN_CELL_COUNT` values.
    values: Floats
    overall: Floats
    effects: Floats
    #: The weighted share of all the cluster's rows that have the level, or whose number lies on
    #: the side of the table's centre that the sign of the effect gives.
    supports: Floats

    @classmethod
    def from_statistics(cls, statistics: GroupStatistics) -> Self:
        cell_weights, high_weights = statistics.cell_weights, statistics.high_weights
        is_public = (statistics.cell_counts >= MIN_CELL_COUNT) & (cell_weights > 0)
        divisors = np.where(is_public, cell_weights, np.nan)
        total_weights = np.maximum(cell_weights.sum(axis=0), np.finfo(float).tiny)
        centres = statistics.score_sums.sum(axis=0) / total_weights
        variances = np.maximum(statistics.score_squares / total_weights - centres**2, 1e-18)
        effects = np.nan_to_num((statistics.score_sums / divisors - centres) / np.sqrt(variances))
        is_low = (effects < 0) & [measure.level is None for measure in statistics.measures]
        supporting = np.where(is_low, cell_weights - high_weights, high_weights)
        return cls(
            measures=statistics.measures,
            values=statistics.value_sums / divisors,
            overall=statistics.value_sums.sum(axis=0) / total_weights,
            effects=effects.round(3),
            supports=supporting / np.maximum(statistics.weights, np.finfo(float).tiny)[:, None],
        )

    @cached_property
    def variable_ids(self) -> Ints:
        """For each measure, a number that identifies its column."""
        return np.unique_inverse([measure.column for measure in self.measures]).inverse_indices

    @cached_property
    def strengths(self) -> Floats:
        """Levels rank by signed effect, since one that is over-represented implies the rest."""
        is_number: Mask = np.array([measure.level is None for measure in self.measures])
        return np.where(is_number, np.abs(self.effects), self.effects)

    def rank_measures(self, cluster: int) -> Ints:
        """Return the measures of the cluster's `DESCRIBED_VARIABLES` strongest variables.

        Variables are ordered by their strongest measure, and one variable's measures by strength.
        """
        strengths, variable_ids = self.strengths[cluster], self.variable_ids
        variable_strengths = np.full(variable_ids.max() + 1, -np.inf)
        np.maximum.at(variable_strengths, variable_ids, strengths)
        ranks = np.argsort(np.argsort(-variable_strengths, kind="stable"))[variable_ids]
        return np.lexsort((-strengths, ranks))[: np.count_nonzero(ranks < DESCRIBED_VARIABLES)]

    def get_trait(self, cluster: int, index: int) -> Trait:
        value = self.values[cluster, index]
        return Trait(
            cluster,
            self.measures[index].column,
            self.measures[index].level,
            None if np.isnan(value) else _round_mean(value),
            _round_mean(self.overall[index]),
            float(self.effects[cluster, index]),
        )

    def list_traits(self) -> list[Trait]:
        """Return the traits by cluster, and then from the most distinctive variable."""
        return [
            self.get_trait(cluster, index)
            for cluster in range(len(self.values))
            for index in self.rank_measures(cluster).tolist()
        ]


def compute_traits(dataset: Dataset, variables: Ints, labels: Ints, n_clusters: int) -> list[Trait]:
    """Profile the ascending ``variables`` on the sampled rows, each of which has a label."""
    numbers, categories = dataset.split_variables(variables)
    block = EncodedBlock(
        rows=slice(dataset.n_rows),
        features=dataset.encode(variables).astype(np.float64),
        numbers=dataset.get_raw_values(numbers) / dataset.units[numbers, None],
        codes=list(dataset.codes[categories]),
    )
    weights = normalise_weights(dataset.weights, dataset.n_rows)
    summariser = Summariser.from_dataset(dataset, variables)
    statistics = summariser.summarise(block, labels, n_clusters, weights)
    return Profile.from_statistics(statistics).list_traits()


def get_leading_traits(traits: Iterable[Trait], n_clusters: int) -> list[list[Trait]]:
    """Group ranked traits by cluster, and keep only the first trait of each column."""
    by_cluster: list[dict[str, Trait]] = [{} for _ in range(n_clusters)]
    for trait in traits:
        by_cluster[trait.cluster].setdefault(trait.column, trait)
    return [list(by_column.values()) for by_column in by_cluster]


def _round_mean(value: float) -> float:
    """Round to 10 significant digits, which drops floating-point noise."""
    return float(f"{value:.10g}")
