"""Fit the clusters of a `Dataset`: choose the rows, rank the candidates, and fit a scorer."""

from dataclasses import dataclass

import numpy as np

from colsift.clustering.candidates import Constraints, generate_candidates
from colsift.clustering.ranking import Ranking, rank_candidates
from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Scorer
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.clustering.variables import build_wide_sample, find_needed_variables
from colsift.errors import InputError, OptionName
from colsift.inspection.profiles import DESCRIBED_VARIABLES
from colsift.preprocessing.dataset import Dataset
from colsift.structure.analysis import StructureAnalysis
from colsift.structure.verdict import SignalKind
from colsift.utils.arrays import Floats, Ints, Mask

N_CLUSTERS = OptionName("n_clusters", "--n-clusters")
MIN_CLUSTER_SIZE = OptionName("min_cluster_size", "--min-cluster-size")
#: The `Fit.model` of a table that is not divided.
ONE_CLUSTER = "one cluster"
MAX_FITTED_ROWS = 4000
#: Rows with an outlying cell are left out of the fit, unless they exceed this share of the rows.
_MAX_OUTLIER_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Fit:
    """Clusters before they are counted over the whole table, and so in no order yet."""

    #: The family that generated the clusters, or `ONE_CLUSTER`.
    model: str
    scorer: Scorer
    dataset: Dataset
    #: The ascending variables that `scorer` takes.
    variables: Ints
    sample: Sample
    #: All candidates. None if the table was not divided.
    ranking: Ranking | None
    #: For each row of `dataset`, its outlying cells. Rows with any are not in `sample`.
    outlier_counts: Ints
    #: Whether `sample` is only a random part of the table's usable rows.
    is_sampled: bool
    #: The clusters that `add_rare_clusters` added. Their rows in `sample` have the index -1.
    rare_count: int = 0


def fit_clusters(
    analysis: StructureAnalysis,
    variables: Ints,
    constraints: Constraints,
    optional_variables: Ints | None = None,
) -> Fit:
    """Cluster the analysed rows on those ascending variables.

    Of ``optional_variables``, `Fit.variables` also gets those that the clusters turn out to need.
    """
    dataset, cluster_count = analysis.features.rescale_for_clustering(), constraints.cluster_count
    is_noise = analysis.signal.kind is SignalKind.NONE
    is_undivided = cluster_count == 1 or (cluster_count is None and is_noise)
    if is_undivided:  # thousands of columns of noise may have been kept
        variables = variables[:DESCRIBED_VARIABLES]
    if is_undivided or optional_variables is None:
        optional_variables = variables[:0]
    usable_rows, outlier_counts = find_usable_rows(dataset, variables)
    if cluster_count and cluster_count > len(usable_rows):
        raise InputError(
            t"{len(usable_rows):,} rows can't form {cluster_count:,} clusters. Lower {N_CLUSTERS}."
        )
    rows = usable_rows[:MAX_FITTED_ROWS]
    if cluster_count and dataset.weights is not None:
        rows = _repeat_heavy_rows(rows, dataset.weights[rows])
    sample = build_wide_sample(analysis, variables, optional_variables, rows)
    ranking = None if is_undivided else rank_partitions(sample, constraints)
    labels = ranking.best.labels if ranking else np.zeros(sample.row_count, dtype=np.intp)
    if len(optional_variables):
        variables = find_needed_variables(sample, labels, variables, optional_variables)
        sample = sample.encode_again(dataset, variables)
    return Fit(
        model=ranking.best.families[0] if ranking else ONE_CLUSTER,
        scorer=fit_scorer(sample, labels),
        dataset=dataset,
        variables=variables,
        sample=sample,
        ranking=ranking,
        outlier_counts=outlier_counts,
        is_sampled=sample.row_count < len(usable_rows) or dataset.n_rows < dataset.n_table_rows,
    )


def _repeat_heavy_rows(rows: Ints, weights: Floats) -> Ints:
    """Add copies of underweighted rows. They could pass for clusters, unless the count is given."""
    scale = min(1, (MAX_FITTED_ROWS - len(rows)) / max(float((weights - 1).sum()), 1))
    return np.repeat(rows, 1 + np.round(scale * (weights - 1)).astype(np.intp))


def rank_partitions(sample: Sample, constraints: Constraints) -> Ranking | None:
    """Return the ranked candidates, or None if the rows are too few or too alike to divide."""
    cluster_count = constraints.cluster_count
    if cluster_count:
        distinct_count = len({row.tobytes() for row in sample.imputed})
        if distinct_count < cluster_count:
            raise InputError(
                t"The kept columns have only {distinct_count:,} different rows, which can't form "
                t"{cluster_count:,} clusters. Lower {N_CLUSTERS}."
            )
    if candidates := generate_candidates(sample, constraints):
        return rank_candidates(sample, candidates, is_count_given=cluster_count is not None)
    if cluster_count is None:
        return None
    if constraints.min_share is None:  # the default floor on sizes yields to the requested count
        return rank_partitions(sample, Constraints(cluster_count, min_share=0))
    raise make_unmet_size_error(constraints)


def make_unmet_size_error(constraints: Constraints) -> InputError:
    cluster_count, min_share = constraints
    return InputError(
        t"No partition into {cluster_count:,} clusters of {min_share:.1%} of the rows "
        t"or more was found. Lower {N_CLUSTERS} or {MIN_CLUSTER_SIZE}."
    )


def find_usable_rows(dataset: Dataset, variables: Ints) -> tuple[Ints, Ints]:
    """Return the rows that may shape the clusters, and every row's count of outlying cells."""
    outlier_counts = dataset.count_outlier_cells(variables)
    if np.count_nonzero(outlier_counts) > max(_MAX_OUTLIER_SHARE * dataset.n_rows, 1):
        outlier_counts[:] = 0
    is_usable = (outlier_counts == 0) & _has_enough_cells(dataset, variables)
    return np.flatnonzero(is_usable), outlier_counts


def _has_enough_cells(dataset: Dataset, variables: Ints) -> Mask:
    """Mark the rows with at least half the median number of cells. Others are mostly imputed."""
    cell_counts = np.full(dataset.n_rows, len(variables))
    for block in dataset.split_blocks(variables):
        first_features = dataset.feature_variables.searchsorted(block)
        cell_counts -= dataset.get_missing_mask(first_features).sum(axis=0)
    has_enough: Mask = 2 * cell_counts >= np.median(cell_counts[cell_counts > 0])
    return has_enough
