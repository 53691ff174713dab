"""What the tree adds to `colsift.cluster`."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import Settings, compare_times, format_shape
from benchmarks.speed.tables import make_clustered
from colsift.pipeline import tree_fitting
from colsift.tree import growth
from colsift.utils.arrays import Floats


def cluster_without_levels(values: Floats) -> None:
    """Make the clusters the leaves, and suggest no levels. Labels and profiles remain."""
    with (
        patch.object(growth, "_LEAF_SURPLUS", 0),
        patch.object(tree_fitting, "suggest_levels", lambda *_: []),
    ):
        colsift.cluster(values)


def measure_tree(settings: Settings) -> Iterator[Row]:
    for row_count, column_count in (2500, 30), (1_000_000, 100):
        values = make_clustered(settings.scale_length(row_count), column_count)
        shape, fit = format_shape(values.shape), partial(colsift.cluster, values)
        flat = partial(cluster_without_levels, values)
        yield compare_times(f"cluster, {shape}", fit, "without levels", flat)
