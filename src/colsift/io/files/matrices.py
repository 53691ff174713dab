"""Read files that hold one matrix: NumPy's ``.npy`` and ``.npz``, Matrix Market and MATLAB."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from colsift.errors import InputError
from colsift.io.containers import open_table
from colsift.io.files.limits import check_width
from colsift.io.files.sheet_lookup import choose_table
from colsift.io.files.source import Source, check_archive, convert_parser_errors, iter_blocks
from colsift.io.matrices import MatrixTable
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.utils.arrays import Matrix, is_sparse
from colsift.utils.memory import require_memory

_MEMORY_REMEDY = "Save it as Parquet, which is read in batches."
_INTEGER_BYTES = b"0123456789- \t\r\n"
_REAL_BYTES = _INTEGER_BYTES + b"+.eEnNaAiIfFtTyY"  # with nan and infinity


def read_npy(source: Source, options: ReadOptions) -> Table:
    with convert_parser_errors(".npy file of numbers"):
        array = np.asarray(np.load(source.path, mmap_mode="r", allow_pickle=False))
    if array.dtype.names and array.ndim == 1:
        with convert_parser_errors("record array"):
            table = open_table(array)
        table.notes = ("a NumPy record array",)
        return table
    return build_matrix_table(array, "a NumPy array", options.transpose)


def read_npz(source: Source, options: ReadOptions) -> Table:
    with convert_parser_errors(".npz file"), source.path.open("rb") as file:
        require_memory(check_archive(source), "Unpacking it", _MEMORY_REMEDY)
        archive = np.load(file, allow_pickle=False)
        if "format" not in archive or "shape" not in archive:
            return _choose_matrix(archive, "array", "a NumPy archive", options)
        from scipy import sparse

        matrix = sparse.load_npz(source.path)
    return build_matrix_table(matrix, "a SciPy matrix", options.transpose)


def load_matrix_market(source: Source) -> Matrix:
    from scipy import io

    with convert_parser_errors("Matrix Market file"):
        source = _normalize_numbers(source)
        n_rows, n_columns, n_entries, *_ = io.mminfo(source.path)
        if n_entries > source.path.stat().st_size:
            raise ValueError("it has fewer entries than its header says")
        require_memory(32 * n_entries, f"A matrix of {n_rows:,} × {n_columns:,}", _MEMORY_REMEDY)
        return io.mmread(source.path, spmatrix=False)


def _normalize_numbers(source: Source) -> Source:
    """Validate the entries, and rewrite them if SciPy's parser would misread them.

    It silently ends a number at the first unexpected character, as in the integer ``1e+05`` or
    Fortran's ``1.5D+02``. It crashes on a zero byte, and without a final newline.
    """
    with source.path.open("rb") as file:
        header = [file.readline()]
        while header[-1].lstrip()[:1] in (b"%", b"") and (line := file.readline()):
            header.append(line)
        start, symbols, block = file.tell(), set[int](), header[-1]
        is_integer = b"integer" in header[0].lower()
        for block in iter_blocks(file):
            symbols.update(block.translate(None, _INTEGER_BYTES if is_integer else _REAL_BYTES))
        if not symbols <= set(_REAL_BYTES + b"dD") or b"\0" in b"".join(header):
            raise ValueError("it has an entry that is not a number")
        if not symbols and block.endswith(b"\n"):
            return source
        if not (block.endswith(b"\n") or block.rstrip()[-1:].isdigit()):
            raise ValueError("its last line is truncated")
        if symbols:
            header[0] = re.sub(rb"(?i)(unsigned-)?integer", b"real", header[0])
        file.seek(start)
        entries = (block.translate(bytes.maketrans(b"dD", b"ee")) for block in iter_blocks(file))
        return source.with_content(chain(header, entries, [b"\n"]))


def read_matlab(source: Source, options: ReadOptions) -> Table:
    from scipy import io

    if source.read_prefix(10) == b"MATLAB 7.3":
        raise InputError("It is in MATLAB's 7.3 format. Save it again with save(..., '-v7').")
    with convert_parser_errors("MATLAB file"), source.path.open("rb") as file:
        dense_shapes = [shape for _, shape, kind in io.whosmat(file) if kind != "sparse"]
        cell_count = sum(np.prod(shape, dtype=float) for shape in dense_shapes)
        require_memory(8 * cell_count, "It", _MEMORY_REMEDY)
        variables = io.loadmat(file, spmatrix=False)
    return _choose_matrix(variables, "variable", "MATLAB", options)


def _choose_matrix(
    variables: Mapping[str, Any], noun: str, file_format: str, options: ReadOptions
) -> Table:
    """Open the requested variable, or else the only matrix. Vectors such as labels don't count."""
    arrays = {name: array for name, array in variables.items() if hasattr(array, "dtype")}
    matrix_names = [
        name
        for name, array in arrays.items()
        if array.ndim == 2 and min(array.shape) > 1 and array.dtype.kind in "biuf"
    ]
    name = choose_table(noun, list(arrays), matrix_names, options.sheet)
    return build_matrix_table(arrays[name], f"{noun} {name!r} of {file_format}", options.transpose)


def build_matrix_table(matrix: Matrix, description: str, transpose: bool) -> Table:
    """Validate the shape and indices of a file's matrix. ``description`` becomes the first note."""
    matrix = matrix.T if transpose else matrix
    check_width(matrix.shape[-1] if matrix.ndim == 2 else 0)
    if is_sparse(matrix):
        description += ", sparse"
        n_rows = matrix.shape[0]
        require_memory(16 * n_rows, f"A matrix of {n_rows:,} rows", _MEMORY_REMEDY)
    else:
        matrix = matrix.astype(matrix.dtype.newbyteorder("="), copy=False)
    # SciPy doesn't check bounds, so an index out of range would crash the process.
    if hasattr(matrix, "check_format"):
        with convert_parser_errors("sparse matrix"):
            matrix.check_format(full_check=True)
    table = MatrixTable(matrix)
    table.notes = (description,)
    return table
