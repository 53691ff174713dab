"""Multithreaded matrix products whose result is bit-identical for any thread count."""

from itertools import combinations_with_replacement, product

import numpy as np

from colsift.utils.arrays import Floats, split_range
from colsift.utils.threads import map_in_threads

#: Maximum rows and columns of the output tile that one task computes.
_TILE_SIZE = 512
#: Below this number of multiplications, starting threads costs more than it saves.
_MIN_THREADED_MULTIPLICATIONS = 2e8


def compute_gram_matrix(vectors: Floats) -> Floats:
    """Return ``vectors @ vectors.T`` for few and long vectors, summed over blocks of entries."""
    if vectors.size * len(vectors) < _MIN_THREADED_MULTIPLICATIONS:
        return vectors @ vectors.T
    blocks = [vectors[:, block] for block in split_range(vectors.shape[1], 2 * _TILE_SIZE)]
    return np.asarray(sum(map_in_threads(lambda block: block @ block.T, blocks)))


def compute_inner_products(left: Floats, right: Floats) -> Floats:
    """Return ``left @ right.T``, computed tile by tile."""
    if left.size * len(right) < _MIN_THREADED_MULTIPLICATIONS:
        return left @ right.T
    products = np.empty((len(left), len(right)), np.result_type(left, right))
    # Halving the longer side ensures that there is more than one task.
    tile_size = min(_TILE_SIZE, (max(products.shape) + 1) // 2)
    row_blocks, is_symmetric = split_range(len(left), tile_size), left is right

    def fill_tile(tile: tuple[slice, ...]) -> None:
        rows, columns = tile
        products[rows, columns] = left[rows] @ right[columns].T
        if is_symmetric and rows != columns:
            products[columns, rows] = products[rows, columns].T

    if is_symmetric:
        tiles = list(combinations_with_replacement(row_blocks, 2))
    else:
        tiles = list(product(row_blocks, split_range(len(right), tile_size)))
    list(map_in_threads(fill_tile, tiles))
    return products
