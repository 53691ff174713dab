"""Signal detection and relevance for count tables, which stay sparse throughout."""

from functools import cached_property

import numpy as np

from colsift.numerics.components import compute_principal_components
from colsift.numerics.significance import compute_critical_value
from colsift.preprocessing.count_dataset import CountDataset
from colsift.structure.partitions import (
    MAX_COMPONENTS,
    MAX_GRAPH_ROWS,
    PartitionEnsemble,
    compute_graph_partitions,
)
from colsift.structure.relevance import Relevance, build_contrasts, subtract_chance
from colsift.structure.separation import measure_joint_separation
from colsift.structure.verdict import Signal, SignalKind
from colsift.utils.arrays import Floats, Ints

#: Number of highest-deviance columns that are clustered, as is usual for single-cell data.
_DEVIANT_COLUMN_COUNT = 2000
#: Largest component variance of sparse noise, as a multiple of that of Gaussian noise.
_MAX_NOISE_VARIANCE_RATIO = 1.3
#: A component is a suspected depth artefact above this |r| with the rows' non-zero counts.
_MAX_DEPTH_CORRELATION = 0.8
#: Minimum mean normalised count of a column for its z-score against depth to be reliable.
_MIN_MEAN_COUNT = 0.1


def detect_count_signal(dataset: CountDataset) -> Signal:
    """Run the gap test on the principal components of the highest-deviance columns."""
    deviances = _compute_deviances(dataset)
    variables = np.argsort(-deviances, kind="stable")[:_DEVIANT_COLUMN_COUNT]
    ensemble = CountEnsemble(dataset, variables)
    points = ensemble.points
    separation = measure_joint_separation(
        lambda _: points.T, lambda: ensemble.gap_test_partitions, dataset.seed
    )
    noise_variance = (1 + np.sqrt(len(variables) / len(points))) ** 2  # Marchenko and Pastur (1967)
    if separation.strength >= 1:
        kind = SignalKind.CLUSTERS
    # Two components must exceed the noise, because the first may reflect only sequencing depth.
    elif points.var(axis=0)[:2].min() > _MAX_NOISE_VARIANCE_RATIO * noise_variance:
        kind = SignalKind.CLOUD
    else:
        kind = SignalKind.NONE
    empty = variables[:0]
    return Signal(
        kind, ensemble, separation.strength, deviances, empty, empty, separation.partitions
    )


class CountEnsemble(PartitionEnsemble):
    """Partitions of one neighbour graph. Ranks add nothing to mostly zero log counts."""

    def __init__(self, dataset: CountDataset, variables: Ints) -> None:
        super().__init__(dataset, variables, weighted=False)
        z_scores = dataset.get_z_scores(variables)[:, :MAX_GRAPH_ROWS]
        points = compute_principal_components(z_scores, MAX_COMPONENTS, np.random.default_rng(0))
        self.points = _drop_depth_components(points, dataset)

    @cached_property
    def gap_test_partitions(self) -> list[Ints]:
        return compute_graph_partitions(self.points.T, np.random.default_rng(0))

    def compute_partitions(self) -> list[Ints]:
        return list(self.gap_test_partitions)


def _drop_depth_components(points: Floats, dataset: CountDataset) -> Floats:
    """Drop components that correlate with row depth, unless some column's proportion does too.

    A low-depth row has more zeros, which shift its log counts but not its expected proportions.
    """
    log_counts = dataset.normalised[: len(points)]
    depth = np.diff(log_counts.indptr).astype(np.float64)
    depth -= depth.mean()
    norms = np.linalg.norm(points, axis=0) * np.linalg.norm(depth)
    is_suspect = np.abs(depth @ points) > _MAX_DEPTH_CORRELATION * norms
    if not is_suspect.any() or is_suspect.all():
        return points
    counts = log_counts.expm1()
    mean, weights = np.ones(len(depth)) @ counts / len(depth), depth**2
    # Low-depth rows vary more, so use the heteroscedasticity-consistent variance (White 1980).
    variance = weights @ counts.power(2) - 2 * mean * (weights @ counts) + mean**2 * weights.sum()
    z_scores = np.abs(depth @ counts) / np.sqrt(np.maximum(variance, 1e-12))
    is_significant = z_scores[mean > _MIN_MEAN_COUNT] > compute_critical_value(len(mean)) + 1
    return points if is_significant.any() else points[:, ~is_suspect]


def compute_count_relevance(dataset: CountDataset, partitions: list[Ints]) -> Relevance:
    """The sparse equivalent of `compute_relevance`."""
    contrasts = build_contrasts(partitions)
    if batches := dataset.batches:
        contrasts = batches.correct_contrasts(contrasts)
    # The contrasts sum to zero, so the columns need no centring.
    sums = dataset.normalised[: contrasts.shape[1]].T @ contrasts.T
    return subtract_chance(np.vecdot(sums, sums) / dataset.scales.std**2, contrasts)


def _compute_deviances(dataset: CountDataset) -> Floats:
    """Return each column's Poisson deviance from a constant proportion within each batch.

    This is the approximate multinomial deviance of Townes et al. (2019), with equal row totals.
    """
    counts, batches = dataset.normalised.copy(), dataset.batches
    counts.data = np.expm1(counts.data)
    indicators = batches.indicators if batches else np.ones((1, dataset.n_rows), dtype=np.float32)
    sums = indicators @ counts
    means = sums / np.maximum(indicators.sum(axis=1, keepdims=True), 1)
    counts.data *= np.log(np.maximum(counts.data, 1e-30))
    saturated = np.ones(dataset.n_rows) @ counts
    deviances: Floats = 2 * (saturated - (sums * np.log(np.maximum(means, 1e-30))).sum(axis=0))
    return deviances
