"""The training tables: labelled ones, random parts of them, and simulated ones."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.ranking.simulated import simulate_table
from benchmarks.suites import iter_clustering_tables
from colsift.utils.arrays import Ints

SIMULATED_SUITE = "simulated"
#: Tables whose names match one of these share their origin, and so their fold.
_SHARED_SOURCES = (
    "leaves100",
    "cb_",
    r"sipu_s\d",
    r"sipu_a\d",
    "graves_ring",
    "graves_zigzag",
    "(opt)?digits",
    "wine(27)?$",
    "heart|cleveland",
    "spectf?$",
)
#: Random parts of each table. Suites with few tables get more.
_PART_COUNTS = {"shapes": 1, "numeric": 2, "textbook": 4, "many": 5}
_DEFAULT_PART_COUNT = 3
_PART_ROW_BOUNDS = (60, 1500)
#: A part has a random half or more of the columns, up to the second number, if there are the first.
_PART_COLUMN_BOUNDS = (8, 4000)


class TrainingTable(NamedTuple):
    suite: str
    name: str
    #: False for a random part of a labelled table.
    is_whole: bool
    data: Any
    #: -1 for a row that belongs to no class.
    classes: Ints


def get_source(name: str) -> str:
    return next((pattern for pattern in _SHARED_SOURCES if re.match(pattern, name)), name)


def iter_training_tables(data_directory: Path, simulated_count: int) -> Iterator[TrainingTable]:
    for table in iter_clustering_tables(data_directory):
        classes = np.where(table.counted_rows, table.classes, -1)
        whole = TrainingTable(table.suite, table.source, True, table.data, classes)
        yield whole
        for index in range(_PART_COUNTS.get(table.suite, _DEFAULT_PART_COUNT)):
            rng = np.random.default_rng([zlib.crc32(table.source.encode()), index])
            yield _draw_part(whole._replace(data=table.original.values), rng)
    for seed in range(simulated_count):
        kind, (data, classes) = simulate_table(seed)
        yield TrainingTable(SIMULATED_SUITE, f"{kind} {seed}", True, data, classes)


def _draw_part(table: TrainingTable, rng: np.random.Generator) -> TrainingTable:
    """Keep some of the classes, thin each by its own rate, and keep some of the columns."""
    classes, (min_rows, max_rows) = table.classes, _PART_ROW_BOUNDS
    labels = np.unique(classes[classes >= 0])
    kept_count = max(2, int(len(labels) * rng.uniform(0.35, 0.9)))
    is_kept = np.isin(classes, [-1, *rng.choice(labels, kept_count, replace=False)])
    is_drawn = is_kept & (rng.random(len(classes)) < rng.uniform(0.4, 1, labels.max() + 1)[classes])
    rows = np.flatnonzero(is_drawn if is_drawn.sum() >= min_rows else is_kept)
    rows = np.sort(rng.permutation(rows)[:max_rows])
    columns, (min_columns, max_columns) = np.arange(table.data.shape[1]), _PART_COLUMN_BOUNDS
    if len(columns) >= min_columns:
        column_count = min(int(len(columns) * rng.uniform(0.5, 1)), max_columns)
        columns = np.sort(rng.choice(columns, column_count, replace=False))
    data = table.data[rows][:, columns.tolist()]
    return table._replace(is_whole=False, data=data, classes=classes[rows])
