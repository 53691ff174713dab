"""Convert expected failures of a command into a message and an exit code."""

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from colsift.cli.console import wrap_for_stderr
from colsift.errors import InputError, use_command_spelling
from colsift.utils.temp_files import clean_up_on_signal

#: What a write to a closed or full standard output raises. The same errors on a named file have
#: already been converted to `InputError`.
_STDOUT_ERRNOS = (errno.EPIPE, errno.ENOSPC, errno.EBADF, errno.EFBIG, errno.EDQUOT)


class _CommandError(click.ClickException):
    exit_code = 2


@contextmanager
def handle_errors() -> Iterator[None]:
    """Report bad input, exhausted memory, Ctrl-C and a broken stdout without a traceback."""
    with use_command_spelling():
        try:
            with clean_up_on_signal():
                yield
        except InputError as error:
            raise _CommandError(wrap_for_stderr(str(error), len("Error: "))) from error
        except MemoryError as error:
            raise _CommandError("There is not enough memory for this table and method.") from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(128 + signal.SIGINT)
        except OSError as error:
            if error.errno not in _STDOUT_ERRNOS:
                raise
            # Otherwise the interpreter flushes the buffer again at exit, and prints a second error.
            with suppress(AttributeError, OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise _CommandError(f"Can't write to standard output: {error.strerror}.") from error
