"""The registry of candidate families.

A family is a function from a `Sample`, and a number of clusters or None, to partitions of its rows.
"""

from collections.abc import Callable, Iterator

from colsift.clustering.families import density, kmeans, latent_classes, leiden, mixtures
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Ints

type Family = Callable[[Sample, int | None], Iterator[Ints]]

#: The families that reuse the Leiden communities come last, so that no two threads compute them.
FAMILIES: dict[str, Family] = {
    "Leiden communities": leiden.generate_communities,
    "latent classes": latent_classes.generate_latent_classes,
    "whitened Gaussian mixture": mixtures.generate_whitened_mixtures,
    "density clusters": density.generate_density_clusters,
    "k-means": kmeans.generate_kmeans,
    "merged Leiden communities": leiden.generate_agglomerations,
    "refined Leiden communities": mixtures.generate_refined_communities,
}
