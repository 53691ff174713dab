"""Read SPSS, Stata and SAS files. Columns with value labels become categories."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from colsift.errors import InputError, format_names
from colsift.io.files.formats import detect_format
from colsift.io.files.limits import check_width
from colsift.io.files.source import Source, convert_parser_errors
from colsift.io.polars_frames import PolarsTable
from colsift.io.read_options import ReadOptions
from colsift.io.schema import normalize_name
from colsift.io.table import Table
from colsift.io.text_patterns import MISSING_MARKERS
from colsift.utils.memory import require_memory

_PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
#: Peak bytes per cell in pyreadstat, which creates a Python object for each.
_CELL_BYTES = 48
#: Each program's display formats for dates and times. pyreadstat converts only the commonest.
_DATE_FORMATS = {
    "SPSS": r"([AEJS]?DATE(TIME)?|YMDHMS|[DM]?TIME|MOYR|QYR|WKYR|WKDAY|MONTH)[\d.]*",
    "Stata": r"%-?(t[cCdwmqhyb]|d).*",
    "SAS": r"(DATE(TIME|AMPM)?|TIME(AMPM)?|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYMON"
    r"|MONYY|YEAR|DAY|MONTH|QTRR?|(MON|DOW)NAME|(WORD|WEEK)DAT[EX]|WEEK([UVW]|DAY)|JUL(IAN|DAY)"
    r"|TOD|HHMM|HOUR|MMSS|MDYAMPM|(DT|[BE]8601|IS8601|NLDAT|NLTIM|EURDF)[A-Z]+)[\d.]*",
}


def read(source: Source, options: ReadOptions) -> Table:
    file_format = detect_format(source)
    frame, metadata, value_labels = _parse_file(source, file_format, options.encoding)
    columns, partly_labelled = [], []
    for column in frame:
        if column.dtype == pl.String:
            column = column.replace("", None)  # these formats store missing text as ""
        if labels := value_labels.get(column.name):
            values = column.drop_nulls().unique().to_list()
            is_nominal = metadata.variable_measure.get(column.name) == "nominal"
            is_labelled = [value in labels for value in values]
            if column.dtype == pl.String or all(is_labelled) or (is_nominal and any(is_labelled)):
                column = _apply_labels(column, values, labels)
            elif any(is_labelled):
                partly_labelled.append(column.name)
        columns.append(column)
    table = PolarsTable(pl.DataFrame(columns))
    stored_types = map(metadata.readstat_variable_types.get, frame.columns)
    is_float32 = np.array([stored_type == "float" for stored_type in stored_types], dtype=bool)
    program, formats = _PROGRAMS[file_format], metadata.original_variable_types
    dates = {name for name in formats if re.fullmatch(_DATE_FORMATS[program], formats[name] or "")}
    schema = table.schema.with_coded_columns(dates, are_categories=False)
    table.schema = replace(schema, low_precision=schema.numeric & is_float32)
    table.notes = (f"{program} data",)
    if partly_labelled:
        table.notes += (
            f"Read {format_names(partly_labelled)} as numbers, because only some values have "
            "labels. A code for no answer, such as 99, counts as a number unless it is declared "
            "missing.",
        )
    return table


def _parse_file(
    source: Source, file_format: str, encoding: str | None
) -> tuple[pl.DataFrame, Any, dict[str, dict[Any, str]]]:
    """Return the data, pyreadstat's metadata, and the value labels by column name."""
    program = _PROGRAMS[file_format]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"Reading {program} files needs pyreadstat: pip install 'colsift[stats]'."
        ) from None

    parse = getattr(pyreadstat, f"read_{file_format}")
    arguments = {"output_format": "polars"}
    if encoding and file_format != "por":
        arguments["encoding"] = encoding
    with convert_parser_errors(f"{program} file"):
        _, metadata = parse(source.path, metadataonly=True, **arguments)
        check_width(metadata.number_columns)
        # Some formats don't store their row count.
        cell_count = (metadata.number_rows or 0) * metadata.number_columns
        cell_count = cell_count or source.path.stat().st_size // 8
        require_memory(_CELL_BYTES * cell_count, "Holding it", "Convert it to Parquet or CSV.")
        frame, metadata = parse(source.path, **arguments)
        if file_format != "sas7bdat" or not (catalog := _find_catalog(source.path)):
            return frame, metadata, metadata.variable_value_labels
        label_sets = pyreadstat.read_sas7bcat(catalog, **arguments)[1].value_labels
    set_names = metadata.variable_to_label
    return frame, metadata, {name: label_sets.get(key, {}) for name, key in set_names.items()}


def _find_catalog(path: Path) -> Path | None:
    """Find the separate file in which SAS stores value labels."""
    candidates = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
    return next(filter(Path.is_file, candidates), None)


def _apply_labels(column: pl.Series, values: list[Any], labels: Mapping[Any, str]) -> pl.Series:
    """Replace each of ``values`` by its label, or by its string form if it has none.

    The code is appended to a label that could be taken for another one or for a missing cell.
    """
    codes = {value: str(value).removesuffix(".0") for value in (*labels, *values)}
    texts = {value: labels.get(value) or code for value, code in codes.items()}
    key_counts = Counter(map(_normalize_label, texts.values()))
    key_counts.update(set(map(_normalize_label, ["", *MISSING_MARKERS])))
    for value in filter(labels.get, values):
        if key_counts[_normalize_label(texts[value])] > 1:
            texts[value] += f" ({codes[value]})"
    new_values = [texts[value] for value in values]
    return column.replace_strict(values, new_values, default=None, return_dtype=pl.String)


def _normalize_label(label: str) -> str:
    try:
        return str(float(label))
    except ValueError:
        return " ".join(normalize_name(label).split())
