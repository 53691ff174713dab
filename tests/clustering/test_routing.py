"""Labels from float32 scores and joint leaf splits, against the formula in extended precision."""

import numpy as np
import pytest

from colsift.clustering.scorer import Scorer
from colsift.preprocessing.encoding import Encoding
from colsift.tree.router import Split, Stage


def compute_expected_labels(scorer, features):
    values, linear = features.T[:, None].astype(np.longdouble), scorer.linear
    constant = -(linear**2) / 2 if scorer.constant is None else scorer.constant
    quadratic = 0 if scorer.quadratic is None else scorer.quadratic
    terms = constant + linear * values + quadratic * values**2
    return scorer.clusters[(scorer.priors + np.nansum(terms, axis=2)).argmax(axis=1)]


def make_prototype_scorer(rng, nodes, feature_count):
    prototypes = rng.normal(size=(len(nodes), feature_count))
    return Scorer(np.array(nodes), np.zeros(len(nodes)), prototypes)


@pytest.mark.parametrize("feature_count", [2, 300])
@pytest.mark.parametrize("missing_share", [0, 0.2])
@pytest.mark.parametrize("has_squares", [False, True])
def test_components_closer_than_float32_resolution_are_told_apart(
    feature_count, missing_share, has_squares
):
    rng = np.random.default_rng(0)

    def make_near_duplicates():
        terms = np.repeat(rng.normal(size=(3, feature_count)), 2, axis=0)
        return terms + 1e-7 * rng.normal(size=terms.shape)

    constant, linear, quadratic = (make_near_duplicates() for _ in range(3))
    scorer = Scorer(np.arange(6), np.zeros(6), linear, constant, quadratic if has_squares else None)
    features = rng.normal(size=(feature_count, 400))
    features[1:][rng.random(features[1:].shape) < missing_share] = np.nan
    np.testing.assert_array_equal(scorer(features), compute_expected_labels(scorer, features))


def test_values_beyond_the_range_of_float32_are_labelled():
    rng = np.random.default_rng(0)
    scorer = make_prototype_scorer(rng, range(5), 4)
    features = rng.normal(size=(4, 300)) * np.geomspace(1e10, 1e100, 300)
    np.testing.assert_array_equal(scorer(features), compute_expected_labels(scorer, features))


@pytest.mark.parametrize("parents", [[(0,), (1, 2), (3,)], [(1,), (3,)], [(0,), (6, 7), (9,)]])
def test_a_stage_equals_its_splits_applied_in_order(parents):
    rng = np.random.default_rng(0)
    splits = [Split((), make_prototype_scorer(rng, range(6), 5))]
    for index, nodes in enumerate(parents):
        scorer = make_prototype_scorer(rng, range(6 + 3 * index, 9 + 3 * index), 5)
        scorer.linear[1] = scorer.linear[0] + 1e-8 * rng.normal(size=5)
        splits.append(Split(nodes, scorer))
    features = rng.normal(size=(5, 1000))
    features[0, ::7] = np.nan
    expected = compute_expected_labels(splits[0].scorer, features)
    for nodes, scorer in splits[1:]:
        rows = np.isin(expected, nodes)
        expected[rows] = compute_expected_labels(scorer, features[:, rows])
    np.testing.assert_array_equal(Stage(Encoding(()), tuple(splits)).route(features), expected)
