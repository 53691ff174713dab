"""Run independent tasks on a thread pool, within the user's thread limits."""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from colsift.errors import InputError

#: Bounds the tasks per thread that `map_in_threads` submits ahead, and so the results in memory.
_BUFFERED_TASKS_PER_THREAD = 2

#: The maximum thread count of the current call. None if no limit was set.
_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def _blas_libraries() -> Any:
    return _find_blas_libraries("scipy.linalg" in sys.modules)


@cache
def _find_blas_libraries(has_scipy: bool) -> Any:
    """Scan the loaded libraries. ``has_scipy`` is the cache's key, as SciPy has its own BLAS."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasLimiter:
    """Applies the lowest of all active limits to BLAS, whose thread count is process-wide.

    threadpoolctl's context manager restores the count that it saw on entry, which is wrong when
    calls on several threads overlap.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._active_limits: list[int] = []
        #: While a limit is active: (controller, original thread count) by library path.
        self._saved_settings: dict[str, tuple[Any, int]] = {}

    def _get_original_settings(self) -> dict[str, tuple[Any, int]]:
        current = {lib.filepath: (lib, lib.num_threads) for lib in _blas_libraries()}
        return current | self._saved_settings

    def get_original_thread_count(self) -> int | None:
        """Return the user's setting, ignoring active limits. None if no BLAS was found."""
        with self._lock:
            return min((count for _, count in self._get_original_settings().values()), default=None)

    @contextmanager
    def limit(self, thread_count: int) -> Iterator[None]:
        with self._lock:
            self._saved_settings = self._get_original_settings()
            self._active_limits.append(thread_count)
            self._apply_limits()
        try:
            yield
        finally:
            with self._lock:
                self._active_limits.remove(thread_count)
                self._apply_limits()
                if not self._active_limits:
                    self._saved_settings = {}

    def _apply_limits(self) -> None:
        for library, original_count in self._saved_settings.values():
            library.set_num_threads(min([original_count, *self._active_limits]))


_blas = _BlasLimiter()


def get_thread_count() -> int:
    """Return the active limit, or else BLAS's thread count, which follows ``OMP_NUM_THREADS``."""
    if thread_count := _thread_limit.get() or _blas.get_original_thread_count():
        return thread_count
    # threadpoolctl doesn't detect Apple's Accelerate.
    setting = os.environ.get("OMP_NUM_THREADS", "")
    return (int(setting) if setting.isdecimal() else os.process_cpu_count()) or 1


def limit_threads(n_jobs: int | None) -> AbstractContextManager[None]:
    """Use at most ``n_jobs`` threads inside the block. -1 is all, -2 all but one, and so on."""
    if n_jobs is None:
        return nullcontext()
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise InputError(f"n_jobs must be at least 1, or -1 for all threads, not {n_jobs!r}.")
    _find_blas_libraries.cache_clear()  # another BLAS may have been loaded since the last scan
    available = get_thread_count()
    thread_count = min(n_jobs, available) if n_jobs > 0 else max(available + 1 + n_jobs, 1)
    return _set_thread_limit(int(thread_count))


def run_single_threaded() -> AbstractContextManager[None]:
    """Use one thread inside the block: small matrix products cost less than waking threads."""
    return _set_thread_limit(1)


@contextmanager
def run_deterministically() -> Iterator[None]:
    """Limit BLAS to one thread in the block or decorated function; `map_in_threads` is unaffected.

    BLAS rounding depends on the thread count. In float32 that can move a row across a cluster
    boundary, and so change the clustering.
    """
    with _blas.limit(1):
        yield


@contextmanager
def _set_thread_limit(thread_count: int) -> Iterator[None]:
    with _thread_limit.set(thread_count), _blas.limit(thread_count):
        yield


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[Result]:
    """Yield ``function(item)`` in order. Nested calls and BLAS use one thread within each task."""
    thread_count = min(get_thread_count(), len(items))
    if thread_count <= 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(thread_count, initializer=_thread_limit.set, initargs=(1,))
    with _blas.limit(1), pool:
        yield from pool.map(function, items, buffersize=_BUFFERED_TASKS_PER_THREAD * thread_count)
