"""Arrow data: the column roles in its schema, and the types that polars can't represent."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from struct import unpack_from
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from colsift.io.polars_frames import PolarsTable
from colsift.io.schema import Schema, make_unique_names

#: Matches the name of an Arrow type that polars rejects, or can't write as text.
_UNSUPPORTED_TYPE = re.compile(r"extension<|list_view<|union<|interval|decimal256|run_end|tz=[+-]")
#: Matches the pandas dtypes that are restored only from a file's pandas metadata.
_PANDAS_ONLY_TYPE = re.compile(r"U?Int|Float|boolean|period|interval|.*\[pyarrow]")


class ArrowMetadata(NamedTuple):
    """What polars drops from an Arrow schema."""

    index_names: list[str]
    categorical_names: set[str]
    #: Whether a column has a dtype that pandas restores only from the metadata.
    has_pandas_types: bool

    def assign_roles(self, schema: Schema) -> Schema:
        """Mark a pandas index as row names, and dictionary-encoded numbers as categories."""
        # Other writers keep pandas' name for an index without its metadata.
        index_names = dict.fromkeys([*self.index_names, "__index_level_0__"])
        row_names = [schema.positions[name] for name in index_names if name in schema.positions]
        schema = schema.with_coded_columns(self.categorical_names, are_categories=True)
        return replace(schema, row_names=tuple(row_names))


def parse_arrow_metadata(message: bytes, pandas_json: str = "{}") -> ArrowMetadata:
    """Parse a serialised schema, if any, without pyarrow. See Arrow's ``Schema.fbs``."""

    def follow(offset: int) -> int:
        """Add the 32-bit integer at ``offset`` to it: a relative pointer, or a length."""
        return offset + int(unpack_from("<I", message, offset)[0])

    def get_member(table: int, slot: int) -> int:
        """Return the offset of a FlatBuffers table's member, or 0 if it is absent."""
        vtable = table - unpack_from("<i", message, table)[0]
        slot_count = unpack_from("<H", message, vtable)[0] // 2 - 2
        offset = slot < slot_count and unpack_from("<H", message, vtable + 4 + 2 * slot)[0]
        return follow(table + offset) if offset else 0

    def iter_items(vector: int) -> Iterator[int]:
        item_count = follow(vector) - vector if vector else 0
        return (follow(vector + 4 + 4 * index) for index in range(item_count))

    def get_string(table: int, slot: int) -> str:
        start = get_member(table, slot)
        return message[start + 4 : follow(start) + 4].decode(errors="replace") if start else ""

    categorical_names = set()
    if message:
        schema = get_member(follow(8 if message.startswith(b"\xff" * 4) else 4), 2)
        fields, pairs = iter_items(get_member(schema, 1)), iter_items(get_member(schema, 2))
        categorical_names = {get_string(field, 0) for field in fields if get_member(field, 4)}
        pandas_json = {get_string(p, 0): get_string(p, 1) for p in pairs}.get("pandas", pandas_json)
    pandas = json.loads(pandas_json)
    columns = pandas.get("columns", [])
    categorical_names |= {c["name"] for c in columns if c.get("pandas_type") == "categorical"}
    return ArrowMetadata(
        [name for name in pandas.get("index_columns", []) if isinstance(name, str)],
        categorical_names,
        any(_PANDAS_ONLY_TYPE.match(str(column.get("numpy_type"))) for column in columns),
    )


def assign_ordered_levels(schema: Schema, data: Any) -> Schema:
    """Read the levels of the ordered dictionary columns from a pyarrow table or batch."""
    ordered_levels = {}
    for field, column in zip(data.schema, data.columns, strict=True):
        is_enum = b"_PL_ENUM" in b"".join(field.metadata or ())  # polars marks all as ordered
        if getattr(field.type, "ordered", False) and not is_enum:
            array = column.combine_chunks() if hasattr(column, "chunks") else column
            levels = pl.Series(array.dictionary).cast(pl.String)
            ordered_levels[schema.positions[field.name]] = tuple(levels)
    return replace(schema, ordered_levels=ordered_levels)


def open_arrow_table(
    data: Any, transform: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame
) -> PolarsTable:
    """Open a pyarrow table or batch. A column of an unsupported type is text, and isn't ranked."""
    import pyarrow as pa
    import pyarrow.compute

    metadata = parse_arrow_metadata(data.schema.serialize().to_pybytes())
    names, unsupported_names = make_unique_names(data.column_names), []
    stored = converted = pa.table(data).rename_columns(list(names))
    for index, column in enumerate(stored.columns):
        if not _UNSUPPORTED_TYPE.search(str(column.type)):
            continue
        if pa.types.is_run_end_encoded(column.type):
            column = pa.compute.run_end_decode(column)
        elif pa.types.is_decimal256(column.type):
            column = column.cast(pa.float64())
        elif pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp(column.type.unit, "UTC"))
        else:
            texts = [None if cell is None else str(cell) for cell in column.to_pylist()]
            column = pa.array(texts, pa.string())
            unsupported_names.append(names[index])
        converted = converted.set_column(index, names[index], column)
    table = PolarsTable(transform(pl.DataFrame(converted)))
    schema = assign_ordered_levels(metadata.assign_roles(table.schema), converted)
    table.schema = replace(schema, text=schema.text & ~np.isin(schema.names, unsupported_names))
    stored = stored.replace_schema_metadata(data.schema.metadata)
    table.read_arrow = lambda _: iter([stored])
    return table
