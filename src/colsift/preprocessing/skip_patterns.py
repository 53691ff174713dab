"""Find follow-up questions: columns that are empty where the answer to another skipped them."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched
from math import log
from typing import NamedTuple

import numpy as np

from colsift.preprocessing.levels import YES_NO_KEYS, normalise_level
from colsift.utils.arrays import Floats, Ints, Mask

#: A level of a filter skips a column if at most this fraction of its rows have a value there.
_MAX_STRAY_FRACTION = 0.03
#: The minimum row count of such a level.
_MIN_LEVEL_ROWS = 5
#: The minimum fraction of a column's empty cells that the filter explains, for a follow-up.
_MIN_EXPLAINED_FRACTION = 0.5
#: An empty cell is encoded as "not asked" only if at most this fraction of asked rows is empty.
_MAX_NON_RESPONSE_FRACTION = 0.1
#: The minimum negative log probability that the skipped rows are all empty by chance.
_MIN_EVIDENCE = log(1e6)
#: Randomly assigned forms have row counts within this many standard errors of equal.
_MAX_FORM_IMBALANCE_Z = 3
#: Filters that are tested in one matrix product.
_BLOCK_FILTERS = 64
#: The name of a column that records the study design, and not an answer.
_DESIGN_NAME = re.compile(
    r"(?<![a-z])(?:arm|ballot|batch|block|condition|form|module|random[a-z]*|rotation|site|split"
    r"|variant|version|wave)(?![a-z])"
)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Filter(NamedTuple):
    """A column whose answer may have skipped other questions."""

    name: str
    #: The level of each sampled row, or -1.
    codes: Ints
    levels: tuple[str, ...] = ()
    #: True for a scale or an amount. A cut through it is arbitrary, and so must form no cluster.
    is_ordered: bool = False


def find_skips(filters: Iterable[Filter], is_valid: Mask) -> dict[int, Mask | None]:
    """Return the follow-ups among ``is_valid`` (columns × sampled rows), with their skipped rows.

    The rows are None if the filter is ordered, or if many asked rows are empty too.
    """
    n_rows, n_valid = is_valid.shape[1], is_valid.sum(axis=1)
    evidence_per_row = -np.log1p(-n_valid / (n_rows + 1))
    skips: dict[int, Mask | None] = {}
    max_skipped = np.zeros(len(is_valid))
    for question, level_sizes, valid_counts in _count_by_level(filters, is_valid):
        is_asked = valid_counts > _MAX_STRAY_FRACTION * level_sizes
        is_skipped = ~is_asked & (level_sizes >= _MIN_LEVEL_ROWS)
        n_skipped = is_skipped @ level_sizes
        is_follow_up = (
            is_asked.any(axis=1)
            & (n_skipped * evidence_per_row > _MIN_EVIDENCE)
            & (n_skipped >= _MIN_EXPLAINED_FRACTION * (n_rows - n_valid))
        )
        if not is_follow_up.any() or _is_rotation(question, level_sizes, is_asked[is_follow_up]):
            continue
        has_few_gaps = n_valid >= (1 - _MAX_NON_RESPONSE_FRACTION) * (n_rows - n_skipped)
        is_fillable = has_few_gaps & (n_skipped > max_skipped) & (not question.is_ordered)
        for column in np.flatnonzero(is_follow_up).tolist():
            skips.setdefault(column, None)
            if is_fillable[column]:
                max_skipped[column] = n_skipped[column]
                # A row that did not answer the filter was not asked the follow-up either.
                skips[column] = np.append(is_skipped[column], True)[question.codes]
    return skips


def _count_by_level(
    filters: Iterable[Filter], is_valid: Mask
) -> Iterator[tuple[Filter, Ints, Floats]]:
    """Yield each filter with its levels' row counts, and the valid cells as columns × levels."""
    validity = is_valid.astype(np.float32)
    for block in batched(filters, _BLOCK_FILTERS, strict=False):
        indicators = [codes == np.arange(codes.max() + 1)[:, None] for _, codes, *_ in block]
        products = validity @ np.vstack(indicators).T.astype(np.float32)
        valid_counts = np.hsplit(products, np.cumsum(list(map(len, indicators)))[:-1])
        level_sizes = (levels.sum(axis=1) for levels in indicators)
        yield from zip(block, level_sizes, valid_counts, strict=True)


def _is_rotation(question: Filter, level_sizes: Ints, is_asked: Mask) -> bool:
    """Test whether the filter only records which form of the questionnaire a row was given.

    Forms are equally frequent, and each has some of the follow-ups (``is_asked``: those × levels).
    """
    if _DESIGN_NAME.search(_WORD_BOUNDARY.sub(" ", question.name).casefold()):
        return True
    if question.levels and YES_NO_KEYS.issuperset(map(normalise_level, question.levels)):
        return False
    sizes = level_sizes[level_sizes > 0]
    is_balanced = np.abs(sizes - sizes.mean()).max() < _MAX_FORM_IMBALANCE_Z * np.sqrt(sizes.mean())
    return bool(is_balanced and is_asked.any(axis=0)[level_sizes > 0].all())
