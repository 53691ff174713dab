"""Choose the output type of numeric columns, so that no cell loses information."""

from decimal import Decimal

import numpy as np
import polars as pl

from colsift.io.files.cells.numbers import NumberFormat
from colsift.io.text_patterns import MISSING_MARKERS

#: A number without a plus sign, unit, flag or parentheses, and unlike the code "12E3".
_BARE_NUMBER = r"(?i)^[-−]?(?:[\d.,'’\s]+|[\d.,]+e[-+]\d+|\d[.,]\d+e\d+|inf(?:inity)?)$"


def list_notations(cells: pl.Series, fields: list[int], notation: NumberFormat) -> pl.DataFrame:
    """Describe how the flattened ``cells`` of ``fields`` are written, with a row for each way."""
    cell, literal = pl.col("cell"), pl.col("literal")
    integer = literal.cast(pl.Int64, strict=False)
    is_boolean = cell.str.contains("(?i)^(?:true|false)$")
    is_number = literal.is_not_null() & ~is_boolean
    is_decorated = is_number & ~cell.str.contains(_BARE_NUMBER)
    is_fixed_point = is_number & ~literal.str.contains("^0$|[eEfF]")
    n_decimals = literal.str.len_bytes() - literal.str.find(".", literal=True) - 1
    literals = notation.normalize(cells)
    frame = pl.LazyFrame({"cell": cells, "literal": literals, "rounded": _are_rounded(literals)})
    notations = frame.select(
        field=pl.Series(np.repeat(fields, len(cells) // len(fields))),
        boolean=is_boolean,
        number=is_number,
        float=is_number & (integer.is_null() | (literal == "-0")),
        large=~integer.is_between(-(2**53), 2**53),
        # Eurostat's ": c" is a missing value with a flag.
        lossy=pl.col("rounded") | is_decorated | cell.str.contains(r"^:.|^[-−]?0\d"),
        decimals=pl.when(is_fixed_point).then(n_decimals.fill_null(0)),
        trailing_zero=literal.str.contains(r"\.\d*0$"),
        marker=pl.when(literal.is_null() & ~cell.is_in(MISSING_MARKERS)).then(cell),
    )
    return notations.unique().collect()


def choose_types(notations: pl.DataFrame) -> dict[int, type[pl.DataType]]:
    """Find the fields whose cells can be reproduced from a boolean, an integer or a float.

    Floats need a fixed number of decimals, or the shortest digits either always or never with
    ``.0``. Otherwise distinct cells such as ``250.0`` and ``250.00`` might merge.
    """
    has = {name: pl.col(name).any() for name in ("boolean", "number", "float", "large", "lossy")}
    decimals = pl.col("decimals")
    # A single ".0" counts as padding only in a column that also has bare integers.
    is_padded = (pl.col("trailing_zero") & ((decimals > 1) | (decimals.min() == 0))).any()
    is_text = has["lossy"] | (pl.col("marker").drop_nulls().n_unique() > 1)
    is_text |= (has["boolean"] & has["number"]) | (has["float"] & has["large"])
    is_text |= is_padded & (decimals.min() < decimals.max()).fill_null(False)
    summary = notations.group_by("field").agg(has["boolean"], has["float"], text=is_text)
    return {
        field: pl.Boolean if is_boolean else pl.Float64 if is_float else pl.Int64
        for field, is_boolean, is_float, _ in summary.filter(~pl.col("text")).iter_rows()
    }


def _are_rounded(literals: pl.Series) -> pl.Series:
    """Test which numbers exceed Int64, or have digits that no float would be printed with."""
    is_long = (literals.str.len_bytes() > 16) & literals.cast(pl.Int64, strict=False).is_null()
    texts = literals.gather(long := is_long.fill_null(False).arg_true())
    suspects = (texts.cast(pl.Float64).cast(pl.String) != texts).arg_true()
    rounded = pl.zeros(len(literals), pl.Boolean, eager=True)
    return rounded.scatter(long.gather(suspects), list(map(_is_rounded, texts.gather(suspects))))


def _is_rounded(text: str) -> bool:
    if text.lstrip("+-").isdigit() or not np.isfinite(value := float(text)):
        return True
    exact, shortest = Decimal(text), Decimal(repr(value))
    return exact not in (shortest, Decimal(f"{value:.{len(exact.as_tuple().digits) - 1}e}"))
