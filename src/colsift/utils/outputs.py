"""Write files atomically, and refuse to overwrite an input or a file of another kind."""

import os
import re
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from colsift.errors import InputError
from colsift.utils import temp_files

type PathLike = str | os.PathLike[str]

#: The length of the file prefix that `FileKind.signature` is matched against.
_SIGNATURE_BYTES = 4096


@dataclass(frozen=True)
class Checksum:
    """Identifies an input that was read from a pipe, and so has no path."""

    size: int
    crc: int

    @classmethod
    def from_path(cls, path: Path) -> Self:
        crc = 0
        with path.open("rb") as file:
            while block := file.read(2**20):
                crc = zlib.crc32(block, crc)
        return cls(path.stat().st_size, crc)


class UnknownFiles:
    """Stands for the inputs of a lazy query that doesn't reveal them. Any file could be one."""


#: A path is a file, a directory, or ``-`` for standard input.
type Input = PathLike | Checksum | UnknownFiles


@dataclass(frozen=True)
class FileKind:
    """A type of output file. An output may overwrite only a file of the same kind."""

    #: For error messages, such as "an HTML page".
    description: str
    extensions: tuple[str, ...] = ()
    #: A regular expression that matches the start of such a file, whatever its extension.
    signature: bytes | None = None

    def matches(self, path: Path) -> bool:
        """Whether the file is empty, or has this kind's signature or extension."""
        with path.open("rb") as file:
            prefix = file.read(_SIGNATURE_BYTES)
        if not prefix or (self.signature and re.match(self.signature, prefix)):
            return True
        return path.resolve().name.lower().endswith(self.extensions)


PAGE = FileKind("an HTML page", (".html", ".htm"), rb"(?i)\s*<!doctype html")
#: Recognised by signature only, because tables and settings also use the ``.json`` extension.
SAVED_RESULT = FileKind("a result that colsift saved", (), rb'(?s)\s*\{.*"colsift_version"')


def check_destinations(
    outputs: Iterable[tuple[PathLike | None, FileKind]], inputs: Iterable[Input] = ()
) -> None:
    """Raise `InputError` if an output path is unusable or would lose data. None is skipped."""
    sources, targets = list(inputs), set()
    for path, kind in outputs:
        if path is None:
            continue
        if (target := os.path.realpath(path)) in targets:
            raise InputError("Two outputs have the same name. Give each a different path.")
        targets.add(target)
        with _translate_write_errors(path):
            _check_destination(Path(path), kind, sources)


def _check_destination(target: Path, kind: FileKind, inputs: Iterable[Input]) -> None:
    if not target.parent.is_dir():
        raise InputError(f"Can't write {target}: the directory {target.parent} doesn't exist.")
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"Can't write {target}: it is a directory or a device. Name a file.")
    for source in inputs:
        if isinstance(source, UnknownFiles):
            raise InputError(
                f"{target} exists, and the lazy query doesn't reveal whether it is an input. "
                "Choose another output name, or delete the file."
            )
        if _is_input_file(source, target):
            raise InputError(
                f"{target} is an input, and would be lost. Choose another output name."
            )
    if not kind.matches(target):
        raise InputError(
            f"{target} exists and is not {kind.description}, so it would be lost. "
            "Choose another output name."
        )


def _is_input_file(source: PathLike | Checksum, target: Path) -> bool:
    """Whether ``target`` is the input ``source``, a link to it, or a file inside it."""
    if isinstance(source, Checksum):
        return source.size == target.stat().st_size and source == Checksum.from_path(target)
    if os.fspath(source) == "-":
        with suppress(AttributeError, OSError, ValueError):  # stdin is closed, or is no file
            return os.path.samestat(os.fstat(sys.stdin.fileno()), target.stat())
        return False
    path = Path(source).expanduser()
    files = path.rglob("*") if path.is_dir() else [path]
    return any(file.exists() and target.samefile(file) for file in files)


@contextmanager
def write_atomically(
    path: PathLike, kind: FileKind, inputs: Iterable[Input] = ()
) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` only if the block raises no exception."""
    check_destinations([(path, kind)], inputs)
    target = Path(path).resolve()
    temporary_path = temp_files.track(target.with_name(f".colsift-{secrets.token_hex(6)}.part"))
    with _translate_write_errors(path):
        try:
            temporary_path.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary_path)
            yield temporary_path
            temporary_path.replace(target)
        finally:
            temp_files.remove(temporary_path)


@contextmanager
def _translate_write_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error
