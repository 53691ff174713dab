"""Refuse a step whose estimated run time exceeds the time limit, and describe row sampling."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from string.templatelib import Template

from colsift.errors import InputError, OptionName

#: The default bound on the estimated run time of one step.
DEFAULT_TIME_LIMIT_SECONDS = 180

_TIME_LIMIT = OptionName("`time_limit`", "--time-limit")
_NO_TIME_LIMIT = OptionName("time_limit=math.inf", "--time-limit inf")

_limit_seconds: ContextVar[float] = ContextVar("limit_seconds", default=DEFAULT_TIME_LIMIT_SECONDS)


@contextmanager
def limit_time(seconds: float) -> Iterator[None]:
    """Set the limit that `require_time` enforces inside the block."""
    if not isinstance(seconds, Real) or not seconds > 0:
        raise InputError(t"{_TIME_LIMIT} must be a number of seconds above 0, not {seconds!r}.")
    with _limit_seconds.set(seconds):
        yield


def require_time(seconds: float, purpose: str | Template, remedy: str | Template) -> None:
    """Raise `InputError` if the estimate ``seconds`` exceeds the limit.

    ``purpose`` is the subject of the message, and ``remedy`` is a sentence. Callers estimate from
    the table's shape at fixed single-core rates, and never from a clock, so that every machine
    accepts the same tables.
    """
    if seconds > _limit_seconds.get():
        raise InputError(
            t"{purpose} would take roughly {_format_duration(seconds)}. {remedy} "
            t"To run it anyway, use {_NO_TIME_LIMIT}."
        )


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} seconds"
    return f"{seconds / 60:,.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.0f} hours"


def describe_sampling(activity: str, sample_size: int, n_rows: int) -> tuple[str, ...]:
    """Return one note that begins with ``activity``, or none if the sample has every row."""
    if sample_size == n_rows:
        return ()
    return (f"{activity} on a random sample of {sample_size:,} of the {n_rows:,} rows.",)
