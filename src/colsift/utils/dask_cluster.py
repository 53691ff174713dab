"""Run map and reduce steps on a Dask cluster. Dask is optional, and is imported on first use."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from colsift.errors import InputError
from colsift.utils.arrays import merge_all, split_range

#: The maximum number of summaries that one task merges.
_MERGE_FAN_IN = 8
#: Bounds opening and closing the connection to the scheduler.
_CONNECT_TIMEOUT_SECONDS = 3
#: Bounds the wait for the scheduler's first worker.
_WORKER_TIMEOUT_SECONDS = 10

_connected: ContextVar[bool] = ContextVar("connected", default=False)


def is_connected() -> bool:
    """Whether `connect_scheduler` is active, so that the cluster's workers should read files."""
    return _connected.get()


@contextmanager
def connect_scheduler(address: str | None) -> Iterator[None]:
    """Use the Dask scheduler at this address inside the block. None changes nothing."""
    if address is None:
        yield
        return
    client = _create_client(address)
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    try:
        with _connected.set(True):
            yield
    except (KilledWorker, FutureCancelledError) as error:
        raise InputError(
            f"The cluster at {address} lost the tasks: its scheduler stopped, or its workers crash "
            "repeatedly. Check that each worker has colsift, and memory for a batch of rows."
        ) from error
    finally:
        client.close(timeout=_CONNECT_TIMEOUT_SECONDS)


def _create_client(address: str) -> Any:
    """Connect to the scheduler, and wait until it has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'colsift[dask]'.") from error
    logging.getLogger("distributed").setLevel(logging.ERROR)
    if not address.strip():  # Dask would start a local cluster
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Start one with 'dask scheduler', and give "
            "the address that it prints."
        ) from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(
            f"The scheduler at {address} has no workers. Start some with 'dask worker'."
        ) from error
    return client


def make_task(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return a delayed call. Dask resolves arguments that are tasks, but traverses no container."""
    from dask import delayed

    return delayed(_call_function)(
        *(delayed(part, traverse=False) for part in (function, *arguments))
    )


def _call_function(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def map_on_cluster[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    from dask import compute

    return list(compute(*(make_task(function, item) for item in items)))


def reduce_tree(summaries: list[Any]) -> Any:
    """Merge delayed summaries in order on the workers, and fetch only the final result."""
    while len(summaries) > 1:
        groups = split_range(len(summaries), _MERGE_FAN_IN)
        summaries = [make_task(_merge_summaries, *summaries[group]) for group in groups]
    return summaries[0].compute()


def _merge_summaries(*summaries: Any) -> Any:
    return merge_all(summaries)
