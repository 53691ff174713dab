"""The input and the output of every selection method.

Column indices refer to `Candidates`, or to the `Dataset` for a method that takes categories.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from colsift.utils.arrays import Floats, Ints

if TYPE_CHECKING:
    from colsift.structure.analysis import StructureAnalysis


@dataclass(frozen=True, eq=False)
class Request:
    #: The number of columns to keep, including the required ones. None lets the method choose.
    size: int | None = None
    #: Indices of the columns that must be kept.
    required: Ints = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    #: Class codes of the sampled rows, -1 where unknown. Given only for ``judge="purity"``.
    classes: Ints | None = None


class Partner(NamedTuple):
    """The kept column on which a dropped column depends most strongly."""

    column: int
    correlation: float


@dataclass(frozen=True, eq=False)
class MethodResult:
    #: Indices of the kept columns in selection order, the required ones first.
    order: Ints
    #: The method's score of every column.
    scores: Floats
    #: Maps each column that is dropped as redundant to its partner.
    partners: dict[int, Partner] = field(default_factory=dict)
    #: Maps each relevant column that adds no information to the kept ones to its partner.
    covered: dict[int, Partner] = field(default_factory=dict)
    has_structure: bool | None = None
    #: The method's objective with 1, 2, … columns or components, where that sets the size.
    curve: tuple[float, ...] = ()
    #: Sentences to display to the user.
    notes: tuple[str, ...] = ()
    #: Method-specific results, as plain JSON values.
    details: dict[str, Any] = field(default_factory=dict)
    #: The analysis of the method `structure`, which clustering and evaluation reuse.
    findings: StructureAnalysis | None = None
