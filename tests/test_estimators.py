from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import colsift
from colsift import FSelect, MethodSelect
from colsift.selection.registry import METHODS
from tests.sklearn_checks import get_expected_failures
from tests.synthetic_tables import make_cluster_labels, make_clustered_table

#: One of each public selector class, at its defaults.
DEFAULT_SELECTORS = [
    getattr(colsift, name)() for name in colsift.__all__ if name.endswith("Select")
]
METHODS_WITHOUT_CLASS = [name for name in METHODS if not name.startswith(("fselect", "structure"))]
parametrize_selectors = pytest.mark.parametrize("selector", DEFAULT_SELECTORS, ids=repr)


@estimator_checks.parametrize_with_checks(
    [
        *DEFAULT_SELECTORS,
        FSelect("entropy", dependence="xi"),
        *(MethodSelect(name, n_features=2) for name in METHODS_WITHOUT_CLASS),
    ],
    expected_failed_checks=get_expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@parametrize_selectors
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_dataframe_column_names_consistency",
    ],
)
# The output checks fit on a frame and transform an array, and the reverse, on purpose.
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_scikit_learns_output_and_name_checks(selector, check):
    getattr(estimator_checks, check)(type(selector).__name__, clone(selector))


def make_mixed_frame(library):
    values = make_clustered_table(90, 5)
    return library.DataFrame(
        {
            "name": [f"sample {row}" for row in range(90)],
            "day": np.array([date(2020, 1, 1) + timedelta(row) for row in range(90)], "M8[ms]"),
            **{f"m{index}": column.astype(np.float32) for index, column in enumerate(values.T)},
        }
    )


@parametrize_selectors
@pytest.mark.parametrize(
    "table", [make_clustered_table(90, 5), make_mixed_frame(pd), make_mixed_frame(pl)], ids=type
)
def test_feeds_kmeans_in_a_pipeline(selector, table):
    pipeline = make_pipeline(clone(selector).set_params(n_features=3), KMeans(3, random_state=0))
    assert adjusted_rand_score(make_cluster_labels(90), pipeline.fit(table).predict(table)) > 0.9


@parametrize_selectors
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_text_and_dates_are_excluded_or_carried_with_their_types(selector, library):
    frame = make_mixed_frame(library)
    selector = clone(selector).set_params(n_features=2).set_output(transform=library.__name__)
    reasons = [column.reason for column in selector.fit(frame).selection_.columns]
    assert reasons[:2] == ["not-numeric"] * 2
    assert np.isnan(selector.scores_[:2]).all()
    result = selector.set_params(keep=["name", "day"]).fit_transform(frame)
    names = list(selector.get_feature_names_out())
    assert names[:2] == ["name", "day"]
    assert result.equals(frame[names])
    assert list(result.dtypes) == list(frame[names].dtypes)


@parametrize_selectors
def test_labels_dont_reach_the_method(selector):
    fitted = clone(selector).fit(make_clustered_table(), make_cluster_labels())
    assert fitted.selection_ == clone(selector).fit(make_clustered_table()).selection_


@pytest.mark.parametrize("selector", [FSelect(), MethodSelect("fselect")], ids=repr)
def test_the_purity_judge_receives_the_labels(selector):
    selector = (
        clone(selector)
        .set_params(judge="purity")
        .fit(make_clustered_table(), make_cluster_labels())
    )
    expected = colsift.select(
        make_clustered_table(),
        "fselect",
        judge="purity",
        label=make_cluster_labels(),
        categorical=False,
    )
    assert selector.selection_ == expected


@pytest.mark.parametrize("method", METHODS_WITHOUT_CLASS)
def test_every_option_of_a_method_is_a_parameter(method):
    assert METHODS[method].defaults.keys() <= MethodSelect().get_params().keys()


def test_options_set_afterwards_reach_the_method():
    selector = MethodSelect().set_params(method="spec", criterion="phi3", n_neighbors=8, bins=4)
    expected = colsift.select(
        make_clustered_table(), "spec", criterion="phi3", n_neighbors=8, categorical=False
    )
    assert selector.fit(make_clustered_table()).selection_ == expected


def test_one_grid_spans_methods_with_different_options():
    pipeline = make_pipeline(MethodSelect(n_features=1), KMeans(3, random_state=0))
    grid = {"methodselect__method": ["mitra", "laplacian"], "methodselect__n_neighbors": [3, 9]}
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=2, error_score="raise")
    search.fit(make_clustered_table(), make_cluster_labels())
    chosen = search.best_estimator_[0].selection_
    assert search.best_score_ > 0.9
    assert chosen.method == search.best_params_["methodselect__method"]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (MethodSelect("laplace"), "Did you mean 'laplacian'"),
        (MethodSelect(n_neighbors=0), "n.neighbors"),
        (FSelect("entropies"), "Did you mean 'entropy'"),
    ],
)
def test_a_bad_parameter_is_refused_on_fitting(selector, message):
    with pytest.raises(colsift.InputError, match=message):
        selector.fit(make_clustered_table())
