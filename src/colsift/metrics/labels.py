"""Agreement between known classes and k-means clusters on a subset of the columns."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from colsift.metrics.subsets import Subset
from colsift.numerics.agreement import compute_nmi, compute_purity
from colsift.numerics.kmeans import fit_kmeans
from colsift.preprocessing.column_types import PreparedTable
from colsift.results.selection import Selection
from colsift.utils.arrays import Floats, Ints
from colsift.utils.threads import run_deterministically

#: Maps (classes, cluster labels) to a score.
type LabelMetric = Callable[[Ints, Ints], float]

#: Upper bound on the labelled rows that k-means clusters.
MAX_LABELLED_ROWS = 2500
#: A label with more distinct values is not used for scoring.
_MAX_CLASS_COUNT = 200


def check_classes(classes: Ints) -> str | None:
    """Return a note if there are too few or too many classes to score with. -1 is missing."""
    class_count, row_count = classes.max() + 1, (classes >= 0).sum()
    if 2 <= class_count <= min(_MAX_CLASS_COUNT, row_count / 2):
        return None
    return f"The label is not scored: it has {class_count:,} distinct values in {row_count:,} rows."


@run_deterministically()
def score_kmeans_runs(
    prepared: PreparedTable, subset: Subset, metrics: Mapping[str, LabelMetric], run_count: int
) -> dict[str, Floats]:
    """Run k-means on `subset`, with one cluster per class. Return each metric for each run."""
    assert prepared.classes is not None
    sampled_classes = prepared.classes[prepared.dataset.numbers.rows]
    rows = np.flatnonzero(sampled_classes >= 0)[:MAX_LABELLED_ROWS]
    classes, rng = sampled_classes[rows], np.random.default_rng(prepared.seed)
    # Count data is too noisy to cluster without dimensionality reduction.
    if prepared.dataset.is_high_dimensional:
        points = subset.compute_components(rows, rng)
    else:
        points = subset.compute_points(rows)
    partitions = [fit_kmeans(points, len(np.unique(classes)), rng).labels for _ in range(run_count)]
    return {
        name: np.array([metric(classes, labels) for labels in partitions])
        for name, metric in metrics.items()
    }


def compute_label_scores(
    prepared: PreparedTable, subset: Subset, run_count: int = 5
) -> dict[str, float]:
    """Return the mean "nmi" and "purity" over `run_count` k-means runs."""
    metrics = {"nmi": compute_nmi, "purity": compute_purity}
    scores = score_kmeans_runs(prepared, subset, metrics, run_count)
    return {name: float(values.mean()) for name, values in scores.items()}


def with_label_scores(selection: Selection, prepared: PreparedTable) -> Selection:
    """Return `selection` with scores for the kept and for all columns, if there is a label."""
    if prepared.classes is None:
        return selection
    if problem := check_classes(prepared.classes):
        return replace(selection, notes=(*selection.notes, problem))
    label_scores = {
        "kept": compute_label_scores(prepared, Subset.from_columns(prepared, selection.indices)),
        "all_columns": compute_label_scores(prepared, Subset.from_dataset(prepared.dataset)),
    }
    return replace(selection, label_scores=label_scores)
