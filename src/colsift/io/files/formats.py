"""Detect a file's format from its content, since extensions are often wrong."""

import re
from pathlib import Path

from colsift.errors import InputError
from colsift.io.files.source import Source

_BOM = rb"(?:\xef\xbb\xbf)?"
#: For each supported format, a pattern that matches the start of its files.
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x08\x0e-\x1f]|ARROW1\0\0|\xff\xff\xff\xff",
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04[\s\S]{26}[^\0/]*?\.npy",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "matlab": rb"MATLAB \d\.\d MAT-file",
    "h5ad": rb"\x89HDF",
    "matrix_market": rb"%%MatrixMarket",
    "arff": _BOM + rb"(?:\s++|%[^\r\n]*+)*+@(?i:relation|attribute)\s",
    "json": _BOM + rb'\s*(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*+"\s*:',
    "sav": rb"\$FL[23]@",
    "por": rb"[\s\S]{40}ASCII SPSS PORT FILE",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
#: The formats of files that match no signature.
_EXTENSIONS = {".arff": "arff", ".mat": "matlab", ".por": "por"}
_EXTENSIONS |= dict.fromkeys((".json", ".jsonl", ".ndjson"), "json")
#: Extensions whose files must match a signature.
_SIGNED_SUFFIX = r"\.(parquet|arrow|feather|np[yz]|xlsx|h5ad|mtx|z?sav|dta|sas7bdat|xpt)"

#: The group captures the sample name, with which repositories such as GEO prefix each file name.
TENX_MATRIX = re.compile(r"(?!\.)(.*)matrix\.mtx(?:\.gz)?")

_UNSUPPORTED_ARCHIVES = {
    "a tar archive": rb"[\s\S]{257}ustar[\0 ]",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "compressed with LZ4": rb"\x04\x22\x4d\x18",
    "compressed with Unix compress": rb"\x1f\x9d",
}
_UNSUPPORTED_FORMATS = {
    "an R data file": rb"RD[ABX]\d\n|[BX]\n\0\0\0",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb"[\s\S]{8}DUCK[\s\S]\0",
    "an Access database": rb"\0\x01\0\0Standard (?:Jet|ACE) DB",
    "an ORC file": rb"ORC[\0-\x08\x0a-\x1f][\s\S]{0,200}\0",
    "an Avro file": rb"Obj\x01",
    "a Feather file of version 1": rb"FEA1\0",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "a flow cytometry (FCS) file": rb"FCS\d\.\d {4}",
    "a FITS file": rb"SIMPLE  = ",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*",
    "HTML or XML": _BOM + rb"\s*<(?i:\?xml|!doctype|html|table)[\s>]",
}
_REJECTED_SUFFIX = r"\.(pkl|pickle|joblib|xml|html|rd[sa]|rdata|orc|dbf|docx|pptx|numbers|jmp|pt)"


def detect_format(source: Source) -> str:
    """Return the key of the file's format, or raise `InputError` if it is unsupported."""
    if source.path.is_dir():
        return "tenx" if list_tenx_matrices(source.path) else "parquet"
    prefix = source.read_prefix(2**16)
    if archive := _match_signature(_UNSUPPORTED_ARCHIVES, prefix):
        raise InputError(f"It is {archive}, which colsift doesn't open. Extract it first.")
    unsupported = _match_signature(_UNSUPPORTED_FORMATS, prefix)
    hint = "Save the table as CSV, Parquet or xlsx."
    if re.fullmatch(_REJECTED_SUFFIX, source.extension):
        detail = f", and this is {unsupported}" if unsupported else ""
        raise InputError(f"colsift doesn't read {source.extension} files{detail}. {hint}")
    if file_format := _match_signature(_SIGNATURES, prefix):
        return file_format
    if unsupported:
        raise InputError(f"It is {unsupported}, which colsift doesn't read. {hint}")
    if re.fullmatch(_SIGNED_SUFFIX, source.extension):
        raise InputError(f"It has no {source.extension} signature: it is damaged or misnamed.")
    return _EXTENSIONS.get(source.extension, "delimited")


def list_tenx_matrices(directory: Path) -> list[str]:
    return sorted(path.name for path in directory.iterdir() if TENX_MATRIX.fullmatch(path.name))


def _match_signature(patterns: dict[str, bytes], prefix: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, prefix)), None)
