"""What a selection records about each column."""

from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    """Why a column was kept or dropped. Each member equals its value, such as ``"low-score"``."""

    SELECTED = "selected"
    REQUIRED = "required"
    REDUNDANT = "redundant"
    COVERED = "covered"
    LOW_SCORE = "low-score"
    CONSTANT = "constant"
    MOSTLY_MISSING = "mostly-missing"
    IDENTIFIER = "identifier"
    FREE_TEXT = "free-text"
    NOT_NUMERIC = "not-numeric"
    IGNORED = "ignored"
    LABEL = "label"
    BATCH = "batch"
    WEIGHT = "weight"

    def __repr__(self) -> str:
        return repr(self.value)


class ColumnKind(StrEnum):
    """The type of a column. Each member equals its string value."""

    NUMBER = "number"
    COUNT = "count"
    CATEGORY = "category"
    #: Text that isn't used as a category.
    TEXT = "text"
    #: Dates, times, lists and other types.
    OTHER = "other"

    def __repr__(self) -> str:
        return repr(self.value)


class Column(NamedTuple):
    """The outcome of a selection for one input column."""

    name: str
    kept: bool
    #: None for a column that was excluded before the method ran.
    score: float | None
    reason: Reason
    #: For a redundant or covered column: the most associated kept column, and their association.
    partner: str | None = None
    correlation: float | None = None
    #: None only in a selection file of version 1, which did not record it.
    kind: ColumnKind | None = None
