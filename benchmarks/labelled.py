"""Labelled numeric tables, and the k-means score of a subset of their columns."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score

import colsift
from colsift.utils.arrays import Floats, Ints

#: The subdirectories that together form the numeric suite.
NUMERIC_SUITES = ("paper", "tabular", "wide")
#: A longer table of the numeric suite is sampled to this many rows. Other suites are read whole.
MAX_ROW_COUNT = 2500
#: Upper bound on the columns that are requested from a table of the suite `wide`.
_MAX_WIDE_BUDGET = 100
_RANDOM_SUBSET_COUNT = 20
#: Skipped, because a column encodes its class. `ctg_clean` is the same table without that column.
_LEAKY_TABLE = "ctg"


def compute_kmeans_nmi(
    points: Floats, classes: Ints, seeds: Sequence[int] = range(10), n_init: int = 1
) -> float:
    """Return 100 × the NMI of k-means with one cluster per class, averaged over `seeds`."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        runs = [
            KMeans(classes.max() + 1, n_init=n_init, random_state=seed).fit_predict(points)
            for seed in seeds
        ]
    return 100 * float(np.mean([normalized_mutual_info_score(classes, run) for run in runs]))


def compute_z_scores(values: Floats) -> Floats:
    """Standardise each column. A constant column becomes 0."""
    std = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(std > 0, std, 1)


def encode_labels(values: np.ndarray) -> Ints:
    return np.unique(values, return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Labelled:
    """A table with a known class for each row. `values` excludes the classes."""

    name: str
    suite: str
    values: Floats
    classes: Ints
    _nmi_cache: dict[tuple[int, ...], float] = field(default_factory=dict, init=False, repr=False)

    @property
    def column_count(self) -> int:
        return self.values.shape[1]

    @cached_property
    def budget(self) -> int:
        """The subset size at which methods are compared: FSELECT's q, capped on wide tables."""
        size: int = colsift.select(self.values, "fselect-en").details["components"]
        return min(size, _MAX_WIDE_BUDGET) if self.suite == "wide" else size

    def encode_columns(self, columns: Sequence[int] | Ints) -> Floats:
        """Return the input of k-means for those columns."""
        return compute_z_scores(self.values[:, columns])

    def nmi(self, columns: Sequence[int] | Ints) -> float:
        """Return the score of `columns`. It is cached, since seeds often select the same ones."""
        subset = tuple(sorted(columns))
        if subset not in self._nmi_cache:
            self._nmi_cache[subset] = self._score_points(self.encode_columns(list(subset)))
        return self._nmi_cache[subset]

    def _score_points(self, points: Floats) -> float:
        return compute_kmeans_nmi(points, self.classes)

    @property
    def all_columns_nmi(self) -> float:
        return self.nmi(range(self.column_count))

    @cached_property
    def random_nmi(self) -> float:
        """The mean score of random subsets of `budget` columns, each with two k-means seeds."""
        rng, scores = np.random.default_rng(0), []
        for seed in range(_RANDOM_SUBSET_COUNT):
            columns = np.sort(rng.choice(self.column_count, self.budget, replace=False))
            seeds = [seed, seed + _RANDOM_SUBSET_COUNT]
            scores.append(compute_kmeans_nmi(self.encode_columns(columns), self.classes, seeds))
        return float(np.mean(scores))

    def append_columns(self, *blocks: Floats) -> Labelled:
        return Labelled(self.name, self.suite, np.hstack([self.values, *blocks]), self.classes)

    def append_shuffled_copies(self, copy_count: int = 4) -> Labelled:
        """Return the table followed by `copy_count` row-shuffled copies of every column."""
        rng = np.random.default_rng(0)
        return self.append_columns(*(rng.permuted(self.values, axis=0) for _ in range(copy_count)))


def iter_table_files(directory: Path, names: Collection[str] = ()) -> Iterator[tuple[str, Path]]:
    """Yield each table's name and path. Non-empty `names` restricts the tables."""
    for path in sorted(directory.glob("*")):
        name = get_table_name(path)
        if name != _LEAKY_TABLE and (not names or name in names):
            yield name, path


def get_table_name(path: Path) -> str:
    return path.name.split(".")[0]


def read_frame(path: Path) -> pl.DataFrame:
    """Read a CSV or Parquet file."""
    is_parquet = path.suffix == ".parquet"
    return pl.read_parquet(path) if is_parquet else pl.read_csv(path, infer_schema_length=None)


def read_sample(path: Path) -> pl.DataFrame:
    """Read a fixed random sample of at most `MAX_ROW_COUNT` rows."""
    frame = read_frame(path)
    if frame.height <= MAX_ROW_COUNT:
        return frame
    return frame[np.random.default_rng(0).choice(frame.height, MAX_ROW_COUNT, replace=False)]


def iter_numeric_tables(
    data_directory: Path, names: Collection[str] = (), suites: Sequence[str] = NUMERIC_SUITES
) -> Iterator[Labelled]:
    """Yield each ``SUITE/NAME.csv.gz`` or ``.parquet`` table, without its constant columns."""
    for suite in suites:
        for name, path in iter_table_files(data_directory / suite, names):
            frame = read_sample(path)
            values = frame.drop("class").to_numpy().astype(np.float64)
            non_constant = np.ascontiguousarray(values[:, np.ptp(values, axis=0) > 0])
            yield Labelled(name, suite, non_constant, encode_labels(frame["class"].to_numpy()))
