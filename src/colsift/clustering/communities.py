"""Leiden communities (Traag et al. 2019) of a neighbour graph."""

from typing import Any

import numpy as np
from graspologic_native import leiden_csr

from colsift.numerics.kmeans import make_consecutive
from colsift.utils.arrays import Ints


def find_communities(graph: Any, resolution: float) -> Ints:
    """Return each row's community. A higher ``resolution`` gives more of them."""
    row_count = graph.shape[0]
    _, communities = leiden_csr(
        graph.indptr.astype(np.int64),
        graph.indices.astype(np.int32),
        graph.data,
        row_count,
        resolution=resolution,
        seed=1,
    )
    labels = np.empty(row_count, dtype=np.intp)
    labels[list(communities)] = list(communities.values())
    return make_consecutive(labels)
