"""Read Weka's ARFF, dense or sparse, and KEEL's ``.dat``, which differs only in its header."""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np
import polars as pl

from colsift.errors import InputError, format_count
from colsift.io.files.annotated import AnnotatedTable
from colsift.io.files.cells.chunks import FrameChunk, build_frame
from colsift.io.files.cells.layout import Layout
from colsift.io.files.cells.numbers import NumberFormat, parse_floats
from colsift.io.files.cells.parsing import ChunkParser
from colsift.io.files.cells.table import CellTable
from colsift.io.files.encoding import LineError, as_utf8, iter_lines
from colsift.io.files.limits import check_width
from colsift.io.files.source import Source
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.utils.memory import require_memory

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|[a-z]+)", re.IGNORECASE)
#: A value and its comma. In a sparse row an index precedes the value.
_VALUE = re.compile(rf"(\s*+(?:\d++\s++)?{_QUOTED}\s*+|[^,]*+),")
_ROW_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]*+\{\s*[-+\d.eE]+\s*\}$")
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{]){_QUOTED}|[^%])*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
#: The number of cells that are parsed at a time.
_CHUNK_CELLS = 2**20


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    #: Its value in a sparse row that omits it.
    default: str
    is_date: bool = False


def read(source: Source, options: ReadOptions) -> Table:
    source, _, encoding_notes = as_utf8(source, options.encoding)
    require_memory(8 * source.path.stat().st_size, "Holding it", "Convert it to Parquet or CSV.")
    with source.path.open("rb") as file:
        numbered = enumerate(map(_strip_comment, iter_lines(file)), 1)
        lines = ((number, line) for number, line in numbered if line)
        attributes = list(_parse_header(lines))
        check_width(len(attributes))
        rows = dict(lines)
    if not rows or not attributes:
        raise InputError("It needs @attribute lines, then @data, then rows.")
    weight_notes = []
    for number, line in rows.items():
        if line.endswith("}") and (weight := _ROW_WEIGHT.search(line)):
            rows[number] = line[: weight.start()]
            weight_notes = ["Left out the weights of the rows: every row counts once."]
    if any(line.startswith("{") for line in rows.values()):
        table, summary = _build_sparse_table(attributes, rows), "sparse ARFF"
    else:
        table, summary = _build_dense_table(source.name, attributes, rows), "ARFF"
    table.notes = (summary, *encoding_notes, *table.notes, *weight_notes)
    return table


def _strip_comment(line: str) -> str:
    """Remove surrounding white space, and everything from a ``%`` outside quotes."""
    content = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (content[0] if content else line).strip()


def _parse_header(lines: Iterator[tuple[int, str]]) -> Iterator[_Attribute]:
    """Consume the numbered lines up to ``@data``, and yield the attributes that they declare."""
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            return
        if keyword in ("@relation", "@inputs", "@input", "@outputs", "@output"):
            continue
        match = _ATTRIBUTE.match(line)
        name, datatype = (_unquote(match[1]), match[2]) if match else ("", "")
        if datatype.startswith("{"):
            levels = [_unquote(level) for level in _split_values(datatype[1:-1])]
            # Two numbers, such as {0,1}, are a flag. More are category codes.
            is_flag = len(levels) <= 2 and not parse_floats(pl.Series(levels)).has_nulls()
            yield _Attribute(name, is_flag, levels[0])
        elif datatype.lower() in ("numeric", "real", "integer"):
            yield _Attribute(name, True, "0")
        elif datatype.lower() in ("string", "date"):
            yield _Attribute(name, False, "", datatype.lower() == "date")
        else:
            raise LineError(number, f"is no supported attribute: {line[:60]!r}.")


def _split_values(text: str) -> list[str]:
    return _VALUE.findall(text + ",") if "'" in text or '"' in text else text.split(",")


def _unquote(value: str) -> str:
    """Remove quotes and escapes. A missing value becomes ``""``."""
    value = value.strip()
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value[1:-1])
    return "" if value in ("?", "<null>") else value


def _parse_dense_row(number: int, line: str, width: int) -> list[str]:
    cells = _split_values(line)
    if len(cells) == 1 and width > 1:  # Weka also accepts tabs and spaces between values
        cells = re.findall(rf"{_QUOTED}|\S+", line)
    if len(cells) < width or any(map(str.strip, cells[width:])):
        n_values, n_attributes = format_count(len(cells), "value"), format_count(width, "attribute")
        raise LineError(number, f"has {n_values}, and the header has {n_attributes}.")
    return list(map(_unquote, cells[:width]))


def _build_dense_table(name: str, attributes: Sequence[_Attribute], rows: dict[int, str]) -> Table:
    width = len(attributes)
    parser, parts = ChunkParser([NumberFormat()] * width), []
    for numbers in batched(rows, max(_CHUNK_CELLS // width, 64), strict=False):
        frame = build_frame([_parse_dense_row(n, rows[n], width) for n in numbers], width)
        parts.append(parser.parse(FrameChunk(frame, np.array(numbers))))
    names, is_numeric, _, is_date = zip(*attributes, strict=True)
    layout = Layout(list(names), width, declared_numeric=np.array(is_numeric))
    return CellTable(name, parts, parser, layout, np.array(is_date))


def _parse_sparse_row(number: int, line: str, width: int) -> dict[int, str]:
    """Return a row's values by column index. A sparse file may also contain dense rows."""
    if not line.startswith("{"):
        return dict(enumerate(_parse_dense_row(number, line, width)))
    if not line.endswith("}"):
        raise LineError(number, "isn't a whole sparse row: it has no closing brace.")
    entries = {}
    for entry in filter(str.strip, _split_values(line[1:-1])):
        match = re.fullmatch(r"\s*([0-9]{1,9})\s+(\S.*)", entry)
        if not match or int(match[1]) >= width or int(match[1]) in entries:
            expected = f"an unused column index below {width:,}, and a value"
            raise LineError(number, f"has {entry.strip()[:40]!r}. Expected {expected}.")
        entries[int(match[1])] = _unquote(match[2])
    return entries


def _build_sparse_table(attributes: Sequence[_Attribute], rows: dict[int, str]) -> Table:
    """Build a CSR matrix of the numeric attributes, with the others as annotations."""
    from scipy import sparse

    names, is_numeric, defaults, is_date = zip(*attributes, strict=True)
    matrix_columns = {c: index for index, c in enumerate(np.flatnonzero(is_numeric).tolist())}
    texts: dict[int, list[str | None]] = {c: [] for c in range(len(names)) if not is_numeric[c]}
    # An omitted nominal attribute has its first level, which may be non-zero.
    nonzero_defaults = {c: defaults[c] for c in matrix_columns if float(defaults[c])}
    data, indices, indptr = array("d"), array("i"), [0]
    for number, line in rows.items():
        entries = nonzero_defaults | _parse_sparse_row(number, line, len(names))
        for column, cells in texts.items():
            cells.append(entries.pop(column, defaults[column]) or None)
        for column, value in entries.items():
            try:
                data.append(float(value or "nan"))
            except ValueError:
                cell = f"line {number:,} has {value[:80]!r}"
                raise InputError(f"Column {names[column]!r} holds numbers, but {cell}.") from None
            indices.append(matrix_columns[column])
        indptr.append(len(data))
    matrix = sparse.csr_array((data, indices, indptr), shape=(len(rows), len(matrix_columns)))
    annotations = [pl.Series(cells, dtype=pl.String) for cells in texts.values()]
    table = AnnotatedTable(matrix, annotations, names, list(texts))
    table.schema = replace(table.schema, text=~np.logical_or(is_numeric, is_date))
    return table
