"""The integrated classification likelihood (ICL; Biernacki et al. 2000) under several models."""

import numpy as np

from colsift.clustering.descriptors.gaussians import compute_statistics, estimate_gaussians
from colsift.clustering.descriptors.partition import Partition, compute_log_shortfall
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats

#: The multivariate Gaussian models are fitted on this many principal components.
_DIMENSIONS = 10
#: The least variance in any direction, in squared standard deviations of a column.
_MIN_VARIANCE = 1e-4
#: A shortfall of this many nats per row halves a candidate's descriptor, roughly.
_SHORTFALL_SCALE = 0.05


def describe_likelihood(sample: Sample, partitions: list[Partition]) -> dict[str, Floats]:
    """Return, for each model, every partition's log shortfall to the best ICL among them."""
    points = sample.jittered_points[:, :_DIMENSIONS]
    row_count, dimension_count = points.shape
    statistics, naive_bayes = compute_statistics(points), sample.naive_bayes
    cost_per_parameter = np.log(row_count) / (2 * row_count)
    covariance_parameters = dimension_count * (dimension_count + 1) / 2

    def describe(partition: Partition) -> tuple[float, ...]:
        """Return each model's ICL per row, up to a constant."""
        sums, count = partition.sum_by_cluster(statistics), partition.cluster_count
        _, _, covariances, pooled = estimate_gaussians(sums, dimension_count, _MIN_VARIANCE)
        common = -partition.entropy - cost_per_parameter * count * (dimension_count + 1)
        class_sums = partition.class_sums
        independent = np.vdot(naive_bayes.estimate(class_sums), class_sums) / row_count
        independent -= cost_per_parameter * count * naive_bayes.parameter_count
        tied = common - np.linalg.slogdet(pooled)[1] / 2
        return (
            common - dimension_count * np.log(pooled.trace()) / 2,
            tied,
            common
            - partition.shares @ np.linalg.slogdet(covariances)[1] / 2
            - cost_per_parameter * count * covariance_parameters / 2,
            independent - partition.entropy,
            # A doubled cost of the labels favours the coarser of two partitions that both fit.
            independent - 2 * partition.entropy,
            tied - partition.entropy,
        )

    names = ("spherical", "tied", "full", "independent", "coarse independent", "coarse tied")
    values = np.array(list(map(describe, partitions))).T
    return {
        f"{name} ICL": compute_log_shortfall(criterion, _SHORTFALL_SCALE)
        for name, criterion in zip(names, values, strict=True)
    }
