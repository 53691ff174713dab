"""Spectral clustering (Ng, Jordan and Weiss 2001) of a shared-nearest-neighbour graph."""

from collections.abc import Sequence

import numpy as np

from colsift.numerics.eigenvectors import compute_leading_eigenpairs
from colsift.numerics.kmeans import fit_divisive_kmeans
from colsift.numerics.neighbours import (
    build_shared_neighbour_graph,
    find_nearest_neighbours,
    make_squared_distances,
    normalise_adjacency,
)
from colsift.utils.arrays import Floats, Ints
from colsift.utils.threads import run_single_threaded

#: Maximum nearest neighbours per row. A small count follows curved and thin clusters.
_MAX_NEIGHBOUR_COUNT = 5
#: Fraction of the mean degree added to every degree, so that a few outliers form no cluster.
_REGULARISER = 0.02


def compute_spectral_partitions(
    points: Floats, counts: Sequence[int], rng: np.random.Generator
) -> list[Ints]:
    """Return the rows' labels for each cluster count in the ascending ``counts``."""
    n_rows = len(points)
    n_neighbours = int(np.clip(n_rows // 8, 1, _MAX_NEIGHBOUR_COUNT))
    neighbours = find_nearest_neighbours(make_squared_distances(points), n_rows, n_neighbours).rows
    affinity = normalise_adjacency(build_shared_neighbour_graph(neighbours), _REGULARISER)
    with run_single_threaded():
        _, vectors = compute_leading_eigenpairs(affinity, counts[-1] + 1, rng)
        # In column-major order, each prefix of the eigenvectors is contiguous.
        vectors = np.asfortranarray(vectors[:, 1:])
        return fit_divisive_kmeans(lambda k: _normalise_rows(vectors[:, :k]), counts)


def _normalise_rows(vectors: Floats) -> Floats:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    unit: Floats = vectors / np.maximum(norms, 1e-12)[:, None]
    return unit
