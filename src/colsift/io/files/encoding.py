"""Convert text in any encoding to UTF-8."""

import codecs
from collections.abc import Iterator
from functools import partial
from string.templatelib import Template
from typing import BinaryIO

from colsift.errors import InputError, format_message
from colsift.io.files.source import BLOCK_BYTES, Source, read_line
from colsift.io.read_options import ENCODING_OPTION

#: The encoding is detected from this many bytes at the start of a file.
SAMPLE_BYTES = 2**23

#: The encodings that are detected, and their display names.
_ENCODINGS = {"utf-8": "UTF-8", "utf-16": "UTF-16", "cp1252": "Windows-1252"}
_ENCODING_HINT = t"If it is text, give its encoding with {ENCODING_OPTION}."
_NOT_TEXT_MESSAGE = t"It is neither a known table format nor text. {_ENCODING_HINT}"


class LineError(InputError):
    """An error at a line. A caller that started in mid-file corrects the line number."""

    def __init__(self, line: int, reason: str | Template) -> None:
        super().__init__(t"Line {line:,} {reason}")
        self.line, self.reason = line, reason


def as_utf8(source: Source, requested: str | None) -> tuple[Source, str, list[str]]:
    """Return the text as UTF-8 with line feeds, its encoding's name, and a note on any guess."""
    try:
        encoding = codecs.lookup(requested or _detect_encoding(source)).name
        "".encode(encoding)  # rejects binary codecs such as "hex"
    except LookupError:
        raise InputError(t"{ENCODING_OPTION} names no text encoding: {requested!r}.") from None
    prefix = source.read_prefix(BLOCK_BYTES)
    if encoding != "utf-8" or prefix.count(b"\r") > 2 * prefix.count(b"\n"):
        source = source.with_content(_transcode(source, encoding))
    if b"\0" in source.read_prefix(8) or source.read_prefix(512).count(b"\0") > 2:
        raise InputError(_NOT_TEXT_MESSAGE)
    name = _ENCODINGS.get(encoding, encoding)
    note = t"The text was read as {name}. If names look garbled, use {ENCODING_OPTION}."
    return source, name, [] if requested or encoding == "utf-8" else [format_message(note)]


def _detect_encoding(source: Source) -> str:
    from charset_normalizer import from_bytes

    sample = source.read_prefix(SAMPLE_BYTES)
    if len(sample) == SAMPLE_BYTES:
        # An even offset beside a separator splits no character, in UTF-8 or in UTF-16.
        sample = sample[: (max(map(sample.rfind, b"\n\r\t,; ")) + 1) // 2 * 2]
    # chunk_size=0 disables the language heuristics, which suit prose and not tables.
    detect = partial(from_bytes, steps=1, chunk_size=0, preemptive_behaviour=False)
    if (match := detect(sample, cp_isolation=list(_ENCODINGS)).best()) is None:
        raise InputError(_NOT_TEXT_MESSAGE)
    return match.encoding


def _transcode(source: Source, encoding: str) -> Iterator[bytes]:
    try:
        with source.path.open(encoding=encoding) as file:
            while text := file.read(BLOCK_BYTES):
                yield text.encode()
    except UnicodeError as error:
        raise InputError(t"It is not valid {encoding}. {_ENCODING_HINT}") from error


def iter_lines(file: BinaryIO, offsets: list[int] | None = None) -> Iterator[str]:
    """Yield UTF-8 lines with any line ending, and append their end offsets to ``offsets``."""
    blocks = iter(partial(read_line, file), b"")
    lines = (line for block in blocks for line in block.splitlines(keepends=True))
    for number, line in enumerate(lines, 1):
        if offsets is not None:
            offsets.append(offsets[-1] + len(line))
        try:
            yield line.decode("utf-8-sig" if number == 1 else "utf-8")
        except UnicodeError:
            raise LineError(number, t"is not UTF-8. {_ENCODING_HINT}") from None
