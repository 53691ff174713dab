"""The schema and migrations of the selection file, and its conversion to and from `Selection`."""

import json
import math
from copy import deepcopy
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from colsift._version import __version__
from colsift.export.encoding_file import EncodingRecord, deserialize_encoding, serialize_encoding
from colsift.export.versioning import Document, FileFormat
from colsift.preprocessing.reasons import Column, ColumnKind, Reason

if TYPE_CHECKING:
    from colsift.results.selection import Selection


class ColumnRecord(TypedDict):
    name: str
    kept: bool
    score: float | None
    reason: str
    partner: str | None
    correlation: float | None
    kind: str | None


class SelectionFile(TypedDict):
    """docs/saved-files.md describes each key."""

    format_version: int
    colsift_version: str
    kept: list[str]
    kept_keys: NotRequired[list[str | int | float | bool | list[str | int | float | bool]]]
    method: str
    parameters: dict[str, Any]
    n_rows: int
    named: bool
    indices: list[int]
    has_structure: bool | None
    details: dict[str, Any]
    label_scores: dict[str, Any] | None
    evidence: dict[str, Any] | None
    notes: list[str]
    curve: list[float]
    columns: list[ColumnRecord]
    encoding: EncodingRecord | None


def _migrate_version_1(document: Document) -> Document:
    """Add ``kind`` and ``encoding``. In version 1, only numeric columns had scores."""
    columns = [
        {"kind": None if column["score"] is None else "number"} | column
        for column in document["columns"]
    ]
    return document | {"columns": columns, "encoding": None}


def _migrate_version_2(document: Document) -> Document:
    """Change nothing: version 3 adds optional keys, whose absence gives the old behaviour."""
    return document


SELECTION_FORMAT = FileFormat(
    "selection", SelectionFile, migrations=(_migrate_version_1, _migrate_version_2)
)


def serialize_selection(selection: Selection) -> SelectionFile:
    # The JSON round trip turns the tuples of a MultiIndex into lists.
    keys = json.loads(json.dumps(selection.kept_keys))
    record = SelectionFile(
        format_version=SELECTION_FORMAT.version,
        colsift_version=__version__,
        kept=selection.kept_names,
        kept_keys=keys,
        method=selection.method,
        parameters=deepcopy(selection.parameters),
        n_rows=selection.n_rows,
        named=selection.named,
        indices=list(selection.indices),
        has_structure=selection.has_structure,
        details=deepcopy(selection.details),
        label_scores=deepcopy(selection.label_scores),
        evidence=deepcopy(selection.evidence),
        notes=list(selection.notes),
        curve=list(selection.curve),
        columns=list(map(serialize_column, selection.columns)),
        encoding=serialize_encoding(selection.encoding) if selection.encoding else None,
    )
    if keys is None:
        del record["kept_keys"]
    return record


def read_selection_fields(document: Document) -> dict[str, Any]:
    """Return the arguments of `Selection` from a parsed selection file of any version."""
    record = SELECTION_FORMAT.read(document)
    columns = tuple(map(_deserialize_column, record["columns"]))
    indices, kept_names, encoding = record["indices"], record["kept"], record["encoding"]
    if (
        not indices
        or sorted(indices) != [index for index, column in enumerate(columns) if column.kept]
        or kept_names != [columns[index].name for index in indices]
    ):
        raise ValueError("'kept', 'indices' and 'columns' disagree")
    kept_keys = None
    if "kept_keys" in record:
        kept_keys = tuple(tuple(k) if isinstance(k, list) else k for k in record["kept_keys"])
        if len(kept_keys) != len(indices):
            raise ValueError("'kept_keys' doesn't match 'kept'")
    return {
        "method": record["method"],
        "parameters": record["parameters"],
        "n_rows": record["n_rows"],
        "named": record["named"],
        "indices": indices,
        "columns": columns,
        "has_structure": record["has_structure"],
        "curve": tuple(record["curve"]),
        "notes": tuple(record["notes"]),
        "details": record["details"],
        "label_scores": record["label_scores"],
        "evidence": record["evidence"],
        "kept_keys": kept_keys,
        "encoding": deserialize_encoding(encoding, set(kept_names)) if encoding else None,
    }


def is_plain_key(key: Any) -> bool:
    """Whether a frame's column key can be saved in ``kept_keys`` and loaded unchanged."""
    parts = key if isinstance(key, tuple) else [key]
    return all(
        isinstance(part, str | int) or (isinstance(part, float) and math.isfinite(part))
        for part in parts
    )


def serialize_column(column: Column) -> ColumnRecord:
    return ColumnRecord(
        name=column.name,
        kept=column.kept,
        score=column.score,
        reason=column.reason.value,
        partner=column.partner,
        correlation=column.correlation,
        kind=None if column.kind is None else column.kind.value,
    )


def _deserialize_column(record: ColumnRecord) -> Column:
    return Column(
        name=record["name"],
        kept=record["kept"],
        score=record["score"],
        reason=Reason(record["reason"]),
        partner=record["partner"],
        correlation=record["correlation"],
        kind=None if record["kind"] is None else ColumnKind(record["kind"]),
    )
