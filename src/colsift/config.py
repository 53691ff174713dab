"""The options that `select`, `cluster` and `compare` share, validated once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from colsift.errors import InputError
from colsift.io.read_options import ReadOptions
from colsift.options import SEED
from colsift.utils.seeds import draw_seed
from colsift.utils.time_estimates import DEFAULT_TIME_LIMIT_SECONDS

#: A column's name or position.
type ColumnKey = str | int
#: Column names, positions and patterns such as ``MT-*``.
type ColumnKeys = ColumnKey | Iterable[ColumnKey] | None

#: Each column's missing codes, or whether to detect them in all columns.
type MissingCodes = Mapping[Any, float | str | Iterable[float | str] | None] | bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Config:
    """The options of one run. `colsift.select` documents each; ``seed`` is its ``random_state``."""

    n_features: int | float | None = None
    min_cluster_size: int | float | None = None
    keep: ColumnKeys = None
    ignore: ColumnKeys = None
    only: ColumnKeys = None
    profile: ColumnKeys = None
    categorical: ColumnKeys | bool = True
    counts: bool | None = None
    missing_codes: MissingCodes = True
    batch: Any = None
    sample_weight: Any = None
    label: Any = None
    layer: str | None = None
    evidence: bool = False
    seed: int = 0
    n_jobs: int | None = None
    time_limit: float = DEFAULT_TIME_LIMIT_SECONDS
    read: ReadOptions | None = None
    report: str | os.PathLike[str] | None = None
    #: Type the columns as the release that wrote selection file version 2 did, to report on one.
    version_2_types: bool = False

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Validate the arguments of a public function, or the ``parameters`` of a selection.

        Keys that are not fields, such as a method's options, are ignored.
        """
        values = {
            field.name: arguments[field.name] for field in fields(cls) if field.name in arguments
        }
        for name in "n_features", "min_cluster_size":
            values[name] = _validate_size(name, arguments.get(name))
        values["seed"] = SEED.validate("random_state", draw_seed(arguments.get("random_state", 0)))
        return cls(**values)


def _validate_size(name: str, size: Any) -> int | float | None:
    """Convert the argument ``name`` to a built-in count or fraction."""
    if size is None:
        return None
    if isinstance(size, Integral):
        if not isinstance(size, bool) and int(size) >= 1:
            return int(size)
    elif isinstance(size, Real) and 0 < float(size) <= 1:
        return float(size)
    raise InputError(
        f"{name} must be a whole number of at least 1, or a fraction above 0 and at most 1, "
        f"not {size!r}."
    )
