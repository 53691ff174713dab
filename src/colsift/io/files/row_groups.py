"""Read the row counts of a Parquet file's row groups, which polars doesn't expose.

They are in the footer, in Thrift's compact protocol: see ``parquet.thrift`` in the format's
specification.
"""

from io import SEEK_CUR, SEEK_END, BytesIO
from pathlib import Path
from typing import Any

#: Thrift type IDs.
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_FIXED_BYTES = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}
_ROW_GROUPS_FIELD = 4  # of FileMetaData
_NUM_ROWS_FIELD = 3  # of RowGroup


def read_row_group_lengths(path: Path) -> list[int]:
    with path.open("rb") as file:
        file.seek(-8, SEEK_END)
        footer_bytes = int.from_bytes(file.read(4), "little")
        file.seek(-8 - footer_bytes, SEEK_END)
        footer = _read_value(BytesIO(file.read(footer_bytes)), _STRUCT)
    return [group[_NUM_ROWS_FIELD] for group in footer[_ROW_GROUPS_FIELD]]


def _read_value(stream: BytesIO, type_id: int) -> Any:
    """Decode an integer, a list, or a struct as a dict by field ID. Skip any other type."""
    if type_id in (_I16, _I32, _I64):
        zigzag = _read_varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if type_id == _STRUCT:
        fields, field_id = {}, 0
        while header := stream.read(1)[0]:
            id_delta, field_type = divmod(header, 16)
            field_id = field_id + id_delta if id_delta else _read_value(stream, _I16)
            # A boolean field is encoded in its type ID, and has no payload.
            fields[field_id] = field_type in (_TRUE, _FALSE) or _read_value(stream, field_type)
        return fields
    if type_id in (_LIST, _SET):
        length, item_type = divmod(stream.read(1)[0], 16)
        length = length if length < 15 else _read_varint(stream)
        return [_read_value(stream, item_type) for _ in range(length)]
    stream.seek(_read_varint(stream) if type_id == _BINARY else _FIXED_BYTES[type_id], SEEK_CUR)
    return None


def _read_varint(stream: BytesIO) -> int:
    value = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        value |= (byte & 127) << shift
        shift += 7
    return value | byte << shift
