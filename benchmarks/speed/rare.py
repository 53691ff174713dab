"""The cost of the search for rare clusters, in a table with one and in a table without."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import Settings, compare_times, format_shape
from benchmarks.speed.tables import make_clustered
from colsift.utils.arrays import Floats


def measure_rare_search(settings: Settings) -> Iterator[Row]:
    values = make_clustered(settings.scale_length(1_000_000), 20)
    yield _compare_with_no_search("no rare cluster", values)
    values[::500] = np.random.default_rng(0).normal(50, 1, values[::500].shape)
    yield _compare_with_no_search("a rare cluster", values)


def _compare_with_no_search(description: str, values: Floats) -> Row:
    def cluster_without_search() -> None:
        with patch("colsift.pipeline.tree_fitting.build_collector", return_value=None):
            colsift.cluster(values)

    task = f"cluster, {format_shape(values.shape)}, {description}"
    return compare_times(
        task, partial(colsift.cluster, values), "no search", cluster_without_search
    )
