"""Distinguish row numbers and identifiers from integer measurements."""

import re
from collections.abc import Sequence

import numpy as np

from colsift.numerics.ranks import SortedColumns
from colsift.summaries.moments import Moments
from colsift.summaries.profile import Profile
from colsift.utils.arrays import Mask, split_range, to_dense

#: ``id``, ``patient_id``, ``Sample ID``, ``userId``; but not ``lipid`` or ``ACID``.
_ID_NAME = re.compile(r"(?i:(?<![a-z])(?:uu|gu|u|row)?id$|^id[\W_]|identifier)|[a-z](?:Id|ID)$")
#: ``number`` after an entity that is numbered, as in ``order number``; ``copy number`` is a count.
_ENTITY_NUMBER_NAME = re.compile(
    r"(?i)(?:account|case|code|customer|employee|hospital|(?<![a-z])id|invoice|item|order|part"
    r"|patient|phone|record|reference|row|sample|serial|subject|ticket)[\W_]?(?:num|number)$"
)
#: An instrument's counter, which restarts in each group of rows, as in ``ObjectNumber``.
_COUNTER_NAME = re.compile(
    r"(?i)(?:frame|image|object|roi|run|scan|slice|track|trial)[\W_]?(?:num|number|no|nr|index)$"
)
#: May name an identifier or a measurement, so the values must also be nearly unique.
_AMBIGUOUS_NAME = re.compile(
    r"(?i)#$|^unnamed: \d+$|^__index_level_\d+__$|^(?:index|idx|row|num|number)$"
    r"|(?<![a-z])(?:no|nr|code|key|serial)\.?$"
)
#: A fast prefilter that matches every name that the patterns above can match.
_NAME_PREFILTER = re.compile(r"(?i)id|#|unnamed|index|row|n[or]|num|code|key|serial")
#: Unique integers are identifiers under any name if random draws from their range would be
#: expected to collide at least this many times.
_MIN_EXPECTED_COLLISIONS = 9
#: The fraction of distinct values at which a column is nearly unique.
_MIN_UNIQUE_FRACTION = 0.9
#: Cells that are sorted at a time.
_BLOCK_CELLS = 2**20


def is_identifier_name(name: str) -> bool:
    return _ID_NAME.search(name.strip()) is not None


def find_identifiers(names: Sequence[str], profile: Profile, is_varying: Mask) -> Mask:
    """Return which of the profile's columns identify rows. The row order has no effect."""
    moments = profile.moments
    with np.errstate(invalid="ignore"):
        has_integer_bounds = is_varying & (moments.low % 1 == 0) & (moments.high % 1 == 0)
    has_name_hint = np.zeros(len(names), dtype=bool)
    has_name_hint[has_integer_bounds] = [
        _NAME_PREFILTER.search(names[column]) is not None
        for column in np.flatnonzero(has_integer_bounds).tolist()
    ]
    # Nearly unique integers have at least half the variance of 1…n.
    may_be_unique = moments.variance > (moments.count**2 - 1) / 24
    candidates = np.flatnonzero(has_integer_bounds & (has_name_hint | may_be_unique))
    is_identifier = np.zeros(len(names), dtype=bool)
    for block in split_range(len(candidates), _BLOCK_CELLS // len(profile.positions) + 1):
        columns = candidates[block]
        values = to_dense(profile.sample[:, columns])
        ordered = SortedColumns.from_values(np.where(np.isfinite(values), values, np.nan))
        is_integer = ~(ordered.values % 1 > 0).any(axis=1)
        is_unique = ordered.n_distinct == ordered.valid_counts
        for index in np.flatnonzero(is_integer & (has_name_hint[columns] | is_unique)):
            column = columns[index]
            is_identifier[column] = _is_identifier(
                names[column].strip(),
                ordered.n_distinct[index],
                ordered.valid_counts[index],
                moments.subset(column),
            )
    return is_identifier


def _is_identifier(name: str, n_distinct: int, n_sampled: int, moments: Moments) -> bool:
    """Test one integer column, which has ``n_distinct`` values in ``n_sampled`` valid cells."""
    span, n_valid = float(moments.high - moments.low + 1), float(moments.count)
    is_counter = moments.low in (0, 1) and n_distinct >= min(
        _MIN_UNIQUE_FRACTION * span, n_sampled / 2
    )
    if span > 2 and (is_identifier_name(name) or (_COUNTER_NAME.search(name) and is_counter)):
        return True
    if _AMBIGUOUS_NAME.search(name) or _ENTITY_NUMBER_NAME.search(name):
        is_nearly_unique = n_distinct >= _MIN_UNIQUE_FRACTION * n_sampled
        return bool(is_nearly_unique and n_distinct > 3 and span >= n_valid / 2)
    if n_distinct < n_sampled or span < n_valid / 2:
        return False
    # A sample of a very long table expects no collisions, but 1…n has a known variance.
    is_consecutive = span == n_valid > n_sampled and np.isclose(
        moments.variance, (n_valid**2 - 1) / 12, 1e-9
    )
    expected_collisions = n_distinct * (n_distinct - 1) / (2 * span)
    return bool(is_consecutive or expected_collisions >= _MIN_EXPECTED_COLLISIONS)
