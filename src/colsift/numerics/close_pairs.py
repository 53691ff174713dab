"""Find the unit vectors whose absolute cosine with another vector exceeds a threshold."""

from functools import partial
from math import acos, ceil, log, log2, pi

import numpy as np

from colsift.utils.arrays import Floats, Ints, Mask, split_range
from colsift.utils.threads import map_in_threads
from colsift.utils.time_estimates import require_time

#: Maximum vectors on each side of one matrix product.
_BLOCK_SIZE = 512
_SECONDS_PER_MULTIPLICATION = 2e-11
#: Target number of vectors in a hash bucket.
_BUCKET_SIZE = 128
#: Maximum probability that a pair with `typical_cosine` shares no bucket in any hash table.
_MISS_PROBABILITY = 1e-6


def find_close_to_any(left: Floats, right: Floats, threshold: float) -> Mask:
    """Mask the rows of ``left`` whose |cosine| with a row of ``right`` exceeds ``threshold``."""
    _require_search_time(len(left) * len(right), left)

    def search_block(left_block: slice) -> Mask:
        is_close = np.zeros(left_block.stop - left_block.start, dtype=bool)
        for right_block in split_range(len(right), _BLOCK_SIZE):
            is_close[_find_exceeding(left[left_block] @ right[right_block].T, threshold)[0]] = True
        return is_close

    blocks = list(split_range(len(left), _BLOCK_SIZE))
    return np.concatenate(list(map_in_threads(search_block, blocks)))


def find_close_to_another(vectors: Floats, threshold: float, typical_cosine: float) -> Mask:
    """Mask the rows of ``vectors`` whose |cosine| with another row exceeds ``threshold``.

    Uses random-hyperplane hashing (Charikar 2002) if that compares fewer pairs than brute force.
    ``typical_cosine``, a lower bound for most pairs of interest, sets the number of hash tables.
    """
    vector_count, is_close = len(vectors), np.zeros(len(vectors), dtype=bool)
    plane_count = 1 + int(log2(max(vector_count / _BUCKET_SIZE, 1)))
    same_side_probability = 1 - acos(np.clip(typical_cosine, 0, 0.999)) / pi
    table_count = ceil(log(_MISS_PROBABILITY) / log(1 - same_side_probability**plane_count))
    bucket_sizes = map(len, _hash_into_buckets(vectors, plane_count, 0))
    hashed_pair_count = table_count * sum(size**2 for size in bucket_sizes)
    _require_search_time(min(vector_count**2 / 2, hashed_pair_count), vectors)

    def compare_block(bucket: Ints, block: slice) -> None:
        """Compare one block of the bucket's vectors with itself and with all later blocks."""
        block_vectors = vectors[bucket[block]]
        for start in range(block.start, len(bucket), _BLOCK_SIZE):
            right_indices = bucket[start : start + _BLOCK_SIZE]
            cosines = block_vectors @ vectors[right_indices].T
            if start == block.start:
                np.fill_diagonal(cosines, 0)
            rows, columns = _find_exceeding(cosines, threshold)
            is_close[bucket[block][rows]] = is_close[right_indices[columns]] = True

    def search_hash_table(seed: int) -> None:
        for bucket in _hash_into_buckets(vectors, plane_count, seed):
            for block in split_range(len(bucket), _BLOCK_SIZE):
                compare_block(bucket, block)

    if hashed_pair_count < vector_count**2 / 2:
        list(map_in_threads(search_hash_table, range(table_count)))
    else:
        blocks = list(split_range(vector_count, _BLOCK_SIZE))
        list(map_in_threads(partial(compare_block, np.arange(vector_count)), blocks))
    return is_close


def _hash_into_buckets(vectors: Floats, plane_count: int, seed: int) -> list[Ints]:
    """Group the vectors' indices by the signs of their projections on random hyperplane normals."""
    rng = np.random.default_rng(seed)
    normals = rng.standard_normal((vectors.shape[1], plane_count), dtype=vectors.dtype)
    signs = vectors @ np.linalg.qr(normals)[0] > 0  # orthogonal normals balance the buckets
    # Signs are relative to the first, so that a vector and its negation get the same key.
    keys = (signs ^ signs[:, :1]) @ (1 << np.arange(signs.shape[1]))
    order = np.argsort(keys)
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


def _find_exceeding(cosines: Floats, threshold: float) -> tuple[Ints, ...]:
    if -threshold <= cosines.min() and cosines.max() <= threshold:  # fast path for the usual case
        return np.arange(0), np.arange(0)
    return np.nonzero(np.abs(cosines) > threshold)


def _require_search_time(pair_count: float, vectors: Floats) -> None:
    require_time(
        pair_count * vectors.shape[1] * _SECONDS_PER_MULTIPLICATION,
        f"Looking for repeats among {len(vectors):,} columns",
        "Ask for fewer with n_features.",
    )
