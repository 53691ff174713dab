"""Terminal output: results on standard output; notes, warnings and progress on standard error."""

import errno
import os
import sys
import textwrap
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from colsift.utils.progress import register_listener
from colsift.utils.text import sanitize_text

#: Run time before the first progress bar appears. A shorter run never imports rich.
_PROGRESS_DELAY_SECONDS = 0.5
#: The width of a terminal that reports 0 columns, as one without a window does.
_DEFAULT_WIDTH = 80


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(wrap_for_stderr(note), err=True)


def wrap_for_stderr(text: str, prefix_length: int = 0) -> str:
    """Sanitize, and wrap to a terminal's width. In a file or pipe, a message stays on one line."""
    text = sanitize_text(text)
    if sys.stderr is None or not sys.stderr.isatty():
        return text
    return textwrap.fill(
        text,
        os.get_terminal_size(sys.stderr.fileno()).columns or _DEFAULT_WIDTH,
        initial_indent=" " * prefix_length,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )[prefix_length:]


def print_result(text: str, end: str = "\n") -> None:
    """Write to standard output, escaping the characters that its encoding lacks."""
    if sys.stdout is None:
        raise OSError(errno.EBADF, "it is closed")
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding) + end, nl=False)


@contextmanager
def print_warnings() -> Iterator[None]:
    """Print the block's warnings as notes, without file names and source lines."""
    with warnings.catch_warnings(record=True, action="default", category=UserWarning) as caught:
        yield
    print_notes(str(warning.message) for warning in caught)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show a progress bar for each long step, if standard error is a terminal."""
    start_time, progress, task_ids = time.monotonic(), None, dict[str, Any]()

    def update_bar(activity: str, completed: int, total: int) -> None:
        nonlocal progress
        if time.monotonic() - start_time < _PROGRESS_DELAY_SECONDS:
            return
        progress = progress or stack.enter_context(_create_progress())
        if activity not in task_ids:
            task_ids[activity] = progress.add_task(sanitize_text(activity))
        progress.update(
            task_ids[activity], completed=completed, total=total, visible=completed < total
        )

    with ExitStack() as stack:
        if sys.stderr is not None and sys.stderr.isatty():
            stack.enter_context(register_listener(update_bar))
        yield


def _create_progress() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
