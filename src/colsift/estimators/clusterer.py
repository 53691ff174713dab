"""The scikit-learn clusterer."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from colsift.api import cluster
from colsift.config import ColumnKeys, MissingCodes
from colsift.estimators.validation import validate_input
from colsift.selection.registry import DEFAULT_METHOD
from colsift.utils.arrays import Floats, Ints
from colsift.utils.seeds import RandomState
from colsift.utils.time_estimates import DEFAULT_TIME_LIMIT_SECONDS


class StructureClusters(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Choose the columns, and cluster on them. Categories and missing values are accepted.

    Parameters
    ----------
    n_clusters : int, optional
        The exact number of clusters. By default it is estimated.
    min_cluster_size : int or float, optional
        The least number of rows in a cluster, or their least fraction of the table.
    method, n_features, keep, ignore, only, categorical, counts, missing_codes, batch, layer
        As in `colsift.cluster`.
    random_state, n_jobs, time_limit
        As in `colsift.cluster`.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
        0 for the largest cluster, and -1 for a row without a usable cell.
    n_clusters_ : int
    clustering_ : Clustering
        The clusters' names, separation and profile, and the selection.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from colsift import StructureClusters
    >>> StructureClusters().fit(load_wine().data).n_clusters_
    3
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        min_cluster_size: int | float | None = None,
        method: str = DEFAULT_METHOD,
        n_features: int | float | None = None,
        keep: ColumnKeys = None,
        ignore: ColumnKeys = None,
        only: ColumnKeys = None,
        categorical: ColumnKeys | bool = True,
        counts: bool | None = None,
        missing_codes: MissingCodes = True,
        batch: str | None = None,
        layer: str | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self.method = method
        self.n_features = n_features
        self.keep = keep
        self.ignore = ignore
        self.only = only
        self.categorical = categorical
        self.counts = counts
        self.missing_codes = missing_codes
        self.batch = batch
        self.layer = layer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array, sparse matrix, frame or AnnData of shape (n_samples, n_features)
        y : ignored
        sample_weight : array of shape (n_samples,) or column, optional
            As in `colsift.cluster`.
        """
        X = validate_input(self, X, reset=True)
        self.clustering_ = cluster(X, sample_weight=sample_weight, **self.get_params())
        self.labels_, self.n_clusters_ = self.clustering_.labels, self.clustering_.n_clusters
        return self

    def predict(self, X: Any) -> Ints:
        """Assign a cluster to each row. The columns must be in the same order as in `fit`."""
        check_is_fitted(self)
        return self.clustering_.predict(validate_input(self, X, reset=False))

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each row's probability of each cluster. The argmax is `predict`."""
        check_is_fitted(self)
        return self.clustering_.predict_proba(validate_input(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
