"""The files of a Parquet directory, and the columns in its hive-style ``key=value`` paths."""

import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from colsift.errors import InputError
from colsift.io.files.source import Source

#: A checksum, a summary or a marker such as ``_SUCCESS``, but not a partition ``_site=a``.
_HIDDEN_NAME = re.compile(r"\..*|_[^=]*")
_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"


def list_data_files(directory: Path) -> list[Path]:
    """List the Parquet files under ``directory`` in natural order: part.2 before part.10."""
    if (directory / "_delta_log").exists():
        raise InputError(
            "It is a Delta table, whose directory also holds deleted rows. "
            "In Python, pass polars.scan_delta(directory)."
        )
    paths = []
    for path in filter(Path.is_file, directory.rglob("*")):
        if not any(map(_HIDDEN_NAME.fullmatch, path.relative_to(directory).parts)):
            if Source(path, path.name).read_prefix(4) != b"PAR1":
                raise InputError(f"Its file {path.name!r} isn't Parquet. Name the files to read.")
            paths.append(path)
    if not paths:
        raise InputError("It is a directory with no files to read.")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), str(path)))


def parse_partitions(directory: Path, paths: list[Path]) -> list[pl.Series]:
    """Return a series for each key below ``directory``, with a value for each of ``paths``."""
    pairs = (
        (name.split("=", 1) for name in path.relative_to(directory).parent.parts if "=" in name)
        for path in paths
    )
    rows = [{unquote(key): unquote(value) for key, value in path_pairs} for path_pairs in pairs]
    frame = pl.DataFrame(rows, infer_schema_length=None)
    return [_infer_type(column.replace(_NULL_VALUE, None)) for column in frame]


def _infer_type(strings: pl.Series) -> pl.Series:
    """Convert only if every value keeps its spelling, so that ``007`` and ``7`` stay distinct."""
    for converted in (
        strings.cast(pl.Int64, strict=False),
        strings.cast(pl.Float64, strict=False),
        strings.str.to_date("%Y-%m-%d", strict=False),
        strings == "true",
    ):
        spelling = converted.cast(pl.String)  # pyarrow writes the float 1.0 as 1
        if strings.equals(spelling) or strings.equals(spelling.str.strip_suffix(".0")):
            return converted
    return strings
