"""Nearest-neighbour graphs, by blocked brute-force search.

scikit-learn's search is slower at these sizes, and its import takes longer than most runs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from colsift.utils.arrays import Floats, Ints, split_range
from colsift.utils.threads import map_in_threads

#: Cells of the distance matrix that one thread holds at a time, sized to fit the CPU cache.
DISTANCE_BLOCK_CELLS = 2**18
#: Maximum cells of the boolean mask that counts shared neighbours.
_MASK_BLOCK_CELLS = 2**20

#: Maps a slice of rows to a new array of their distances, or squared distances, to all rows.
type DistanceFunction = Callable[[slice], Floats]


class Neighbours(NamedTuple):
    """Row indices and distances, each rows × neighbours, with the nearest neighbour first."""

    rows: Ints
    distances: Floats


def make_squared_distances(points: Floats, targets: Floats | None = None) -> DistanceFunction:
    """Make the squared Euclidean distance function from ``points`` to ``targets`` or themselves."""
    targets = points if targets is None else targets
    # Two extra columns make |x|² − 2x·y + |y|² a single matrix product.
    target_ones = np.ones(len(targets), targets.dtype)
    right = np.vstack([targets.T, target_ones, np.vecdot(targets, targets)])
    squared_norms, ones = np.vecdot(points, points), np.ones(len(points), points.dtype)
    return lambda rows: (
        np.column_stack([-2 * points[rows], squared_norms[rows], ones[rows]]) @ right
    )


def find_nearest_neighbours(
    compute_distances: DistanceFunction, n_rows: int, count: int, min_block_rows: int = 1
) -> Neighbours:
    """Find the ``count`` nearest neighbours of each row, excluding the row itself."""

    def search_block(rows: slice) -> Neighbours:
        distances = compute_distances(rows)
        np.fill_diagonal(distances[:, rows], np.inf)
        return find_smallest_per_row(distances, count)

    blocks = list(split_range(n_rows, max(DISTANCE_BLOCK_CELLS // n_rows, min_block_rows)))
    return Neighbours(*map(np.vstack, zip(*map_in_threads(search_block, blocks), strict=True)))


def find_smallest_per_row(distances: Floats, count: int) -> Neighbours:
    """Find the ``count`` smallest entries of each row, and overwrite them with infinity."""
    rows = np.arange(len(distances))
    indices, smallest = np.empty((len(rows), count), np.intp), np.empty((len(rows), count))
    for rank in range(count):  # far faster than argpartition for a small count
        indices[:, rank] = nearest = distances.argmin(axis=1)
        smallest[:, rank], distances[rows, nearest] = distances[rows, nearest], np.inf
    return Neighbours(indices, smallest)


def build_directed_graph(neighbours: Ints, weights: Floats) -> Any:
    """Build the CSR matrix with ``weights[i, j]`` on the edge from i to ``neighbours[i, j]``."""
    n_rows, count = neighbours.shape
    row_starts = np.arange(n_rows + 1) * count
    return sparse.csr_array((weights.ravel(), neighbours.ravel(), row_starts), (n_rows, n_rows))


def build_shared_neighbour_graph(neighbours: Ints) -> Any:
    """Build the symmetric shared-nearest-neighbour graph (Jarvis and Patrick 1973).

    A row's neighbourhood is itself and its neighbours. An edge's weight is the size of the
    intersection of its endpoints' neighbourhoods, doubled if the edge is mutual.
    """
    n_rows = len(neighbours)
    neighbourhoods = np.column_stack([neighbours, np.arange(n_rows)]).T.copy()
    weights = np.empty(neighbours.shape, dtype=np.float32)
    for rows in split_range(n_rows, _MASK_BLOCK_CELLS // n_rows):
        offsets = np.arange(rows.stop - rows.start) * n_rows
        is_member = np.zeros(len(offsets) * n_rows, dtype=bool)
        is_member[neighbourhoods[:, rows] + offsets] = True
        # Members × neighbours × rows, since NumPy is slow on a short last axis.
        cells = neighbourhoods.take(neighbours[rows].T, axis=1)
        cells += offsets
        weights[rows] = is_member.take(cells).sum(axis=0, dtype=np.float32).T
    directed = build_directed_graph(neighbours, weights)
    return directed + directed.T


def normalise_adjacency(weights: Any, regulariser: float = 0.0) -> Any:
    """Return ``D^-1/2 W D^-1/2``, with ``regulariser`` × the mean degree added to each degree."""
    degrees = weights.sum(axis=1)
    scale = (degrees + regulariser * degrees.mean()) ** -0.5
    scaled = weights.copy()
    scaled.data *= np.repeat(scale, np.diff(weights.indptr)) * scale[weights.indices]
    return scaled
