"""The scikit-learn selectors."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from colsift.api import select
from colsift.config import MissingCodes
from colsift.errors import make_unknown_name_error
from colsift.estimators.validation import is_frame, validate_input
from colsift.io.containers import is_anndata, open_table, subset_container
from colsift.io.conversion import as_array, as_pandas, as_polars
from colsift.options import OPTIONS
from colsift.selection import structure
from colsift.selection.fselect import ALPHA, BETA, BINS
from colsift.selection.registry import find_method
from colsift.utils.arrays import Mask
from colsift.utils.seeds import RandomState
from colsift.utils.time_estimates import DEFAULT_TIME_LIMIT_SECONDS

type _Columns = Sequence[str | int] | None
type _CountOrFraction = int | float | None


class _Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """The base of the selectors. A subclass declares parameters for `colsift.select`."""

    def _get_method_parameters(self) -> dict[str, Any]:
        """Return the estimator's parameters, with the method's name as ``method``."""
        return dict(self.get_params())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array, sparse matrix, frame or AnnData of shape (n_samples, n_features)
            Frames may also hold text and dates.
        y : array of shape (n_samples,), optional
            Ignored, unless ``judge="purity"``.
        """
        return self._fit(X, y, sample_weight=None)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        X = validate_input(self, X, reset=True)
        arguments = _build_select_arguments(self._get_method_parameters(), y)
        self.selection_ = select(X, sample_weight=sample_weight, **arguments)
        self.scores_ = np.array([column.score for column in self.selection_.columns], dtype=float)
        return self

    def transform(self, X: Any) -> Any:
        """Take the kept columns: an array, or a frame with unchanged dtypes after `set_output`."""
        check_is_fitted(self)
        X, indices = validate_input(self, X, reset=False), sorted(self.selection_.indices)
        if is_anndata(X):
            return open_table(X, layer=self.layer).to_matrix(np.array(indices))
        kept = subset_container(X, indices)
        if not is_frame(kept):
            return kept
        # scikit-learn has no public accessor for the setting of `set_output`.
        output_format = getattr(self, "_sklearn_output_config", {}).get("transform")
        converters = {"pandas": as_pandas, "polars": as_polars}
        return converters.get(output_format or get_config()["transform_output"], as_array)(kept)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return np.array([column.kept for column in self.selection_.columns])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class StructureSelect(_Selector):
    """colsift's default method: select the columns that carry cluster structure, and their count.

    Parameters
    ----------
    n_features : int or float, optional
        A count or a fraction. By default the method decides.
    alpha : float
        Columns that correlate above this are redundant.
    dependence : {"pearson", "spearman", "xi"}
        Whether a redundant column is a linear, a monotone or any function of a kept one.
    categorical : bool or list of columns
        As in `colsift.select`, but False by default: the next step of a pipeline needs numbers.
    keep, ignore, only, counts, missing_codes, batch, layer, random_state, n_jobs, time_limit
        As in `colsift.select`.

    Attributes
    ----------
    selection_ : Selection
        The reason for every column, and ``has_structure``.
    scores_ : array of shape (n_features_in_,)
        NaN for a column that was excluded before scoring.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from colsift import StructureSelect
    >>> StructureSelect(n_features=4).fit_transform(load_wine().data).shape
    (178, 4)
    """

    def __init__(
        self,
        n_features: _CountOrFraction = None,
        *,
        alpha: float = structure.ALPHA,
        dependence: str = "pearson",
        keep: _Columns = None,
        ignore: _Columns = None,
        only: _Columns = None,
        categorical: _Columns | bool = False,
        counts: bool | None = None,
        missing_codes: MissingCodes = True,
        batch: str | None = None,
        layer: str | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    ) -> None:
        self.n_features = n_features
        self.alpha = alpha
        self.dependence = dependence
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

    def _get_method_parameters(self) -> dict[str, Any]:
        return dict(self.get_params(), method="structure")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array, sparse matrix, frame or AnnData of shape (n_samples, n_features)
            Frames may also hold text and dates.
        y : ignored
        sample_weight : array of shape (n_samples,) or column, optional
            As in `colsift.select`.
        """
        return self._fit(X, y, sample_weight)


class FSelect(_Selector):
    """The FSELECT method: relevant columns, none of which is redundant with another.

    Parameters
    ----------
    relevance : {"best", "variability", "entropy"}
        The score to search by. ``"best"`` tries both and adopts the subset that clusters better.
    n_features : int or float, optional
        A count or a fraction. By default, the number of components that ``beta`` takes.
    alpha : float
        Columns that correlate above this are redundant.
    beta : float
        The share of variance that sets the default size.
    bins : int
        Equal-width bins for the entropy.
    dependence : {"pearson", "spearman", "xi"}
        Whether a redundant column is a linear, a monotone or any function of a kept one.
    judge : {"variance", "purity"}
        How ``"best"`` decides: without labels, or by purity against ``y`` as in the paper.
    n_clusters : int, optional
        The number of clusters that the judge forms. 1 counts as not given.
    categorical : bool or list of columns
        As in `colsift.select`, but False by default: the next step of a pipeline needs numbers.
    keep, ignore, only, counts, missing_codes, batch, layer, random_state, n_jobs, time_limit
        As in `colsift.select`.

    Attributes
    ----------
    selection_ : Selection
        The reason for every column.
    scores_ : array of shape (n_features_in_,)
        NaN for a column that was excluded before scoring.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from colsift import FSelect
    >>> FSelect().fit_transform(load_wine().data).shape
    (178, 8)
    """

    def __init__(
        self,
        relevance: str = "best",
        *,
        n_features: _CountOrFraction = None,
        alpha: float = ALPHA,
        beta: float = BETA,
        bins: int = BINS,
        dependence: str = "pearson",
        judge: str = "variance",
        n_clusters: int | None = None,
        keep: _Columns = None,
        ignore: _Columns = None,
        only: _Columns = None,
        categorical: _Columns | bool = False,
        counts: bool | None = None,
        missing_codes: MissingCodes = True,
        batch: str | None = None,
        layer: str | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    ) -> None:
        self.relevance = relevance
        self.n_features = n_features
        self.alpha = alpha
        self.beta = beta
        self.bins = bins
        self.dependence = dependence
        self.judge = judge
        self.n_clusters = n_clusters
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

    def _get_method_parameters(self) -> dict[str, Any]:
        methods = {"best": "fselect", "variability": "fselect-vs", "entropy": "fselect-en"}
        parameters: dict[str, Any] = self.get_params()
        if (relevance := parameters.pop("relevance")) not in methods:
            raise make_unknown_name_error("relevance", str(relevance), methods)
        return parameters | {"method": methods[relevance]}


class MethodSelect(_Selector):
    """Any method, by name.

    An option that the method doesn't have is ignored, so that one grid can span several methods.

    Parameters
    ----------
    method : str
        One of the names that ``colsift methods`` lists.
    n_features : int or float, optional
        A count or a fraction. By default the method decides.
    alpha, beta, bins, criterion, dependence, judge, n_clusters, n_neighbors : optional
        The method's options. None leaves its default, as does ``n_clusters=1``.
    categorical : bool or list of columns
        As in `colsift.select`, but False by default: the next step of a pipeline needs numbers.
    keep, ignore, only, counts, missing_codes, batch, layer, random_state, n_jobs, time_limit
        As in `colsift.select`.

    Attributes
    ----------
    selection_, scores_
        As in `FSelect`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from colsift import MethodSelect
    >>> MethodSelect("mcfs", n_features=4, n_clusters=3).fit_transform(load_wine().data).shape
    (178, 4)
    """

    def __init__(
        self,
        method: str = "laplacian",
        *,
        n_features: _CountOrFraction = None,
        alpha: float | None = None,
        beta: float | None = None,
        bins: int | None = None,
        criterion: str | None = None,
        dependence: str | None = None,
        judge: str | None = None,
        n_clusters: int | None = None,
        n_neighbors: int | None = None,
        keep: _Columns = None,
        ignore: _Columns = None,
        only: _Columns = None,
        categorical: _Columns | bool = False,
        counts: bool | None = None,
        missing_codes: MissingCodes = True,
        batch: str | None = None,
        layer: str | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT_SECONDS,
    ) -> None:
        self.method = method
        self.n_features = n_features
        self.alpha = alpha
        self.beta = beta
        self.bins = bins
        self.criterion = criterion
        self.dependence = dependence
        self.judge = judge
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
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


def _build_select_arguments(parameters: dict[str, Any], y: Any) -> dict[str, Any]:
    """Drop the options that the method lacks, and pass ``y`` as the label if judge="purity"."""
    options = find_method(parameters["method"]).filter_options(parameters)
    if options.get("n_clusters") == 1:
        # scikit-learn's checks set n_clusters=1, but one cluster can't rank columns.
        del options["n_clusters"]
    common = {name: value for name, value in parameters.items() if name not in OPTIONS}
    return common | options | {"label": y if options.get("judge") == "purity" else None}
