"""The inputs, interface and helper functions that the parts of the scoreboard share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import polars as pl

import colsift
from benchmarks.labelled import Labelled
from benchmarks.markdown import Row
from benchmarks.suites import iter_labelled_tables
from colsift.selection import structure

#: The tables to print, each with its title.
type Summaries = Iterator[tuple[str, pl.DataFrame]]


@dataclass(frozen=True)
class Context:
    """The options of one scoreboard run, and the tables that it has loaded."""

    data_directory: Path
    methods: Sequence[str] = ("structure",)
    #: If empty, all tables are used.
    table_names: Sequence[str] = ()
    with_peers: bool = False
    _tables: dict[str, list[Labelled]] = field(default_factory=dict, init=False, repr=False)

    def load_tables(self, suite: str) -> list[Labelled]:
        """Read `suite` once, so that all parts share its tables' cached scores."""
        if suite not in self._tables:
            tables = iter_labelled_tables(self.data_directory, suite, self.table_names)
            self._tables[suite] = list(tables)
        return self._tables[suite]


class Part(NamedTuple):
    #: Yields the scores of each table, given the seeds.
    measure_tables: Callable[[Context, range], Iterable[Row]]
    summarise_scores: Callable[[pl.DataFrame], Summaries]
    #: The default for ``--seeds``.
    seed_count: int = 1


def select_at_sizes(
    values: Any, sizes: Sequence[int | None], method: str, seed: int
) -> list[colsift.Selection]:
    """Select at each of `sizes`. The structure analysis is independent of size, so it runs once."""
    detect_structure, analyses = structure.detect_structure, []

    def detect_once(dataset: Any) -> Any:
        if not analyses:
            analyses.append(detect_structure(dataset))
        return analyses[0]

    with patch.object(structure, "detect_structure", detect_once):
        return [colsift.select(values, method, n_features=n, random_state=seed) for n in sizes]


def compute_appended_percent(selection: colsift.Selection, original: Labelled) -> float:
    """Return the percentage of the selected columns that were appended to `original`."""
    appended_count = sum(index >= original.column_count for index in selection.indices)
    return 100 * appended_count / len(selection.indices)


def compute_means(scores: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Group by `keys`, and average every numeric column over the tables and seeds."""
    return scores.group_by(keys, maintain_order=True).agg(
        pl.col("table").n_unique().alias("tables"), pl.selectors.numeric().exclude("seed").mean()
    )
