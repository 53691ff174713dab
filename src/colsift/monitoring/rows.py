"""Operations on encoded rows: sample them, find the unusable ones, and undo the clipping."""

from collections.abc import Sequence

import numpy as np

from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding
from colsift.preprocessing.scales import Scales
from colsift.utils.arrays import Floats, Ints

#: Statistics come from a random sample, so that their cost doesn't grow with the table. It has
#: this many encoded cells, within these bounds on its row count.
_SAMPLE_CELLS = 2**21
_SAMPLE_ROW_BOUNDS = (1000, 20_000)
#: Bounds the unclipped z-scores, so that their squares can't overflow.
_MAX_Z_SCORE = 1e4


def get_sample_size(feature_count: int) -> int:
    return int(np.clip(_SAMPLE_CELLS // feature_count, *_SAMPLE_ROW_BOUNDS))


def choose_random_rows(row_count: int, encoding: Encoding) -> Ints:
    """Return the ascending indices of the rows to summarise: all rows of a short table."""
    sample_size = get_sample_size(sum(variable.n_features for variable in encoding.variables))
    if row_count <= sample_size:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, sample_size, replace=False))


def take_rows(block: EncodedBlock, table_rows: Ints) -> EncodedBlock:
    """Copy the rows of ``block`` that are among the ascending ``table_rows``."""
    first, last = table_rows.searchsorted((block.rows.start, block.rows.stop)).tolist()
    indices = table_rows[first:last] - block.rows.start
    return EncodedBlock(
        slice(first, last),
        block.features.take(indices, axis=1),
        np.ascontiguousarray(block.numbers[:, indices]),
        [codes[indices] for codes in block.codes],
        {number: is_unknown[indices] for number, is_unknown in block.unknown_text.items()},
    )


def concatenate_blocks(blocks: Sequence[EncodedBlock]) -> EncodedBlock:
    return EncodedBlock(
        slice(blocks[0].rows.start, blocks[-1].rows.stop),
        np.hstack([block.features for block in blocks]),
        np.hstack([block.numbers for block in blocks]),
        list(map(np.concatenate, zip(*(block.codes for block in blocks), strict=True))),
        {
            number: np.concatenate([block.unknown_text[number] for block in blocks])
            for number in blocks[0].unknown_text
        },
    )


def find_unusable_rows(block: EncodedBlock, encoding: Encoding) -> Ints:
    """Return the rows in which every cell is missing, or a level that has no feature."""
    numbers = block.features[: len(block.numbers)]
    # The first number rules out most rows at little cost.
    rows = np.flatnonzero(np.isnan(numbers[:1]).all(axis=0))
    if len(rows):
        rows = rows[np.isnan(numbers[:, rows]).all(axis=0)]
        for category, codes in zip(encoding.categories, block.codes, strict=True):
            rows = rows[(codes[rows] < 0) | (codes[rows] >= category.n_features)]
    return rows


def compute_unclipped_scores(numbers: Floats, scales: Scales) -> Floats:
    """Return the z-scores of numbers × rows, before clipping and before batch correction."""
    z_scores = scales.compute_unclipped_scores(numbers.copy())
    return z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE, out=z_scores)


def compute_unclipped_features(block: EncodedBlock, encoding: Encoding, scales: Scales) -> Floats:
    """Return a copy of the features in which an extreme value keeps its size."""
    z_scores = compute_unclipped_scores(block.numbers, scales)
    if encoding.batches:
        limits = scales.z_limit[:, None]
        z_scores += block.features[: len(z_scores)] - z_scores.clip(-limits, limits)
    return np.vstack([z_scores, block.features[len(z_scores) :]]) if block.codes else z_scores
