"""The exception that colsift raises for invalid input, and helpers that format its messages."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from string.templatelib import Interpolation, Template, convert

_in_command: ContextVar[bool] = ContextVar("in_command", default=False)


@dataclass(frozen=True)
class OptionName:
    """The two spellings of one option, for interpolation into a t-string message."""

    python: str
    command: str


def format_message(message: str | Template) -> str:
    """Render a message, with each `OptionName` spelled for the interface that is in use.

    >>> keep = OptionName("`keep`", "--keep")
    >>> format_message(t"Use {keep} to add one of the {1200:,} columns.")
    'Use `keep` to add one of the 1,200 columns.'
    """
    if isinstance(message, str):
        return message
    return "".join(
        part if isinstance(part, str) else _format_interpolation(part) for part in message
    )


def _format_interpolation(interpolation: Interpolation[object]) -> str:
    value = interpolation.value
    if isinstance(value, OptionName):
        return value.command if _in_command.get() else value.python
    if isinstance(value, Template):
        return format_message(value)
    return format(convert(value, interpolation.conversion), interpolation.format_spec)


class InputError(ValueError):
    """The table, file or option can't be used. The message gives the cause and the remedy."""

    def __init__(self, message: str | Template) -> None:
        super().__init__(message)
        #: Not rendered until it is displayed, since a worker can't know which interface is in use.
        self.message = message

    def __str__(self) -> str:
        return format_message(self.message)


def issue_warning(message: str) -> None:
    """Warn at the caller's line that led into colsift, however deep the call stack is."""
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),))


@contextmanager
def use_command_spelling() -> Iterator[None]:
    """Inside the block, errors name the command's flags and not Python's arguments."""
    with _in_command.set(True):
        yield


def format_names(names: Sequence[str], limit: int = 5) -> str:
    """Quote the first ``limit`` names, and count the rest."""
    shown = ", ".join(repr(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def format_count(count: int, noun: str) -> str:
    """Format a count with its singular or plural noun: ``1 row``, ``2,000 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def make_unknown_name_error(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Build the error for an unknown name. It suggests the closest known name, or lists them."""
    by_casefold = {choice.casefold(): choice for choice in known}
    matches = get_close_matches(name.casefold(), by_casefold, n=1)
    if matches:
        return InputError(f"There is no {kind} {name!r}. Did you mean {by_casefold[matches[0]]!r}?")
    choices = format_names(list(by_casefold.values()), limit=20)
    return InputError(f"There is no {kind} {name!r}. Choose from {choices}.")
