"""Report the progress of long steps to a registered listener, if there is one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Called with (activity, completed_count, total_count).
type Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda *_: None)


@contextmanager
def register_listener(listener: Listener) -> Iterator[None]:
    with _listener.set(listener):
        yield


def track_progress[Item](items: Iterable[Item], activity: str, total: int) -> Iterator[Item]:
    """Yield the items, and notify the listener after the caller has processed each one."""
    listener = _listener.get()
    listener(activity, 0, total)
    for completed_count, item in enumerate(items, 1):
        yield item
        listener(activity, completed_count, total)
