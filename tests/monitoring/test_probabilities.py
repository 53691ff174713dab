"""`predict_proba` is calibrated against planted clusters, and agrees with `predict`."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import make_moons

import colsift
from benchmarks.monitoring import measure_calibration_error
from colsift.clustering import fitting, scorer_fitting
from tests.customers import customers


def make_overlapping(kind, row_count, seed):
    """Return rows of three clusters, of which 8% to 16% are nearer to another, and their labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=row_count)
    if kind == "categories":
        is_typical = rng.random((6, row_count)) < 0.45
        codes = np.where(is_typical, labels, rng.integers(3, size=(6, row_count)))
        return pl.DataFrame(np.array(list("abc"))[codes.T], orient="row"), labels
    spreads = np.array([0.6, 1, 1.5] if kind == "unequal spreads" else [1, 1, 1])
    noise = rng.normal(size=(row_count, 4)) * spreads[labels, None]
    values = 2.2 * np.eye(4)[labels] + noise
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    return values @ rotation, labels


def fit_all_columns(data, n_clusters):
    return colsift.cluster(data, n_clusters=n_clusters, keep=list(range(data.shape[1])))


@pytest.mark.parametrize("kind", ["equal spreads", "unequal spreads", "categories"])
def test_every_kind_of_scorer_is_calibrated(kind, monkeypatch):
    data, _ = make_overlapping(kind, 900, seed=0)
    new_rows, expected = make_overlapping(kind, 4000, seed=1)
    # This family has the planted model, so that an error comes from the scorer, not the partition.
    generate = partial(fitting.generate_candidates, families=["latent classes"])
    monkeypatch.setattr(fitting, "generate_candidates", generate)
    for index in range(5):
        monkeypatch.setattr(
            fitting,
            "fit_scorer",
            lambda *arguments, index=index: [*scorer_fitting._generate_scorers(*arguments)][index],
        )
        clustering = fit_all_columns(data, 3)
        probabilities = clustering.predict_proba(new_rows)
        assert measure_calibration_error(probabilities, expected) < 0.05
        np.testing.assert_array_equal(probabilities.argmax(axis=1), clustering.predict(new_rows))


def test_a_curved_gap_gives_confident_probabilities():
    data, _ = make_moons(600, noise=0.06, random_state=0)
    new_rows, expected = make_moons(1000, noise=0.06, random_state=1)
    probabilities = fit_all_columns(data, 2).predict_proba(new_rows)
    assert measure_calibration_error(probabilities, expected) < 0.05


def test_fewer_cells_give_less_certain_probabilities():
    data, _ = make_overlapping("equal spreads", 900, seed=0)
    new_rows, expected = make_overlapping("equal spreads", 4000, seed=1)
    clustering = fit_all_columns(data, 3)
    complete = clustering.predict_proba(new_rows)
    new_rows[np.random.default_rng(2).random(new_rows.shape) < [0.4, 0.4, 0.4, 0]] = np.nan
    incomplete = clustering.predict_proba(new_rows)
    assert incomplete.max(axis=1).mean() < complete.max(axis=1).mean() - 0.03
    assert measure_calibration_error(incomplete, expected) < 0.05


def test_the_estimator_accepts_sparse_rows():
    values = make_overlapping("equal spreads", 200, seed=0)[0].clip(0)
    estimator = colsift.StructureClusters(3).fit(sparse.csr_array(values))
    probabilities = estimator.predict_proba(sparse.coo_matrix(values))
    np.testing.assert_allclose(probabilities, estimator.predict_proba(values))


def make_nested(row_count, seed):
    """Return three overlapping clusters, a distant copy of them, and the six labels."""
    values, labels = make_overlapping("equal spreads", row_count, seed)
    is_distant = np.arange(row_count) % 2
    return values + 4 * is_distant[:, None], labels + 3 * is_distant


def test_finer_levels_and_splits_are_calibrated():
    (data, _), (new_rows, expected) = make_nested(1500, 0), make_nested(4000, 1)
    coarse = fit_all_columns(data, 2)
    divided = coarse.split_cluster(data, 0, n_clusters=3).split_cluster(data, 1, n_clusters=3)
    for clustering in (coarse.cut_tree(6), divided):
        assert measure_calibration_error(clustering.predict_proba(new_rows), expected) < 0.05
    for clustering in (coarse.cut_tree(1), coarse.cut_tree(25), divided, divided.cut_tree(12)):
        probabilities = clustering.predict_proba(new_rows)
        np.testing.assert_array_equal(probabilities.argmax(axis=1), clustering.predict(new_rows))
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_a_merged_cluster_has_the_sum_of_the_probabilities():
    data, _ = make_overlapping("equal spreads", 900, seed=0)
    clustering = fit_all_columns(data, 3)
    merged = clustering.merge_clusters([0, 1])
    expected, probabilities = (
        clustering.predict_proba(data)[:, :2].sum(axis=1),
        merged.predict_proba(data),
    )
    agrees = (expected > 0.5) == (merged.labels == 0)
    assert agrees.mean() > 0.97
    np.testing.assert_allclose(probabilities[agrees, 0], expected[agrees], atol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), merged.labels)


def test_the_estimator_gives_the_same_probabilities():
    frame = customers(300)
    estimator = colsift.StructureClusters(3).fit(frame)
    probabilities = estimator.predict_proba(frame)
    np.testing.assert_array_equal(probabilities, estimator.clustering_.predict_proba(frame))
    np.testing.assert_array_equal(probabilities.argmax(axis=1), estimator.labels_)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
