"""The sampled cells that rules test, in the table's own units and levels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsift.inspection.rules import Condition
from colsift.preprocessing.encoding import Encoding, Number
from colsift.utils.arrays import Floats, Ints, Mask

#: A numeric column with at most this many distinct values has thresholds among those values.
_MAX_DISCRETE_VALUES = 20


class RuleColumn(NamedTuple):
    """One variable over the sampled rows."""

    name: str
    #: Numbers, or indices into `levels`. NaN is missing.
    values: Floats
    #: None for a number.
    levels: tuple[str, ...] | None = None
    #: Whether a condition must take consecutive values from either end.
    is_ordered: bool = True
    #: For one option of a multi-select column, that option. The values are then 0 and 1.
    option: str | None = None

    def build_condition(self, accepted: Floats, threshold: float) -> tuple[Condition, Mask]:
        """Return the condition that takes the distinct values ``accepted``, and its matching rows.

        For a number, ``threshold`` lies between those values and the others.
        """
        if self.option is not None:
            condition = Condition(self.name, "includes" if accepted[0] else "excludes", self.option)
        elif self.levels is not None:
            levels = tuple(self.levels[int(code)] for code in np.sort(accepted))
            condition = Condition(self.name, "in", levels)
        elif self._is_one_value(accepted):
            condition = Condition(self.name, "=", float(accepted[0]))
        elif accepted.max() <= threshold:
            return Condition(self.name, "<=", threshold), self.values <= threshold
        elif self.is_discrete:
            minimum = float(accepted.min())
            return Condition(self.name, ">=", minimum), self.values >= minimum
        else:
            return Condition(self.name, ">", threshold), self.values > threshold
        return condition, np.isin(self.values, accepted)

    def _is_one_value(self, accepted: Floats) -> bool:
        """Test for a value of a flag, or for 0 in a column without negative values."""
        distinct = np.unique(self.values[~np.isnan(self.values)])
        return len(accepted) == 1 and (len(distinct) == 2 or accepted[0] == distinct[0] == 0)

    @property
    def is_discrete(self) -> bool:
        distinct = np.unique(self.values[~np.isnan(self.values)])
        return len(distinct) <= _MAX_DISCRETE_VALUES and not (distinct % 1).any()


def iter_rule_columns(
    encoding: Encoding, numbers: Floats, codes: Sequence[Ints], boolean_names: Sequence[str] = ()
) -> Iterator[RuleColumn]:
    """Convert the unscaled ``numbers`` and the level ``codes`` of an `EncodedBlock`."""
    for number, values in zip(encoding.numbers, numbers, strict=True):
        values = np.where(np.isin(values, number.missing_codes), np.nan, values)
        if encoding.count_normaliser:
            yield RuleColumn(number.name, np.expm1(values))
        elif number.name in boolean_names:
            yield RuleColumn(number.name, values, ("false", "true"))
        else:
            yield _decode_number(number, values)
    for category, level_codes in zip(encoding.categories, codes, strict=True):
        # Pooled and unseen levels have no name that a condition could give.
        is_named = (level_codes >= 0) & (level_codes < len(category.levels))
        values = np.where(is_named, level_codes, np.nan)
        yield RuleColumn(category.title, values, tuple(category.level_names), is_ordered=False)


def _decode_number(number: Number, values: Floats) -> RuleColumn:
    """Undo the recoding of a survey column."""
    recoding = number.recoding
    if recoding is None:
        return RuleColumn(number.name, values)
    if recoding.delimiter:
        return RuleColumn(recoding.column, values, option=recoding.levels[0])
    empty_level = "(not asked)" if recoding.is_follow_up else "(empty)"
    if recoding.levels:
        return RuleColumn(number.name, values, (empty_level, *recoding.levels))
    is_empty = values == recoding.fill_value
    if recoding.is_flag:
        return RuleColumn(number.name, 1.0 - is_empty, (empty_level, "(filled)"))
    return RuleColumn(number.name, np.where(is_empty, np.nan, values))
