"""How well Fisher's linear discriminants, on all principal components, separate the clusters."""

import numpy as np

from colsift.clustering.descriptors.partition import Partition, compute_log_shortfall
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats

#: Added to the covariance of the rows, as a share of its mean variance.
_RIDGE = 0.01
#: A shortfall of this many nats per row halves a candidate's descriptor, roughly.
_SHORTFALL_SCALE = 0.05
#: Added to the information, in nats, before its logarithm is taken.
_MIN_INFORMATION = 0.01


def describe_discriminants(sample: Sample, partitions: list[Partition]) -> dict[str, Floats]:
    points = sample.jittered_points
    row_count, dimension_count = points.shape
    covariance = points.T.astype(np.float64) @ points / row_count
    covariance += (_RIDGE * covariance.diagonal().mean() + 1e-4) * np.eye(dimension_count)
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), points.T).astype(np.float32)

    def describe(partition: Partition) -> tuple[float, ...]:
        means = partition.sum_by_cluster(whitened) / np.sqrt(partition.sizes * row_count)[:, None]
        # Each discriminant's share of variance between clusters: a squared canonical correlation.
        shares = np.minimum(np.linalg.svdvals(means) ** 2, 0.9999)
        # The gain in log-likelihood per row over one Gaussian, which is -log(Wilks's lambda) / 2.
        information = -np.log1p(-shares).sum() / 2
        parameters_per_row = partition.cluster_count * dimension_count / row_count
        return (
            information - partition.entropy - parameters_per_row * np.log(row_count) / 2,
            information - partition.entropy - parameters_per_row,
            information - partition.entropy / 2 - parameters_per_row,
            np.log((information + _MIN_INFORMATION) / partition.entropy),
            shares.sum() / min(partition.cluster_count - 1, dimension_count),
        )

    bic, aic, fine_aic, ratios, mean_shares = np.array(list(map(describe, partitions))).T
    return {
        "BIC": compute_log_shortfall(bic, _SHORTFALL_SCALE),
        "AIC": compute_log_shortfall(aic, _SHORTFALL_SCALE),
        "fine AIC": compute_log_shortfall(fine_aic, _SHORTFALL_SCALE),
        "log information ratio": ratios,
        "mean share between clusters": mean_shares,
    }
