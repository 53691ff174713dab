"""Read Cell Ranger's matrices, transposed from a row per gene to a column per gene."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from colsift.errors import InputError, format_count, format_message, format_names
from colsift.io.files.annotated import build_cell_table
from colsift.io.files.formats import TENX_MATRIX, list_tenx_matrices
from colsift.io.files.hdf5 import open_node, read_dataset
from colsift.io.files.matrices import build_matrix_table, load_matrix_market
from colsift.io.files.sheet_lookup import choose_table, find_name
from colsift.io.files.source import Source, convert_parser_errors, open_source
from colsift.io.read_options import SHEET_OPTION, ReadOptions
from colsift.io.schema import make_unique_names
from colsift.io.stored_matrices import open_stored_matrix
from colsift.io.table import Table

_DEFAULT_FEATURE_TYPE = "Gene Expression"


def find_matrix_groups(file: Any) -> list[str]:
    """List an HDF5 file's matrices: ``matrix``, or before Cell Ranger 3 one for each genome."""
    return [
        name
        for name, node in file.items()
        if hasattr(node, "keys") and "barcodes" in node and "indptr" in node
    ]


def read_h5(source: Source, file: Any, options: ReadOptions) -> Table:
    """``options.sheet`` chooses the feature type, or before Cell Ranger 3 the genome."""
    groups = find_matrix_groups(file)
    if "features" in (group := file[groups[0]]):
        names, types = (read_dataset(group["features"][key]) for key in ("name", "feature_type"))
        requested_type = options.sheet
    else:
        group = file[choose_table("genome", groups, groups, options.sheet)]
        names, types, requested_type = read_dataset(group["gene_names"]), None, None
    matrix = open_stored_matrix(partial(open_node, source, group.name), transpose=True)
    return _build_table(matrix, names, types, read_dataset(group["barcodes"]), requested_type)


def read_directory(source: Source, options: ReadOptions) -> Table:
    names = list_tenx_matrices(source.path)
    # The same matrix may be present both compressed and uncompressed.
    if len({name.removesuffix(".gz") for name in names}) > 1:
        raise InputError(f"It holds several matrices: {format_names(names)}. Name those to read.")
    return _read_tenx_mtx(open_source(str(source.path / names[0])), options)


def read_mtx(source: Source, options: ReadOptions) -> Table:
    """Read a Matrix Market file, as 10x data if its header, name or sibling files indicate so."""
    header = source.read_prefix(2**12)
    if (
        b"\n%metadata_json" in header
        or (Path(source.name).name == "matrix.mtx.gz" and b"coordinate" in header)
        or _find_sibling(source, "features", "genes") is not None
    ):
        return _read_tenx_mtx(source, options)
    if options.sheet is not None:
        raise InputError(t"It has no sheets or variables for {SHEET_OPTION} to choose from.")
    return build_matrix_table(load_matrix_market(source), "Matrix Market", options.transpose)


def _read_tenx_mtx(source: Source, options: ReadOptions) -> Table:
    siblings = _find_sibling(source, "features", "genes"), _find_sibling(source, "barcodes")
    features, barcodes = (None if path is None else _read_tsv(path) for path in siblings)
    matrix = load_matrix_market(source)
    # Other pipelines write the same three files with a row for each cell.
    has_cells_in_rows = features is not None and matrix.shape[0] != len(features) == matrix.shape[1]
    table = build_matrix_table(matrix, "a 10x matrix", transpose=not has_cells_in_rows)
    if features is None:
        table.notes = (
            "a 10x matrix, transposed to have a column for each gene",
            "There is no features.tsv in its directory, so the genes have no names.",
        )
    else:
        table = _build_table(
            table,
            features[:, min(1, features.width - 1)].to_list(),  # the symbol, after the ID
            features[:, 2].to_list() if features.width > 2 else None,
            list(map(str, range(table.n_rows))) if barcodes is None else barcodes[:, 0].to_list(),
            options.sheet,
        )
    table.paths = tuple(filter(None, siblings))
    return table


def _find_sibling(source: Source, *stems: str) -> Path | None:
    """Find ``<prefix><stem>.tsv[.gz]`` in the directory of ``<prefix>matrix.mtx[.gz]``."""
    path = Path(source.name).expanduser()
    if (match := TENX_MATRIX.fullmatch(path.name)) is None:
        return None
    names = (f"{match[1]}{stem}.tsv{suffix}" for stem in stems for suffix in (".gz", ""))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _read_tsv(path: Path) -> pl.DataFrame:
    with convert_parser_errors(f"10x matrix, because of {path.name}"):
        text = b"".join(open_source(str(path)).iter_blocks())
        return pl.read_csv(
            text, separator="\t", has_header=False, quote_char=None, infer_schema=False
        )


def _build_table(
    matrix: Table,
    names: Sequence[str],
    feature_types: Sequence[str] | None,
    barcodes: Sequence[str],
    requested_type: str | None,
) -> Table:
    """Keep one feature type, since antibody and peak counts aren't on the scale of genes."""
    if (len(barcodes), len(names)) != (matrix.n_rows, matrix.schema.n_columns):
        raise InputError(
            f"Its matrix has {format_count(matrix.schema.n_columns, 'feature')} and "
            f"{format_count(matrix.n_rows, 'cell')}, "
            f"but {len(names):,} and {len(barcodes):,} are named."
        )
    feature_types = list(map(str, feature_types or [_DEFAULT_FEATURE_TYPE] * len(names)))
    choices = list(dict.fromkeys(feature_types))
    default_type = _DEFAULT_FEATURE_TYPE if _DEFAULT_FEATURE_TYPE in choices else choices[0]
    chosen_type = find_name("feature type", choices, requested_type or default_type)
    columns = np.flatnonzero(np.array(feature_types) == chosen_type)
    genes = make_unique_names(names, "-")
    table = build_cell_table(
        matrix, [genes[index] for index in columns], [("obs_names", pl.Series(barcodes))], columns
    )
    table.notes = (f"{chosen_type!r} of a 10x matrix, with a row for each cell",)
    if skipped := format_names([choice for choice in choices if choice != chosen_type]):
        note = t"Left out the features of type {skipped}; {SHEET_OPTION} chooses a type."
        table.notes += (format_message(note),)
    return table
