"""Whether more than one variable tells each cluster from its most similar one.

A flag or a category cuts any table cleanly by itself, which makes no cluster.
"""

import numpy as np
from numpy.typing import ArrayLike

from colsift.clustering.descriptors.partition import Partition
from colsift.clustering.sample import Sample
from colsift.numerics.kmeans import build_indicators
from colsift.utils.arrays import Floats

#: Added to each divergence, in nats, before its logarithm is taken.
_MIN_DIVERGENCE = 0.5


def describe_support(sample: Sample, partitions: list[Partition]) -> dict[str, Floats]:
    model = sample.naive_bayes
    to_variables = build_indicators(
        model.statistic_variables, int(model.statistic_variables.max()) + 1
    ).T

    def describe(partition: Partition) -> tuple[ArrayLike, ...]:
        sums = partition.class_sums
        coefficients, means = model.estimate(sums)[:, 1:], sums[:, 1:] / sums[:, :1]
        # In an exponential family, the symmetric Kullback-Leibler divergence is the product of the
        # difference in natural parameters and the difference in mean statistics.
        products = coefficients @ means.T
        divergences = products.diagonal()[:, None] + products.diagonal() - products - products.T
        np.fill_diagonal(divergences, np.inf)
        partners = divergences.argmin(axis=1)
        terms = (coefficients - coefficients[partners]) * (means - means[partners]) @ to_variables
        totals = np.maximum(terms.sum(axis=1), 0)
        log_totals = np.log(totals + _MIN_DIVERGENCE)
        log_rests = np.log(np.maximum(totals - terms.max(axis=1), 0) + _MIN_DIVERGENCE)
        return partition.shares @ log_totals, partition.shares @ log_rests, log_rests.min()

    names = ("divergence", "divergence less one variable", "least divergence less one variable")
    return dict(zip(names, np.array(list(map(describe, partitions))).T, strict=True))
