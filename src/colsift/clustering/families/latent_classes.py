"""Latent classes: within a class, each variable is an independent multinomial or Gaussian.

This is the model of Marbac and Sedki (2017). On numbers alone it is a diagonal Gaussian mixture.
"""

from collections.abc import Iterator

from colsift.clustering.em import run_em
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Ints

_CLUSTER_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 13, 18)


def generate_latent_classes(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    model, hierarchy = sample.naive_bayes, sample.ward_hierarchy
    for count in [cluster_count] if cluster_count else hierarchy.select_counts(_CLUSTER_COUNTS, 2):
        yield run_em(model.statistics, model.estimate, hierarchy.cut(count))
