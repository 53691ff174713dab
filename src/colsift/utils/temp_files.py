"""Remove partial and temporary files, also when a signal terminates the process."""

import atexit
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

_tracked_paths: set[Path] = set()


def track(path: Path) -> Path:
    """Register a file or directory for removal at exit, in case `remove` is missed or fails."""
    _tracked_paths.add(path)
    return path


def remove(path: Path) -> None:
    """Delete a tracked path. Windows refuses while it is open or mapped; it then stays tracked."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
        _tracked_paths.discard(path)


@atexit.register
def remove_all() -> None:
    for path in _tracked_paths.copy():
        remove(path)


@contextmanager
def clean_up_on_signal() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit, so that ``finally`` blocks and exit handlers run."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = [
        number
        for number in signal.Signals
        if is_main_thread  # no other thread can set a handler
        and number.name in ("SIGTERM", "SIGHUP")  # Windows has no SIGHUP
        and signal.getsignal(number) is signal.SIG_DFL  # under nohup, SIGHUP stays ignored
    ]
    for number in signals:
        signal.signal(number, _exit_on_signal)
    try:
        yield
    finally:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


def _exit_on_signal(signal_number: int, _frame: object) -> NoReturn:
    sys.exit(128 + signal_number)
