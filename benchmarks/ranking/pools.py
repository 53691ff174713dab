"""Each training table's candidates, with their descriptors and their AMI with the classes."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.ranking.tables import TrainingTable
from colsift.clustering.candidates import Constraints, generate_candidates
from colsift.clustering.descriptors import Description, describe_candidates
from colsift.clustering.fitting import MAX_FITTED_ROWS, find_usable_rows
from colsift.clustering.sample import Sample
from colsift.clustering.variables import build_wide_sample
from colsift.config import Config
from colsift.io.containers import open_table
from colsift.pipeline.optional_columns import find_optional_variables
from colsift.pipeline.selection import run_method
from colsift.preprocessing.column_types import prepare_table
from colsift.selection.registry import DEFAULT_METHOD, find_method
from colsift.structure.verdict import SignalKind
from colsift.utils.arrays import Floats, Ints


class Pool(NamedTuple):
    suite: str
    name: str
    is_whole: bool
    is_count_given: bool
    description: Description
    #: For each candidate: the families that generated it, and its AMI from 0 to 1.
    families: list[list[str]]
    scores: Floats
    cluster_counts: Ints
    class_count: int


def build_sample(table: TrainingTable) -> tuple[Sample, Ints] | None:
    """Return the sample that `colsift.cluster` would fit, and its classes. None for noise."""
    prepared = prepare_table(open_table(table.data), Config(), correlate=False)
    method = find_method(DEFAULT_METHOD)
    run = run_method(prepared, method, None, method.resolve_options({}))
    if run.findings.signal.kind is SignalKind.NONE:
        return None
    dataset = prepared.dataset.rescale_for_clustering()
    variables = np.sort(dataset.find_variables(run.selection.indices))
    rows = find_usable_rows(dataset, variables)[0][:MAX_FITTED_ROWS]
    sample = build_wide_sample(
        run.findings, variables, find_optional_variables(prepared, run), rows
    )
    return sample, table.classes[prepared.sampled_rows[dataset.numbers.rows[sample.rows]]]


def build_pools(table: TrainingTable) -> list[Pool]:
    """Return the pool for a free number of clusters, and the one for the number of classes."""
    if (built := build_sample(table)) is None:
        return []
    sample, classes = built
    has_class, pools = classes >= 0, []
    class_count = len(np.unique(classes[has_class]))
    if class_count < 2:
        return []
    for cluster_count in None, class_count:
        if candidates := generate_candidates(sample, Constraints(cluster_count)):
            scores = [
                adjusted_mutual_info_score(classes[has_class], candidate.labels[has_class])
                for candidate in candidates
            ]
            description = describe_candidates(sample, candidates)
            families = [candidate.families for candidate in candidates]
            counts = np.array([labels.max() + 1 for labels, _ in candidates])
            pools.append(
                Pool(
                    *table[:3],
                    cluster_count is not None,
                    description,
                    families,
                    np.array(scores),
                    counts,
                    class_count,
                )
            )
    return pools
