"""Detect and transpose tables that have one feature in each row."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from colsift.errors import InputError, OptionName, format_message, format_names
from colsift.io.files.annotated import AnnotatedTable
from colsift.io.files.cells.table import CellTable
from colsift.io.files.limits import check_width
from colsift.io.matrices import MatrixTable
from colsift.io.schema import make_default_names
from colsift.io.table import Table
from colsift.io.text_patterns import are_dates
from colsift.utils.arrays import Ints, is_sparse

_TRANSPOSE_OPTION = OptionName("ReadOptions(transpose=True)", "--transpose")
#: Formats that always have their features in rows.
_TRANSPOSED_EXTENSIONS = (".gct", ".pcl", ".cdt")
#: The name of a column that lists features.
_FEATURE_COLUMN = re.compile(
    r"\W*(?:(?:gene|probe(?:[\W_]?set)?|transcript|protein|metabolite|feature|otu|asv|taxon"
    r"|ensembl(?:_gene)?|entrez(?:_gene)?|hugo|variable)s?(?:[\W_]?(?:ids?|names?|symbols?))?"
    r"|id_ref|(?:wave(?:length|number)|m/z|raman shift)(?:[\W_].*)?|wl|nm)",
    re.IGNORECASE,
)
#: Accession numbers of genes, transcripts and probes.
_FEATURE_ID = re.compile(r"ENS[A-Z]*[GT]\d{6}|N[MR]_\d{6}|ILMN_\d|cg\d{8}|(OTU|ASV)_?\d|.+_at$")
#: Numbered samples, their accession numbers, and cell barcodes.
_SAMPLE_ID = re.compile(
    r"(?i:(sample|patient|subject|donor|cell|mouse|rep(licate)?|ctrl|control|treated|tumou?r)"
    r"[\W_]?\d+$)|(GSM|[SE]RR)\d|TCGA\W|GTEX\W|[ACGT]{12}"
)
#: The name of a numeric column that identifies the rows, as gene IDs do.
_ID_COLUMN = re.compile(r"(?i:(^|[\W_])(id|gene|probe|feature|entrez|wavelength)s?$)|[a-z]I[dD]$")
#: The name of a numeric column that describes the features, and so is no sample.
_ANNOTATION_COLUMN = re.compile(
    r"(?i)(gene[\W_]?)?(chr(om(osome)?)?|start|end|stop|pos(ition)?|strand|length)|gweight|m/?z|rt"
)
#: The values of a table with more rows than this aren't inspected: it is rarely transposed.
_MAX_INSPECTED_ROWS = 100_000


def suggest_transpose(table: Table, extension: str) -> tuple[str, ...]:
    """Return a note if the format, the names or the shape indicate features in rows."""
    schema = table.schema
    numeric = np.flatnonzero(schema.numeric)
    names = [schema.names[column] for column in numeric[:200]]
    is_transposed = len(names) >= 2 and (
        extension in _TRANSPOSED_EXTENSIONS
        # The name isn't sufficient: a column of measurements may also be called "protein".
        or (_FEATURE_COLUMN.fullmatch(schema.names[0]) and _is_first_column_index(table))
        or 2 * sum(bool(_SAMPLE_ID.search(name)) for name in names) > len(names)
        or _has_transposed_shape(table, numeric)
    )
    note = t"Its rows look like features and its columns like samples. If so, use "
    return (format_message(t"{note}{_TRANSPOSE_OPTION}."),) if is_transposed else ()


def _has_transposed_shape(table: Table, numeric: Ints) -> bool:
    """Test for many labelled rows in a few columns of similar values, as samples have."""
    is_labelled = not table.schema.numeric[0] and len(table.schema.names) - len(numeric) <= 2
    if not is_labelled or not 10 * len(numeric) <= table.n_rows <= _MAX_INSPECTED_ROWS:
        return False
    labels = list(map(str, table.read_cells(0, np.arange(min(table.n_rows, 200)))))
    if 2 * sum(bool(_FEATURE_ID.match(label)) for label in labels) > len(labels):
        return True
    is_time_series = are_dates(labels) or table.schema.names[numeric[-1]].isdecimal()
    if is_time_series or len(numeric) < 4 or len(set(labels)) < 200:
        return False
    with suppress(InputError), np.errstate(all="ignore"):  # an invalid cell is reported later
        values = table.get_batches(numeric[:50], 1000)[0].load()[:1000]
        if not is_sparse(values) and len(values := values[np.isfinite(values).all(axis=1)]) > 1:
            # Samples share a scale, so the row means explain most of the variance.
            return bool(values.var(axis=1).mean() < 0.25 * values.var())
    return False


def _is_first_column_index(table: Table) -> bool:
    """Test whether the first column is mostly unique text, or strictly monotonic numbers."""
    if table.n_rows > _MAX_INSPECTED_ROWS and table.schema.numeric[0]:
        return False
    cells = table.read_cells(0, np.arange(min(table.n_rows, 200)))
    if not table.schema.numeric[0]:
        return 2 * len(set(cells)) > len(cells)
    if len(cells) < 8 or not all(isinstance(cell, int | float) for cell in cells):
        return False
    steps = np.diff(cells)
    return bool((steps > 0).all() or (steps < 0).all())


def transpose_table(table: Table) -> Table:
    """Transpose the sample columns. Row names become column names, and header rows columns."""
    schema = table.schema
    check_width(table.n_rows)
    name_column = _find_name_column(table)
    samples = _find_sample_columns(table, name_column)
    if isinstance(table, CellTable) and table.invalid_counts[samples].any():
        cell = table.describe_first_invalid_cell()  # ``ignore`` names only transposed columns
        raise InputError(f"{cell}, which is no number. Correct or empty it.")
    matrix = table.to_matrix(samples).T
    if not is_sparse(matrix) and ((np.abs(matrix) < 2**53) & (matrix == matrix.round())).all():
        matrix = matrix.astype(np.int64)  # or a count of 3 would be written as 3.0
    names: Sequence[str] = make_default_names(table.n_rows)
    if name_column is not None:
        labels = pl.concat(table.iter_text_frames(np.array([name_column])), how="vertical_relaxed")
        names = labels.to_series().cast(pl.String).fill_null("").to_list()
    result: Table
    if schema.named:
        # Extra header rows describe the samples, and can be the label.
        extra_rows = table.extra_header_rows if isinstance(table, CellTable) else []
        titles = ["sample", *(row[0] or row[name_column or 0] or "group" for row in extra_rows)]
        annotations = [
            pl.Series([row[column] or None for column in samples], dtype=pl.String)
            for row in (schema.names, *extra_rows)
        ]
        result = AnnotatedTable(matrix, annotations, [*titles, *names], range(len(titles)), (0,))
    else:
        result = MatrixTable(matrix, None if name_column is None else names)
    result.notes, result.paths = table.notes, table.paths
    if dropped := sorted(set(range(len(schema.names))) - {*samples.tolist(), name_column}):
        listed = format_names([schema.names[column] for column in dropped])
        result.notes += (f"Left out {listed}: a description of the features is no sample.",)
    return result


def _find_name_column(table: Table) -> int | None:
    """Find the feature names: row names, else the first text column, else a leading ID column."""
    schema = table.schema
    for column in (*schema.row_names, *np.flatnonzero(~schema.numeric).tolist()):
        return int(column)
    first = schema.names[0]
    if schema.named and (_ID_COLUMN.search(first) or _FEATURE_COLUMN.fullmatch(first)):
        return 0
    # A table may be sorted by its first sample, whose name differs from the next only in digits.
    stems = [re.sub(r"\d+", "", name) for name in schema.names[:2]]
    is_sample = len(stems) < 2 or (schema.named and stems[0] == stems[1])
    return 0 if not is_sample and _is_first_column_index(table) else None


def _find_sample_columns(table: Table, name_column: int | None) -> Ints:
    """Find the numeric columns from the longest consecutive run onward, except annotations."""
    names = table.schema.names
    numeric = [i for i in np.flatnonzero(table.schema.numeric).tolist() if i != name_column]
    runs = np.split(numeric, np.flatnonzero(np.diff(numeric) > 1) + 1)
    first = max(runs, key=len)[0] if numeric else 0
    samples = [i for i in numeric if i >= first and not _ANNOTATION_COLUMN.fullmatch(names[i])]
    samples = [i for i in samples if not _ID_COLUMN.search(names[i])]
    if not samples:
        raise InputError("It has no numeric columns to transpose.")
    return np.array(samples)
