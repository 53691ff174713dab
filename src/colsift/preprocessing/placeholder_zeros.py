"""Detect zeros that stand for missing cells, such as a blood pressure of 0.

Most zeros are real, so a zero is a placeholder only if nothing speaks against it.
"""

import re
from collections.abc import Callable

import numpy as np

from colsift.preprocessing.row_contrast import are_alike_in_features
from colsift.summaries.moments import Moments
from colsift.utils.arrays import Floats, Mask

#: The least mean and the least minimum of the other values, in their standard deviations.
_MIN_MEAN = 3
_MIN_GAP = 1
#: With fewer distinct values, zero may be a level of a scale, or a free plan beside a few prices.
_MIN_DISTINCT_COUNT = 12
_MAX_ZERO_SHARE = 0.3
#: The least ratio of mean to standard deviation that those bounds allow, with the zeros included.
_MIN_OVERALL_MEAN = 1.25
#: An amount of money, time or events, of which a row may really have none.
_AMOUNT_WORD = re.compile(
    r"(?:amount|amt|balance|bonus|charge|cost|count|day|deposit|discount|duration|earning|expense"
    r"|fare|fee|hour|income|loan|minute|month|num|number|paid|pay|payment|pension|premium|price|qty"
    r"|quantity|rent|revenue|salary|sale|spend|spending|spent|tax|tip|total|usage|visit|wage|week)s?"
)
#: The words of ``monthly_fee``, ``MonthlyFee`` and ``MONTHLY FEE``.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_amount_name(name: str) -> bool:
    return any(_AMOUNT_WORD.fullmatch(word.lower()) for word in _WORD.findall(name))


def may_have_placeholder_zeros(moments: Moments) -> Mask:
    """Mark the columns that are worth reading for `has_placeholder_zeros`."""
    stds = np.sqrt(moments.squares / np.maximum(moments.count, 1))
    is_candidate: Mask = (moments.low == 0) & (moments.mean > _MIN_OVERALL_MEAN * stds)
    return is_candidate


def has_placeholder_zeros(values: Floats, get_other_features: Callable[[], Floats]) -> bool:
    """Test whether the zeros lie far below the other values, and in rows like all others."""
    is_zero, is_measured = values == 0, values > 0
    measurements = values[is_measured]
    return bool(
        not (values < 0).any()
        and 1 < is_zero.sum() <= _MAX_ZERO_SHARE * (is_zero | is_measured).sum()
        and len(np.unique(measurements)) >= _MIN_DISTINCT_COUNT
        and measurements.mean() > _MIN_MEAN * measurements.std()
        and measurements.min() > _MIN_GAP * measurements.std()
        and are_alike_in_features(get_other_features(), is_zero, is_measured)
    )
