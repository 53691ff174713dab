"""The nearest-neighbour graph of the rows, which several methods share."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from colsift.numerics.neighbours import (
    DistanceFunction,
    build_directed_graph,
    find_nearest_neighbours,
    make_squared_distances,
    normalise_adjacency,
)
from colsift.summaries.candidates import Candidates
from colsift.summaries.sample import MIN_SAMPLE_ROWS
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints, split_range
from colsift.utils.time_estimates import describe_sampling, require_time

DEFAULT_NEIGHBOUR_COUNT = 5

#: Lower bound on edge weights, so that an outlier's degree doesn't underflow to 0.
_MIN_EDGE_WEIGHT = 1e-6
#: Maximum rows × columns of cached z-scores. A larger sample is recomputed block by block.
_MAX_CACHED_CELLS = 2**23
_SECONDS_PER_MULTIPLICATION = 3e-11


class Graph:
    """The symmetric nearest-neighbour graph of the sampled rows, with weights ``exp(−d²/2t²)``.

    d is the distance between z-scored rows, and t its mean over all pairs.
    """

    def __init__(self, data: Candidates, n_neighbors: int) -> None:
        self.sample = sample = data.sample()
        self.notes = describe_sampling("Built the neighbour graph", sample.n_rows, data.n_rows)
        require_time(
            sample.n_rows**2 * sample.n_columns * _SECONDS_PER_MULTIPLICATION,
            f"Finding the neighbours of {sample.n_rows:,} rows in {sample.n_columns:,} columns",
            "The method 'variance' needs no graph.",
        )
        count = min(n_neighbors, sample.n_rows - 1)
        self._cached_blocks = (
            list(_iter_z_scores(sample))
            if sample.n_rows * sample.n_columns <= _MAX_CACHED_CELLS
            else []
        )
        neighbours, distances, mean_distance = _find_neighbours(sample, self.iter_blocks(), count)
        edge_weights = np.maximum(np.exp(-0.5 * (distances / mean_distance) ** 2), _MIN_EDGE_WEIGHT)
        directed = build_directed_graph(neighbours, edge_weights)
        #: The adjacency matrix W, sparse and symmetric.
        self.weights = directed.maximum(directed.T)
        self.degrees: Floats = self.weights.sum(axis=1)

    @cached_property
    def laplacian(self) -> Any:
        """The sparse normalised Laplacian ``N = I − D^-1/2 W D^-1/2``."""
        return (sparse.eye_array(self.sample.n_rows) - normalise_adjacency(self.weights)).tocsr()

    def iter_blocks(self) -> Iterator[Floats]:
        """Yield the sample's z-scores by blocks of columns. Callers must not modify them."""
        return iter(self._cached_blocks) if self._cached_blocks else _iter_z_scores(self.sample)


def get_neighbour_graph(data: Candidates, n_neighbors: int) -> Graph:
    return data.get_cached(("neighbour graph", n_neighbors), lambda: Graph(data, n_neighbors))


def _iter_z_scores(sample: ZScores) -> Iterator[Floats]:
    return map(sample.get_z_scores, split_range(sample.n_columns, 2048))


def _find_neighbours(
    sample: ZScores, blocks: Iterator[Floats], count: int
) -> tuple[Ints, Floats, float]:
    """Return each row's neighbours, their distances, and the mean distance over all pairs."""
    compute_squared = _make_distance_function(sample, blocks)
    min_squared = np.float32(1e-10 * sample.n_columns)
    distance_sums = np.zeros(sample.n_rows)

    def compute_distances(rows: slice) -> Floats:
        # float32 discards rounding errors, so that equal distances tie in any units.
        distances = compute_squared(rows).astype(np.float32)
        np.sqrt(np.maximum(distances, min_squared, out=distances), out=distances)
        distance_sums[rows] = distances.sum(axis=1)
        return distances

    nearest = find_nearest_neighbours(
        compute_distances, sample.n_rows, count, min(sample.n_columns // 4, 256)
    )
    return (
        nearest.rows,
        nearest.distances,
        distance_sums.sum() / (sample.n_rows * (sample.n_rows - 1)),
    )


def _make_distance_function(sample: ZScores, blocks: Iterator[Floats]) -> DistanceFunction:
    """Make the squared distance function, from a precomputed Gram matrix if the sample is wide."""
    if sample.n_rows <= MIN_SAMPLE_ROWS and sample.n_columns > sample.n_rows // 8:
        gram = (first := next(blocks)) @ first.T  # symmetry halves the products
        for block in blocks:
            gram += block @ block.T
        squared_norms = gram.diagonal()
        return lambda rows: squared_norms - 2 * gram[rows] + squared_norms[rows, None]
    return make_squared_distances(np.hstack(list(blocks)))
