"""Expand list and struct columns into scalar columns."""

from collections.abc import Mapping

import polars as pl

from colsift.io.files.limits import check_width
from colsift.io.schema import make_unique_names


def find_list_lengths(frame: pl.LazyFrame) -> dict[str, int]:
    """Map each column of equal-length numeric lists, such as embeddings, to that length."""
    lengths = {}
    for index, (name, dtype) in enumerate(frame.collect_schema().items()):
        if isinstance(dtype, pl.Array) and dtype.inner.is_numeric():
            lengths[name] = dtype.size
        elif isinstance(dtype, pl.List) and dtype.inner.is_numeric():
            # Select by index, because polars interprets some names as patterns.
            query = frame.select(pl.nth(index).list.len().drop_nulls().unique())
            if len(distinct_lengths := query.collect(engine="streaming")) == 1:
                lengths[name] = distinct_lengths.item()
    check_width(sum(lengths.values()))
    return {name: length for name, length in lengths.items() if length}


def expand_lists(frame: pl.LazyFrame, lengths: Mapping[str, int]) -> pl.LazyFrame:
    """Replace each column in ``lengths`` by its elements: ``name_0``, ``name_1`` and so on."""
    if not lengths:
        return frame
    names, expressions = list[str](), list[pl.Expr]()
    for index, (name, dtype) in enumerate(frame.collect_schema().items()):
        column = pl.nth(index)
        if name in lengths:
            elements = column.arr if isinstance(dtype, pl.Array) else column.list
            names += [f"{name}_{offset}" for offset in range(lengths[name])]
            expressions += map(elements.get, range(lengths[name]))
        else:
            names.append(name)
            expressions.append(column)
    return frame.select(map(pl.Expr.alias, expressions, make_unique_names(names), strict=True))


def expand_equal_lists(frame: pl.DataFrame) -> pl.DataFrame:
    return expand_lists(frame.lazy(), find_list_lengths(frame.lazy())).collect()


def expand_structs(frame: pl.DataFrame) -> pl.DataFrame:
    """Recursively replace each struct column by its fields, named ``column.field``."""
    while pl.Struct in frame.dtypes:
        columns: list[pl.Series] = []
        for column in frame:
            if column.dtype != pl.Struct:
                columns.append(column)
            elif column.struct.fields:
                fields = column.struct.unnest()
                columns += [field.alias(f"{column.name}.{field.name}") for field in fields]
        names = make_unique_names(column.name for column in columns)
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return frame
