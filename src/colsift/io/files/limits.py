"""Limits on the size of the input. Each is far above real use, and is checked early."""

from colsift.errors import InputError

MAX_COLUMNS = 2_000_000
MAX_LINE_BYTES = 64 * 2**20
#: A file may decompress to this size, or to `MAX_COMPRESSION_RATIO` times its own if that is more.
MAX_DECOMPRESSED_BYTES = 512 * 2**20
MAX_COMPRESSION_RATIO = 400


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"It has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}. Split it.")


def check_line_length(n_bytes: int) -> None:
    if n_bytes > MAX_LINE_BYTES:
        hint = "Look for a quote that is never closed, or save the table as Parquet."
        raise InputError(f"A line exceeds the limit of {MAX_LINE_BYTES // 2**20} MiB. {hint}")


def check_decompressed_size(n_bytes: int, n_compressed_bytes: int) -> None:
    if n_bytes > max(MAX_DECOMPRESSED_BYTES, MAX_COMPRESSION_RATIO * n_compressed_bytes):
        raise InputError(
            f"It decompresses to more than {MAX_DECOMPRESSED_BYTES // 2**20} MiB and more than "
            f"{MAX_COMPRESSION_RATIO} times its size, which is the limit. "
            "If it is a table, save it without compression."
        )
