"""Generators of tables with known informative columns, and of tables without clusters.

The standard deviation within a cluster is 1 unless stated.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from colsift.utils.arrays import Floats

#: The informative columns, and the uninformative columns.
type ColumnBlocks = tuple[Floats, Floats]
type PlantedGenerator = Callable[[Generator], ColumnBlocks]


def clusters(
    rng: Generator, row_count: int, column_count: int, cluster_count: int, max_offset: float = 3
) -> Floats:
    """Return Gaussian clusters whose centroids are uniform within ±`max_offset`."""
    centroids = rng.uniform(-max_offset, max_offset, (cluster_count, column_count))
    labels = rng.integers(cluster_count, size=row_count)
    return centroids[labels] + rng.normal(size=(row_count, column_count))


def two_modes(rng: Generator, row_count: int, column_count: int) -> Floats:
    """Return independent bimodal columns whose modes are 6 standard deviations apart."""
    shape = row_count, column_count
    return 6 * rng.integers(2, size=shape) + rng.normal(size=shape)


def moons(rng: Generator, row_count: int) -> Floats:
    """Return two interleaved half circles of radius 1, with noise of standard deviation 0.08."""
    angle, is_lower = rng.uniform(0, np.pi, row_count), rng.integers(2, size=(row_count, 1))
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    return np.where(is_lower, [1, 0.5] - arc, arc) + 0.08 * rng.normal(size=(row_count, 2))


def make_factor_blocks(rng: Generator, factors: Floats, columns_per_factor: int = 10) -> Floats:
    """Return correlated columns without clusters: noisy copies of each standardised factor."""
    repeated = np.repeat(factors / factors.std(axis=0), columns_per_factor, axis=1)
    return repeated + 0.6 * rng.normal(size=repeated.shape)


def make_low_rank(rng: Generator, row_count: int, column_count: int, rank: int) -> Floats:
    """Return one correlated Gaussian: `rank` common factors plus noise."""
    signal = rng.normal(size=(row_count, rank)) @ rng.normal(size=(rank, column_count))
    return signal + rng.normal(size=(row_count, column_count))


def make_rare_cluster(rng: Generator, row_count: int, column_count: int, fraction: float) -> Floats:
    """Return Gaussian noise in which `fraction` of the rows is shifted by 5."""
    return rng.normal(size=(row_count, column_count)) + 5 * (rng.random((row_count, 1)) < fraction)


def add_outliers(rng: Generator, values: Floats, fraction: float) -> Floats:
    """Replace `fraction` of the cells with values of the order of a million."""
    is_outlier = rng.random(values.shape) < fraction
    return np.where(is_outlier, 1e6 * rng.normal(size=values.shape), values)


def _with_noise(make: Callable[[Generator], Floats], noise_column_count: int) -> PlantedGenerator:
    def make_blocks(rng: Generator) -> ColumnBlocks:
        informative = make(rng)
        return informative, rng.normal(size=(len(informative), noise_column_count))

    return make_blocks


def _make_outlier_rows(rng: Generator) -> ColumnBlocks:
    informative, noise = clusters(rng, 1000, 8, 3), rng.normal(size=(1000, 60))
    informative[:4], noise[:4] = 1e4 * informative[:4], 1e4 * abs(noise[:4])
    return informative, noise


PLANTED: dict[str, PlantedGenerator] = {
    "blobs": _with_noise(lambda rng: clusters(rng, 1000, 10, 4), 190),
    "skewed noise": lambda rng: (
        clusters(rng, 1000, 10, 4),
        np.hstack([rng.lognormal(size=(1000, 45)), rng.random((1000, 45))]),
    ),
    "correlated nuisance": lambda rng: (
        clusters(rng, 1000, 6, 3),
        make_factor_blocks(rng, rng.normal(size=(1000, 4))),
    ),
    "wide and weak": _with_noise(lambda rng: clusters(rng, 120, 50, 3, 1.2), 4950),
    "lone column": _with_noise(lambda rng: two_modes(rng, 600, 1), 30),
    "grid": _with_noise(lambda rng: two_modes(rng, 1000, 3), 50),
    "moons": _with_noise(lambda rng: moons(rng, 800), 20),
    "rare cluster": _with_noise(lambda rng: make_rare_cluster(rng, 2000, 5, 0.04), 95),
    "1% of a long table": _with_noise(lambda rng: make_rare_cluster(rng, 50_000, 5, 0.01), 45),
    "few in a wide table": _with_noise(lambda rng: clusters(rng, 150, 6, 3), 3000),
    "heavy tails": lambda rng: (clusters(rng, 800, 6, 3), rng.standard_cauchy((800, 60))),
    "coin flips": lambda rng: (clusters(rng, 600, 4, 3), 1.0 * rng.integers(2, size=(600, 10))),
    "extreme cells": lambda rng: (
        add_outliers(rng, clusters(rng, 1000, 6, 3), 0.003),
        add_outliers(rng, rng.normal(size=(1000, 40)), 0.003),
    ),
    "extreme rows": _make_outlier_rows,
    "skewed and flat nuisance": lambda rng: (
        clusters(rng, 1000, 6, 3),
        make_factor_blocks(
            rng, np.hstack([rng.exponential(size=(1000, 2)), rng.random((1000, 2))])
        ),
    ),
    "nuisance cloud": lambda rng: (clusters(rng, 500, 6, 3), make_low_rank(rng, 500, 60, 5)),
    "lone column and nuisance": lambda rng: (
        two_modes(rng, 600, 1),
        make_factor_blocks(rng, rng.normal(size=(600, 2))),
    ),
    "moons and nuisance": lambda rng: (
        moons(rng, 800),
        make_factor_blocks(rng, rng.normal(size=(800, 2))),
    ),
    "sparse counts": lambda rng: (
        1.0 * rng.poisson(rng.gamma(0.5, 2, (4, 40))[rng.integers(4, size=800)]),
        1.0 * rng.poisson(rng.gamma(0.5, 0.5, 600) + 0.01, (800, 600)),
    ),
}

#: Independent unimodal columns.
NOISE: dict[str, Callable[[Generator, tuple[int, int]], Floats]] = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "Cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "rounded": lambda rng, shape: rng.normal(50, 9, shape).round(),
    "counts": lambda rng, shape: 1.0 * rng.poisson(2, shape),
    "sparse": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.05),
}

#: Correlated columns with a unimodal joint distribution.
CLOUDS: dict[str, Callable[[Generator, tuple[int, int]], Floats]] = {
    "Gaussian cloud": lambda rng, shape: make_low_rank(rng, *shape, rank=3),
    "log-normal cloud": lambda rng, shape: np.exp(make_low_rank(rng, *shape, rank=3) / 2),
    "heavy-tailed cloud": lambda rng, shape: (
        make_low_rank(rng, *shape, rank=3) / np.sqrt(rng.chisquare(4, (shape[0], 1)))
    ),
    "graded cloud": lambda rng, shape: (make_low_rank(rng, *shape, rank=3) / 2).clip(-2, 2).round(),
}


def shuffle_columns(
    rng: Generator, informative: Floats, uninformative: Floats
) -> tuple[Floats, set[int]]:
    """Return all the columns in random order, and the indices of the informative ones."""
    order = rng.permutation(informative.shape[1] + uninformative.shape[1])
    table = np.hstack([informative, uninformative]).take(order, axis=1)
    return table, set(np.flatnonzero(order < informative.shape[1]).tolist())


def planted(kind: str, seed: int) -> tuple[Floats, set[int]]:
    """Return the table `PLANTED[kind]` with shuffled columns, and its informative indices."""
    rng = np.random.default_rng(seed)
    return shuffle_columns(rng, *PLANTED[kind](rng))
