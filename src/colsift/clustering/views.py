"""The rows of a sample under one distance, with the neighbour graph that candidates share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from colsift.clustering.communities import find_communities
from colsift.numerics.neighbours import (
    Neighbours,
    build_directed_graph,
    find_nearest_neighbours,
    make_squared_distances,
)
from colsift.utils.arrays import Floats, Ints

#: Neighbours per row. A short table gets one for every `_ROWS_PER_NEIGHBOUR` rows.
NEIGHBOUR_COUNT = 15
_ROWS_PER_NEIGHBOUR = 5
#: Bisection steps that fit each row's kernel bandwidth, over a range of e^±4.
_BANDWIDTH_STEPS = 7
#: Local whitening uses this many neighbours, and adds this share of their mean variance.
_WHITENING_NEIGHBOURS = 5
_WHITENING_RIDGE = 0.05
_RESOLUTIONS = (0.3, 1.0, 3.0)


@dataclass(frozen=True, eq=False)
class View:
    """Coordinates of the rows, in which Euclidean distance is the dissimilarity."""

    #: Shape (n_rows, n_dimensions), float32.
    points: Floats

    @cached_property
    def neighbours(self) -> Neighbours:
        """Each row's nearest rows, and its Euclidean distances to them."""
        row_count = len(self.points)
        count = min(max(row_count // _ROWS_PER_NEIGHBOUR, 3), NEIGHBOUR_COUNT, row_count - 1)
        found = find_nearest_neighbours(make_squared_distances(self.points), row_count, count)
        # The search expands the square, which loses small distances in single precision.
        offsets = self.points[found.rows] - self.points[:, None]
        return Neighbours(found.rows, np.sqrt(np.vecdot(offsets, offsets)) + np.float32(1e-6))

    @cached_property
    def communities(self) -> list[Ints]:
        """The Leiden communities at each resolution, from the coarsest."""
        graph = self.build_graph()
        return [find_communities(graph, resolution) for resolution in _RESOLUTIONS]

    def whiten_locally(self) -> View:
        """Return the view in which near neighbours differ equally in every direction.

        Neighbours mostly share a cluster, so this shrinks the directions, such as size, along
        which all clusters are long (the relevant component analysis of Bar-Hillel et al. 2005).
        """
        close_rows = self.neighbours.rows[:, :_WHITENING_NEIGHBOURS]
        offsets = (self.points[close_rows] - self.points[:, None]).reshape(close_rows.size, -1)
        variances, axes = np.linalg.eigh((offsets.T @ offsets).astype(np.float64) / len(offsets))
        deviations = np.sqrt(variances + _WHITENING_RIDGE * variances.mean() + 1e-9)
        return View(self.points @ (axes * deviations[-1] / deviations).astype(np.float32))

    def build_graph(self, neighbour_count: int = NEIGHBOUR_COUNT) -> Any:
        """Return the symmetric sparse graph with UMAP's weights (McInnes et al. 2018)."""
        distances = self.neighbours.distances[:, :neighbour_count]
        excess = np.maximum(distances - distances[:, :1], 0)
        excess /= excess.mean(axis=1, keepdims=True) + 1e-12
        # Each row's bandwidth makes its weights sum to log2 of the neighbourhood's size.
        target = np.log2(distances.shape[1] + 1)
        log_rates = np.zeros((len(excess), 1), dtype=np.float32)
        for step in range(_BANDWIDTH_STEPS):
            weights = np.exp(-excess * np.exp(log_rates))
            log_rates += np.sign(weights.sum(axis=1, keepdims=True) - target) * 2.0 ** (1 - step)
        directed = build_directed_graph(
            self.neighbours.rows[:, :neighbour_count], weights.astype(np.float64) + 1e-6
        )
        return (directed + directed.T - directed.multiply(directed.T)).tocsr()
