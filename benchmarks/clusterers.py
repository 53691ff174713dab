"""Baseline clusterers from scikit-learn that estimate the number of clusters."""

import warnings
from collections.abc import Callable

from sklearn.cluster import HDBSCAN, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

from colsift.utils.arrays import Floats, Ints

_CLUSTER_COUNTS = range(2, 21)


def cluster_by_silhouette(points: Floats) -> Ints:
    """Return the k-means labels with the highest silhouette score."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        runs = [KMeans(k, n_init=1, random_state=0).fit_predict(points) for k in _CLUSTER_COUNTS]
    return max(runs, key=lambda labels: silhouette_score(points, labels))


def cluster_by_bic(points: Floats) -> Ints:
    """Return the labels of the Gaussian mixture with the lowest BIC."""
    points = points.astype(float)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixtures = [GaussianMixture(k, random_state=0).fit(points) for k in _CLUSTER_COUNTS]
    return min(mixtures, key=lambda mixture: mixture.bic(points)).predict(points)


CLUSTERERS: dict[str, Callable[[Floats], Ints]] = {
    "k-means, best silhouette": cluster_by_silhouette,
    "Gaussian mixture, BIC": cluster_by_bic,
    "HDBSCAN": HDBSCAN(copy=True).fit_predict,
}
