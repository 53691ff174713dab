"""Resolve the column names and patterns of a `Config` to positions."""

import fnmatch
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from colsift.config import ColumnKeys, Config, MissingCodes
from colsift.errors import InputError, OptionName, format_names
from colsift.io.schema import Schema, normalize_name
from colsift.utils.arrays import Ints

MISSING_CODES_OPTION = OptionName("missing_codes", "--missing-codes")
_GLOB_SYNTAX = re.compile(r"[*?]|\[.+\]")


@dataclass(frozen=True, eq=False)
class Roles:
    """The positions of the columns that the user gave each role."""

    keep: tuple[int, ...]
    ignore: tuple[int, ...]
    #: None if every column is eligible.
    only: tuple[int, ...] | None
    #: Those among `ignore` that a report describes.
    profile: tuple[int, ...]
    label: int | None
    batch: int | None
    weight: int | None
    #: An array with one value per row, if the labels, batches or weights are not a column.
    external_labels: Any
    external_batches: Any
    external_weights: Any
    #: The columns that are declared categorical. None if categories are not used at all.
    categorical: tuple[int, ...] | None
    #: Annotations that ``keep`` names. They are written to outputs, but are not in a selection.
    kept_annotations: tuple[int, ...]
    #: The stated missing codes. An empty tuple states that the column has none.
    missing_codes: dict[int, tuple[float | str, ...]]

    @classmethod
    def from_config(cls, config: Config, schema: Schema, n_rows: int) -> Self:
        kept, ignored = find_columns(schema, config.keep), find_columns(schema, config.ignore)
        profiled = {
            position: is_explicit
            for position, is_explicit in find_columns(schema, config.profile).items()
            if is_explicit or position not in ignored  # A pattern must not disclose those.
        }
        ignored |= profiled
        # An explicit name overrides a pattern, but two names or two patterns conflict.
        if conflicts := [index for index in sorted(kept) if kept[index] == ignored.get(index)]:
            names = format_names([schema.names[position] for position in conflicts])
            role = "profiled" if conflicts[0] in profiled else "ignored"
            raise InputError(f"{names} can't be both kept and {role}.")
        keep = [position for position in kept if not ignored.get(position)]
        declared = None if isinstance(config.categorical, bool) else config.categorical
        return cls(
            keep=tuple(position for position in keep if position < schema.n_columns),
            ignore=tuple(position for position in ignored if not kept.get(position)),
            only=None if config.only is None else tuple(find_columns(schema, config.only)),
            profile=tuple(position for position in profiled if not kept.get(position)),
            label=schema.get_position(config.label) if _is_key(config.label) else None,
            batch=schema.get_position(config.batch) if _is_key(config.batch) else None,
            weight=schema.get_position(config.sample_weight)
            if _is_key(config.sample_weight)
            else None,
            external_labels=validate_row_values("label", config.label, n_rows),
            external_batches=validate_row_values("batch", config.batch, n_rows),
            external_weights=validate_row_values("sample_weight", config.sample_weight, n_rows),
            categorical=None
            if config.categorical is False
            else tuple(find_columns(schema, declared)),
            kept_annotations=tuple(position for position in keep if position >= schema.n_columns),
            missing_codes=_resolve_missing_codes(schema, config.missing_codes),
        )

    @property
    def has_weights(self) -> bool:
        return self.weight is not None or self.external_weights is not None

    def get_ignored_positions(self, n_columns: int) -> set[int]:
        """Return the columns that are in ``ignore``, or outside both ``only`` and ``keep``."""
        if self.only is None:
            return set(self.ignore)
        return set(range(n_columns)).difference(self.only, self.keep).union(self.ignore)

    def get_missing_levels(self, position: int) -> tuple[str, ...]:
        """Return a column's stated codes as text."""
        return tuple(map(str, self.missing_codes.get(position, ())))

    def get_numeric_codes(self, positions: Ints) -> dict[int, tuple[float, ...]]:
        """Return the stated codes of those numeric columns that have any."""
        return {
            position: tuple(map(float, codes))
            for position, codes in self.missing_codes.items()
            if codes and position in positions
        }

    def to_arguments(self, schema: Schema) -> dict[str, Any]:
        """Return the arguments that reproduce these roles, with patterns expanded to names."""

        def get_names(positions: Iterable[int]) -> list[str]:
            return [schema.names[position] for position in positions]

        arguments: dict[str, Any] = {
            "keep": get_names(self.keep + self.kept_annotations),
            "ignore": get_names(index for index in self.ignore if index not in self.profile),
            "label": None if self.label is None else schema.names[self.label],
        }
        if self.only is not None:
            arguments["only"] = get_names(self.only)
        if self.profile:
            arguments["profile"] = get_names(self.profile)
        if self.batch is not None:
            arguments["batch"] = schema.names[self.batch]
        if self.has_weights:  # None records that the weights were values, which are not saved.
            arguments["sample_weight"] = None if self.weight is None else schema.names[self.weight]
        if self.categorical != ():
            arguments["categorical"] = get_names(self.categorical or ()) or False
        if self.missing_codes:
            arguments["missing_codes"] = {
                schema.names[position]: list(codes)
                for position, codes in self.missing_codes.items()
            }
        return arguments


def _resolve_missing_codes(
    schema: Schema, stated: MissingCodes
) -> dict[int, tuple[float | str, ...]]:
    """Expand the patterns, which an explicit name overrides, and convert the codes."""
    if isinstance(stated, bool):
        return {}
    if not isinstance(stated, Mapping):
        raise InputError(
            "missing_codes must be True, False or a dict such as {'age': [998, 999]}, "
            f"not {stated!r}."
        )
    by_pattern: dict[int, tuple[float | str, ...]] = {}
    by_name: dict[int, tuple[float | str, ...]] = {}
    for key, value in stated.items():
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        codes: list[Any] = [] if value is None else list(value) if is_list else [value]  # type: ignore[arg-type]
        for position, is_explicit in find_columns(schema, [key]).items():
            converted = list(map(_convert_code if schema.numeric[position] else str, codes))
            if is_explicit and None in converted:
                raise InputError(
                    t"{MISSING_CODES_OPTION} must give finite numbers for the numeric column "
                    t"{schema.names[position]!r}, not {value!r}."
                )
            valid_codes = tuple(code for code in converted if code is not None)
            (by_name if is_explicit else by_pattern)[position] = valid_codes
    return dict(sorted((by_pattern | by_name).items()))


def _convert_code(code: Any) -> float | None:
    """Return a finite number, as an int if it is whole, or else None."""
    try:
        number = float(code)
    except TypeError, ValueError:
        return None
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number


def _is_key(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def validate_row_values(role: str, values: Any, n_rows: int) -> Any:
    """Return ``values`` as an array of one value per row, or None if it is None or a column key."""
    if values is None or _is_key(values):
        return None
    if (array := np.asarray(values)).shape != (n_rows,):
        raise InputError(
            f"{role} must name one column, or hold one value for each of the {n_rows:,} rows."
        )
    return array


def find_columns(schema: Schema, keys: ColumnKeys) -> dict[int, bool]:
    """Map each matched position, in the order given, to whether it was named without a pattern."""
    if keys is None:
        return {}
    is_explicit: dict[int, bool] = {}
    for key in keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]:
        if isinstance(key, str) and schema.find(key) is None and _GLOB_SYNTAX.search(key):
            for position in _match_pattern(schema, key):
                is_explicit.setdefault(position, False)
        else:
            is_explicit[schema.get_position(key)] = True
    return is_explicit


def _match_pattern(schema: Schema, pattern: str) -> list[int]:
    """Match case-sensitively, and if that finds nothing, case-insensitively."""
    names = schema.names[: schema.n_columns]
    for normalise in (str, normalize_name):
        regex = re.compile(fnmatch.translate(normalise(pattern)))
        if positions := [index for index, name in enumerate(names) if regex.match(normalise(name))]:
            return positions
    raise InputError(f"There is no column {pattern!r}, and none matches it as a pattern.")
