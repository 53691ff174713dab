"""The result of comparing methods on one table."""

import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from colsift._version import __version__
from colsift.results.selection import Selection
from colsift.results.views import Viewable

if TYPE_CHECKING:
    import polars as pl

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Estimate:
    """A mean over repeated runs, and their standard deviation."""

    mean: float
    spread: float


@dataclass(frozen=True)
class Entry:
    """The scores of one method or baseline."""

    name: str
    #: The number of kept columns, not counting those that are only carried.
    n_features: int
    #: Needs no label: how well the kept columns recover the table's clusters, from 0 to 1.
    score: float
    #: For the random subsets: the standard deviation of their scores.
    score_spread: float | None = None
    #: The run time, not counting the time to read the table. None for a baseline.
    seconds: float | None = None
    #: With a label: ``purity``, ``nmi``, ``ari`` and ``accuracy``.
    label_scores: dict[str, Estimate] = field(default_factory=dict)

    @property
    def merit(self) -> float:
        """The ranking criterion: the mean NMI with the label if there is one, else `score`."""
        return self.label_scores["nmi"].mean if self.label_scores else self.score


@dataclass(frozen=True, repr=False)
class Comparison(Viewable):
    """Several methods on one table at one size. It holds none of the table's rows.

    Attributes
    ----------
    n_rows : int
    n_features : int
        The number of columns that every method was asked for.
    entries : tuple of Entry
        The methods that ran, the recommended one first. With a label they are in order of NMI.
        Without, they are in order of score, but ``structure`` leads unless it is clearly worse.
    all_columns, random_subsets : Entry
        The baselines.
    selections : dict of Selection
        What each of those methods kept, and why.
    overlap : dict of dict
        For each pair of them: the measured columns that both keep, over those that either keeps.
    refusals : dict of str
        Why each other method didn't run.
    reading_seconds : float
        The time of the one pass over the table that all methods start from.
    notes : tuple of str
        Warnings and remarks about this run. Each method's notes are in its selection.
    n_clusters : int or None
        The number of clusters behind the label-free score, if one was given.
    has_structure : bool
        Whether the table has clusters, as ``structure`` tests it.
    details : dict
        That test's ``signal`` and ``gap``, as in a selection's details.
    ahead_of_chance : tuple of str
        The methods that clearly beat random subsets, allowing for the number of methods tried.
    margins : tuple of float
        How far one entry's merit must lie above another's to be better, and below to be worse.
    """

    n_rows: int
    n_features: int
    entries: tuple[Entry, ...]
    all_columns: Entry
    random_subsets: Entry
    selections: dict[str, Selection]
    overlap: dict[str, dict[str, float]]
    refusals: dict[str, str]
    reading_seconds: float
    notes: tuple[str, ...] = ()
    n_clusters: int | None = None
    has_structure: bool | None = None
    details: dict[str, Any] = field(default_factory=dict)
    ahead_of_chance: tuple[str, ...] = ()
    margins: tuple[float, float] = (0.0, 0.0)

    @property
    def recommended(self) -> str | None:
        """The method to use, if any ran. It is a mere default unless it is also the `winner`."""
        return self.entries[0].name if self.entries else None

    @property
    def winner(self) -> str | None:
        """The recommended method, if it clearly beats random subsets."""
        return self.recommended if self.recommended in self.ahead_of_chance else None

    @property
    def refusals_by_cause(self) -> dict[str, list[str]]:
        """The names of the methods that didn't run, grouped by error message."""
        by_cause: dict[str, list[str]] = {}
        for method, cause in self.refusals.items():
            by_cause.setdefault(cause, []).append(method)
        return by_cause

    @property
    def rows(self) -> tuple[Entry, ...]:
        """The methods, then the baselines."""
        return (*self.entries, self.all_columns, self.random_subsets)

    def to_dict(self) -> dict[str, Any]:
        """Return the whole comparison as plain JSON values."""
        return {
            "format_version": FORMAT_VERSION,
            "colsift_version": __version__,
            "n_rows": self.n_rows,
            "n_features": self.n_features,
            "has_structure": self.has_structure,
            "details": dict(self.details),
            "recommended": self.recommended,
            "winner": self.winner,
            "ahead_of_chance": list(self.ahead_of_chance),
            "margins": list(self.margins),
            "entries": list(map(_serialize_entry, self.entries)),
            "all_columns": _serialize_entry(self.all_columns),
            "random_subsets": _serialize_entry(self.random_subsets),
            "overlap": copy.deepcopy(self.overlap),
            "refusals": dict(self.refusals),
            "reading_seconds": self.reading_seconds,
            "notes": list(self.notes),
            "selections": {
                name: selection.to_dict() for name, selection in self.selections.items()
            },
        }

    def to_frame(self) -> pl.DataFrame:
        """A row per method and baseline, as a polars frame. Refusals come last, with no figures."""
        import polars as pl

        records = []
        for entry in self.rows:
            record = _serialize_entry(entry)
            for measure, estimate in record.pop("label_scores").items():
                record |= {measure: estimate["mean"], f"{measure}_spread": estimate["spread"]}
            records.append(record)
        schema: dict[str, Any] = dict.fromkeys(records[0], pl.Float64()) | {
            "name": pl.String(),
            "n_features": pl.Int64(),
            "refusal": pl.String(),
        }
        records += [{"name": name, "refusal": cause} for name, cause in self.refusals.items()]
        return pl.DataFrame(records, schema=schema)


def _serialize_entry(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "n_features": entry.n_features,
        "score": entry.score,
        "score_spread": entry.score_spread,
        "seconds": entry.seconds,
        "label_scores": {
            measure: {"mean": estimate.mean, "spread": estimate.spread}
            for measure, estimate in entry.label_scores.items()
        },
    }
