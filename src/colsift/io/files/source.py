"""An input file, zip member or stream as decompressed bytes on disk that can be read repeatedly."""

import os
import re
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO
from zipfile import ZipFile

from colsift.errors import InputError
from colsift.io.files.limits import MAX_LINE_BYTES, check_decompressed_size, check_line_length
from colsift.io.files.sheet_lookup import choose_table
from colsift.io.read_options import ReadOptions
from colsift.utils import temp_files
from colsift.utils.dask_cluster import is_connected
from colsift.utils.outputs import Checksum

#: The size of one read, which is small enough for the CPU cache.
BLOCK_BYTES = 2**18

#: The magic bytes of each module of the standard `compression` package.
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY", "lzma": rb"\xfd7zXZ\0"}
_SIGNATURES["zstd"] = rb"\x28\xb5\x2f\xfd"
#: Members that identify an Office or OpenDocument file, which is also a zip archive.
_DOCUMENT_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
#: Directories, and the metadata files of operating systems.
_IGNORED_MEMBER = re.compile(r"/$|(^|/)(__MACOSX/|\.[^./]|Thumbs\.db$)")
_DOCUMENTATION = re.compile(
    r"(^|/)(read_?me|licen[cs]e|metadata|codebook|index$)|\.(md|pdf|docx?|html?|names)$", re.I
)


@dataclass(eq=False)
class Source:
    """A file at an absolute path. A temporary copy is deleted along with its `Source`."""

    path: Path
    #: The path as the user gave it.
    name: str
    is_copy: bool = False
    #: Its name inside a zip archive.
    member: str | None = None
    #: For input from a pipe: identifies the file that was redirected into it.
    pipe_checksum: Checksum | None = None

    @property
    def extension(self) -> str:
        """In lower case, without a compression suffix."""
        return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", (self.member or self.name).lower())).suffix

    @property
    def is_worker_readable(self) -> bool:
        """Whether Dask workers can read it. They have no access to local temporary copies."""
        return is_connected() and not self.is_copy

    def read_prefix(self, n_bytes: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(n_bytes)

    def iter_blocks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter_blocks(file)

    def with_content(self, blocks: Iterable[bytes]) -> Source:
        """Return a source of the same name, backed by a temporary file that holds ``blocks``."""
        descriptor, path = tempfile.mkstemp(prefix="colsift-")
        copy = replace(self, path=temp_files.track(Path(path)), is_copy=True)
        remove = weakref.finalize(copy, temp_files.remove, copy.path)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(blocks)
        except BaseException:
            remove()
            raise
        return copy


def open_source(name: str) -> Source:
    """Open a directory, or a file in decompressed form. ``-`` is standard input."""
    source = Source(Path(name).expanduser().absolute(), name)
    if name == "-" or source.path.is_fifo():
        blocks = iter_blocks(sys.stdin.buffer) if name == "-" else source.iter_blocks()
        source = source.with_content(blocks)
        source.pipe_checksum = Checksum.from_path(source.path)
    elif not source.path.exists():
        raise InputError("There is no such file.")
    elif source.path.is_dir():
        return source
    elif not source.path.is_file():
        raise InputError("It is a device. Name the files to read.")
    return decompress(source)


def decompress(source: Source) -> Source:
    """Return a decompressed copy, or ``source`` itself if it isn't compressed."""
    prefix = source.read_prefix(16)
    for module, signature in _SIGNATURES.items():
        if re.match(signature, prefix):
            source = source.with_content(_iter_decompressed(source.path, module))
    if not source.path.stat().st_size:
        raise InputError("It is empty.")
    return source


def extract_member(source: Source, options: ReadOptions) -> tuple[Source, ReadOptions]:
    """Return an archive's table and the options that apply to it. Other sources are unchanged."""
    if source.path.is_dir() or source.read_prefix(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return source, options
    with convert_parser_errors("zip archive"), ZipFile(source.path) as archive:
        names = [name for name in archive.namelist() if not _IGNORED_MEMBER.search(name)]
        is_npz = bool(names) and all(name.endswith(".npy") for name in names)
        if is_npz or _DOCUMENT_MEMBERS.intersection(names):
            return source, options
        check_archive(source)
        tables = [name for name in names if not _DOCUMENTATION.search(name)]
        # With only one table, ``sheet`` may refer to a sheet of that workbook.
        sheet_is_member = len(tables) != 1 or options.sheet in names
        name = choose_table("file", names, tables, options.sheet if sheet_is_member else None)
        if archive.getinfo(name).flag_bits & 1:
            raise InputError("It is encrypted with a password. Extract it first.")
        with archive.open(name) as member:
            source = source.with_content(iter_blocks(member))
    source.member = PurePosixPath(name).name
    return decompress(source), replace(options, sheet=None) if sheet_is_member else options


def iter_blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, BLOCK_BYTES), b"")


def _iter_decompressed(path: Path, module: str) -> Iterator[bytes]:
    size = 0
    with path.open("rb") as compressed, convert_parser_errors("compressed file"):
        for block in iter_blocks(import_module(f"compression.{module}").open(compressed)):
            size += len(block)
            check_decompressed_size(size, compressed.tell())
            yield block


def read_line(file: BinaryIO) -> bytes:
    line = file.readline(MAX_LINE_BYTES + 1)
    check_line_length(len(line))
    return line


def check_archive(source: Source) -> int:
    """Return a zip archive's decompressed size in bytes, or raise if it exceeds the limit."""
    with ZipFile(source.path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_decompressed_size(size, source.path.stat().st_size)
    return size


@contextmanager
def convert_parser_errors(format_name: str) -> Iterator[None]:
    """Convert any exception of a parser, including a Rust panic, to `InputError`."""
    try:
        yield
    except InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"It is not a whole, valid {format_name}: {cause!r}.") from error


@contextmanager
def add_file_context(name: str) -> Iterator[None]:
    """Prefix the file's name to any `InputError` or `OSError` that the block raises."""
    prefix = f"Can't read {'standard input' if name == '-' else repr(name)}."
    try:
        yield
    except InputError as error:
        if str(error).startswith(prefix):  # nested use
            raise
        raise InputError(t"{prefix} {error.message}") from error
    except OSError as error:
        raise InputError(f"{prefix} {error.strerror or error}.") from error
