"""The conclusion that opens a report, and the sentences that all result types share."""

from typing import Any, NamedTuple

_CLOUD = "Some columns rise and fall together, but the rows form one cloud: groups may overlap."
_NOISE = "No column stands out from noise."
_BORDERLINE = "The verdict on clusters is close: other rows could well give the opposite one."


class Verdict(NamedTuple):
    title: str
    sentences: list[str]
    #: Whether the result is weak enough to be displayed as a caution.
    warns: bool


def describe_missing_structure(details: dict[str, Any]) -> tuple[str, list[str]]:
    """Return a title for a table without clusters, and the cause if ``details`` records it."""
    if details.get("signal") == "cloud":
        return "No separate clusters found", [_CLOUD]
    return "No cluster structure found", [_NOISE] if details.get("signal") == "none" else []


def describe_borderline_gap(details: dict[str, Any]) -> list[str]:
    """Return a caveat if the gap statistic is close to its threshold."""
    from colsift.structure.separation import is_borderline  # SciPy is slow to import

    return [_BORDERLINE] if is_borderline(details.get("gap", 0)) else []
