"""The ``tabular`` tables with shuffled copies, dummies of a random category, or an outlier row."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import colsift
from benchmarks.labelled import Labelled
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import (
    Context,
    Part,
    Summaries,
    compute_appended_percent,
    compute_means,
)
from colsift.utils.arrays import Floats

_DUMMY_COUNT = 5
_OUTLIER_VALUE = -999


def append_dummies(table: Labelled) -> Labelled:
    levels = np.random.default_rng(0).integers(_DUMMY_COUNT, size=len(table.classes))
    return table.append_columns(np.eye(_DUMMY_COUNT)[levels])


def append_outlier_row(values: Floats) -> Floats:
    return np.vstack([values, np.full(values.shape[1], _OUTLIER_VALUE)])


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    """Selected copies and dummies are scored. The outlier row affects only the selection."""
    for table in context.load_tables("numeric"):
        if table.suite != "tabular":
            continue
        with_copies, with_dummies = table.append_shuffled_copies(), append_dummies(table)
        for method in context.methods:
            for seed in seeds:
                select = partial(colsift.select, method=method, random_state=seed)
                baseline_nmi = table.nmi(select(table.values).indices)
                selection = select(with_copies.values)
                dummies_nmi = with_dummies.nmi(select(with_dummies.values).indices)
                outlier_nmi = table.nmi(select(append_outlier_row(table.values)).indices)
                yield {
                    "table": table.name,
                    "method": method,
                    "seed": seed,
                    "original": baseline_nmi,
                    "with copies": with_copies.nmi(selection.indices),
                    "copies among the kept, %": compute_appended_percent(selection, table),
                    "loss from five dummies": baseline_nmi - dummies_nmi,
                    "loss from an outlier row": baseline_nmi - outlier_nmi,
                }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    yield "Tabular tables, disturbed, NMI", compute_means(scores, "method")


PART = Part(measure_tables, summarise_scores)
