"""The seven suites of labelled tables on which clusterings are scored."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.labelled import (
    Labelled,
    encode_labels,
    iter_numeric_tables,
    iter_table_files,
    read_frame,
)
from benchmarks.labelled_counts import iter_count_tables
from benchmarks.labelled_frames import iter_frame_tables
from colsift.utils.arrays import Ints, Mask

CLUSTERING_SUITES = ("numeric", "mixed", "textbook", "shapes", "counts", "natural", "many")
#: In the suite `shapes`, the class of the background rows, which belong to no cluster.
_BACKGROUND_CLASS = "0"


@dataclass(frozen=True, eq=False)
class ClusteringTable:
    """One input for `colsift.cluster`, with the classes that score its labels."""

    #: One of `CLUSTERING_SUITES`.
    suite: str
    #: The input, without the classes: an array, a polars frame or a sparse matrix.
    data: Any
    #: The rows that count in a score: all except the background rows of `shapes`.
    counted_rows: Mask
    #: The table without the noise columns that `data` has in `shapes`.
    original: Labelled

    @property
    def source(self) -> str:
        """The table's name. Tables of one source in different suites have the same name."""
        return self.original.name

    @property
    def classes(self) -> Ints:
        return self.original.classes

    @property
    def class_count(self) -> int:
        return len(np.unique(self.classes[self.counted_rows]))

    def compute_ami(self, labels: Ints) -> float:
        """Return 100 × the AMI with the classes on the counted rows. `labels` covers all rows."""
        rows = self.counted_rows
        return 100 * adjusted_mutual_info_score(self.classes[rows], np.asarray(labels)[rows])


def iter_clustering_tables(
    data_directory: Path, names: Collection[str] = (), suites: Sequence[str] = CLUSTERING_SUITES
) -> Iterator[ClusteringTable]:
    """Read the tables of `suites` one at a time. Non-empty `names` restricts the tables."""
    for suite in suites:
        if suite == "shapes":
            yield from _iter_shapes(data_directory, names)
            continue
        for table in iter_labelled_tables(data_directory, suite, names):
            yield ClusteringTable(suite, table.values, np.ones(len(table.classes), bool), table)


def iter_labelled_tables(
    data_directory: Path, suite: str, names: Collection[str] = ()
) -> Iterator[Labelled]:
    """Read the tables of one suite other than `shapes`, with the reader for its format."""
    match suite:
        case "numeric":
            return iter_numeric_tables(data_directory, names)
        case "counts":
            return iter_count_tables(data_directory, names)
        case _:
            return iter_frame_tables(data_directory, suite, names)


def _iter_shapes(data_directory: Path, names: Collection[str]) -> Iterator[ClusteringTable]:
    """Yield each table followed by 8 Gaussian, 6 uniform and 6 log-normal noise columns."""
    for name, path in iter_table_files(data_directory / "shapes", names):
        frame, rng = read_frame(path), np.random.default_rng(0)
        classes, row_count = frame["class"].cast(pl.String).to_numpy(), frame.height
        table = Labelled(name, "shapes", frame.drop("class").to_numpy(), encode_labels(classes))
        noisy = table.append_columns(
            rng.normal(size=(row_count, 8)),
            rng.random((row_count, 6)),
            rng.lognormal(size=(row_count, 6)),
        )
        yield ClusteringTable("shapes", noisy.values, classes != _BACKGROUND_CLASS, table)
