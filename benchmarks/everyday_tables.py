"""Generators of tables with the artefacts of real data: totals, ratings, sentinel values, flags
and skipped questions."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from benchmarks.planted_tables import ColumnBlocks, PlantedGenerator, make_factor_blocks, two_modes
from colsift.utils.arrays import Floats

ROW_COUNT = 800


def make_factor_columns(rng: Generator, factor_count: int, columns_per_factor: int) -> Floats:
    """Return unit-variance columns that load on independent Gaussian factors."""
    factors = rng.normal(size=(ROW_COUNT, factor_count))
    # Each column has a variance of 1 from its factor and 0.6² from noise.
    return make_factor_blocks(rng, factors, columns_per_factor) / np.sqrt(1.36)


def make_segments(
    rng: Generator, column_count: int, cluster_count: int = 3, row_count: int = ROW_COUNT
) -> Floats:
    """Return columns that are each 5 standard deviations higher in one of the clusters."""
    membership = np.eye(cluster_count)[rng.integers(cluster_count, size=row_count)]
    offsets = 5 * membership[:, np.arange(column_count) % cluster_count]
    return offsets + make_noise(rng, column_count, row_count)


def make_noise(rng: Generator, column_count: int, row_count: int = ROW_COUNT) -> Floats:
    return rng.normal(size=(row_count, column_count))


def _make_dummies(rng: Generator) -> Floats:
    return np.eye(5)[rng.integers(5, size=ROW_COUNT)]


def _make_items_and_total(rng: Generator) -> Floats:
    items = rng.gamma(1.5, 20, (ROW_COUNT, 4)).round(2)
    return np.column_stack([items, items.sum(axis=1)])


def _make_days_rate_and_pay(rng: Generator) -> Floats:
    days, rate = rng.integers(1, 8, ROW_COUNT), rng.uniform(80, 200, ROW_COUNT).round(2)
    return np.column_stack([days, rate, days * rate, make_noise(rng, 3)])


def _make_age_and_bins(rng: Generator) -> Floats:
    age = rng.uniform(18, 90, ROW_COUNT)
    return np.column_stack([age, age > 65, age // 20, make_noise(rng, 3)])


def _make_follow_up_questions(rng: Generator) -> Floats:
    answers = make_factor_columns(rng, 2, 5)
    answers[answers[:, 0] < -0.4, 5:] = np.nan
    return answers


def _make_ratings_with_sentinels(rng: Generator) -> Floats:
    answers = np.clip(3 + 1.1 * make_factor_columns(rng, 2, 4), 1, 5).round()
    answers[rng.random(ROW_COUNT) < 0.06] = 99
    return answers


#: Tables of a single population, for which `has_structure` must be False.
ONE_POPULATION: dict[str, Callable[[Generator], Floats]] = {
    "items and their total": _make_items_and_total,
    "days, rate and pay": _make_days_rate_and_pay,
    "age and its bands": _make_age_and_bins,
    "shares": lambda rng: rng.dirichlet([4, 6, 3, 8], ROW_COUNT),
    "ratings": lambda rng: np.clip(3.4 + 1.2 * make_factor_columns(rng, 3, 4), 1, 5).round(),
    "ratings with refusals": _make_ratings_with_sentinels,
    "amounts that are often zero": lambda rng: np.expm1(
        np.maximum(make_factor_columns(rng, 2, 4), 0) * 2
    ),
    "follow-up questions": _make_follow_up_questions,
    "dummies": lambda rng: np.hstack([make_noise(rng, 5), _make_dummies(rng)[:, 1:]]),
    "copies of a column": lambda rng: np.hstack(
        [make_noise(rng, 1).repeat(40, axis=1), make_noise(rng, 5)]
    ),
    "one cell type": lambda rng: (
        1.0 * rng.poisson(rng.gamma(5, 0.2, (ROW_COUNT, 1)) * rng.gamma(0.5, 3, 500))
    ),
}


def _make_segments_with_total_row(rng: Generator) -> ColumnBlocks:
    informative, noise = 20 + make_segments(rng, 5), 20 + make_noise(rng, 8)
    return np.vstack([informative, informative.sum(axis=0)]), np.vstack([noise, noise.sum(axis=0)])


def _make_segments_with_sentinel_rows(rng: Generator) -> ColumnBlocks:
    informative, noise = make_segments(rng, 5), make_noise(rng, 8)
    informative[:3] = noise[:3] = -9999
    return informative, noise


def _make_segments_with_year(rng: Generator) -> ColumnBlocks:
    informative = make_segments(rng, 4)
    year = 2020 + np.digitize(informative[:, 0] + 11 * rng.normal(size=ROW_COUNT), [-3, 6])
    return informative, np.column_stack([year, make_noise(rng, 2)])


def _make_uncorrelated_clusters(rng: Generator) -> ColumnBlocks:
    centroids = np.array([[0, 0], [-6, -6], [-6, 6], [6, -6], [6, 6]])
    informative = centroids[rng.integers(5, size=300)] + make_noise(rng, 2, 300)
    return informative, make_noise(rng, 6, 300)


def _make_segments_with_shared_factor(rng: Generator) -> ColumnBlocks:
    nuisance = make_factor_columns(rng, 2, 12)
    return make_segments(rng, 4, 2) + 0.7 * nuisance[:, :1], nuisance


#: Tables with well-separated clusters.
CLUSTERED: dict[str, PlantedGenerator] = {
    "a row of totals": _make_segments_with_total_row,
    "rows of codes": _make_segments_with_sentinel_rows,
    "a weakly related year": _make_segments_with_year,
    "uncorrelated columns": _make_uncorrelated_clusters,
    "linked to a large cloud": _make_segments_with_shared_factor,
    "beside dummies": lambda rng: (make_segments(rng, 4), _make_dummies(rng)),
    "beside a total": lambda rng: (two_modes(rng, ROW_COUNT, 1), _make_items_and_total(rng)),
    "on a log scale": lambda rng: (np.exp(two_modes(rng, ROW_COUNT, 1)), make_noise(rng, 5)),
    "thirty rows": lambda rng: (make_segments(rng, 6, 2, 30), make_noise(rng, 8, 30)),
}
