"""Each step of the default method against its formula."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import NearestCentroid

import colsift
from benchmarks.planted_tables import moons, planted
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table
from colsift.preprocessing.dataset import standardise
from colsift.selection.structure.size import classify_by_prefix
from colsift.structure.dependence_graph import _compute_likelihood_ratios, _label_components
from colsift.structure.partitions import compute_graph_partitions, compute_whitened_partitions
from colsift.structure.relevance import compute_relevance, select_discoveries
from colsift.structure.screening import compute_shared_signal
from tests.synthetic_tables import make_correlated_table


def build_dataset(values):
    return prepare_table(open_table(values)).dataset


@pytest.mark.parametrize("missing_fraction", [0, 0.2])
@pytest.mark.parametrize("decimals", [0, 8])
def test_ranks_and_normal_scores_match_scipys(decimals, missing_fraction):
    values = make_correlated_table(200, 5).round(decimals)
    values[np.random.default_rng(0).random(values.shape) < missing_fraction] = np.nan
    dataset, columns = build_dataset(values), np.arange(5)
    sampled = values[dataset.numbers.rows]
    quantiles = (stats.rankdata(sampled, axis=0, nan_policy="omit") - 0.5) / np.isfinite(
        sampled
    ).sum(0)
    ranks, scores = np.nan_to_num(quantiles - 0.5), np.nan_to_num(stats.norm.ppf(quantiles))
    np.testing.assert_allclose(
        dataset.get_ranks(columns).T / 12**0.5, ranks, atol=2e-3 if missing_fraction else 1e-6
    )
    np.testing.assert_allclose(
        dataset.get_normal_scores(columns).T,
        stats.zscore(scores),
        atol=0.2 if missing_fraction else 1e-5,
    )


@pytest.mark.parametrize("shape", [(400, 300), (100, 2500)])
def test_shared_signal_is_standard_normal_in_noise(shape):
    signal = compute_shared_signal(build_dataset(np.random.default_rng(0).lognormal(size=shape)))
    assert abs(signal.mean()) < 0.25
    assert signal.std() == pytest.approx(1, abs=0.2)


def test_shared_signal_of_noise_is_calibrated_beside_correlated_columns():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 1500))
    values[:, :500] += rng.normal(size=(100, 8)) @ rng.normal(size=(8, 500))
    signal = compute_shared_signal(build_dataset(values))
    assert signal[500:].std() == pytest.approx(1, abs=0.2)
    assert signal[500:].max() < 5


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_the_connected_components_of_the_dependence_graph(seed):
    rng = np.random.default_rng(seed)
    sources = rng.normal(size=(400, 300))
    scores = sources[rng.integers(400, size=150)] + sources[rng.integers(400, size=150)]
    scores = standardise(scores - scores.mean(axis=1, keepdims=True))
    skewness = np.abs((scores**3).mean(axis=1))
    _, expected = connected_components(
        _compute_likelihood_ratios(np.corrcoef(scores), skewness, skewness, 300) > 30
    )
    assert 1 < expected.max() < 140
    assert adjusted_rand_score(expected, _label_components(scores, 30)) == 1


def test_fine_graph_partitions_follow_concentric_rings():
    rng = np.random.default_rng(0)
    angle, outer = rng.uniform(0, 2 * np.pi, 1200), np.arange(1200) % 2
    rings = (1 + outer) * np.array([np.cos(angle), np.sin(angle)])
    values = (rings + rng.normal(0, 0.05, rings.shape)).astype(np.float32)
    for labels in compute_graph_partitions(values, rng)[-4:]:
        is_pure = [np.ptp(outer[labels == cluster]) == 0 for cluster in set(labels)]
        assert np.mean(is_pure) >= 0.75
    assert homogeneity_score(outer, compute_whitened_partitions(values, rng)[-1]) > 0.9


def test_relevance_is_the_between_cluster_variance_minus_chance():
    dataset = build_dataset(np.random.default_rng(0).random((90, 4)))
    z = stats.zscore(dataset.get_raw_values(np.arange(4)).T)
    partitions = [(z[:, 0] > np.median(z[:, 0])).astype(int), z[:, 1].argsort().argsort() // 30]
    explained = [
        sum((labels == k).mean() * z[labels == k].mean(axis=0) ** 2 for k in set(labels))
        - labels.max() / 90
        for labels in partitions
    ]
    expected = np.maximum(np.mean(explained, axis=0), 0)
    np.testing.assert_allclose(compute_relevance(dataset, partitions).scores, expected, atol=1e-5)


def test_discoveries_match_scipys():
    z_scores = np.random.default_rng(0).normal(size=300) + 3 * (np.arange(300) < 40)
    expected = stats.false_discovery_control(stats.norm.sf(z_scores)) <= 0.1
    assert 10 < expected.sum() < 60
    np.testing.assert_array_equal(select_discoveries(z_scores, 0.1), expected)


def test_each_step_maximises_the_alignment_and_the_size_is_on_its_plateau():
    table = planted("blobs", 0)[0]
    selection, r = colsift.select(table), np.corrcoef(table.T)
    scores = np.array([column.score for column in selection.columns])

    def compute_alignment(columns, ridge=1):
        return scores[columns].sum() / np.sqrt(ridge + (r[np.ix_(columns, columns)] ** 2).sum())

    for step, selected in enumerate(selection.indices):
        before = selection.indices[:step]
        remaining = set(range(200)) - set(before)
        assert selected == max(remaining, key=lambda column: compute_alignment([*before, column]))
        assert selection.curve[step] == pytest.approx(
            compute_alignment([*before, selected], 2), rel=1e-5
        )
    relative_curve = np.array(selection.curve) / max(selection.curve)
    assert len(selection.kept) > np.argmax(relative_curve >= 0.99)
    assert relative_curve[len(selection.kept) - 1] >= 0.95


def test_prefix_classification_matches_leave_one_out_nearest_centroid():
    rng = np.random.default_rng(0)
    dataset, labels = build_dataset(rng.normal(size=(60, 6))), np.arange(60) % 5
    order, sizes = rng.permutation(6), np.array([1, 3, 6])
    points = dataset.get_z_scores(order).T
    expected = [
        cross_val_predict(NearestCentroid(), points[:, :size], labels, cv=LeaveOneOut()) == labels
        for size in sizes
    ]
    np.testing.assert_array_equal(classify_by_prefix(dataset, order, sizes, labels), expected)


@pytest.mark.parametrize("n_features", [1, 30, 0.5, 1500])
def test_n_features_overrides_the_size(n_features):
    rng = np.random.default_rng(0)
    table = np.hstack([moons(rng, 100).repeat(8, axis=1), np.zeros((100, 1584))])
    table += 0.3 * rng.normal(size=table.shape)
    default = colsift.select(table).kept
    requested = colsift.select(table, n_features=n_features).kept
    assert len(requested) == (800 if n_features == 0.5 else n_features)
    assert requested[: len(default)] == default[: len(requested)]


@pytest.mark.parametrize("counts", [False, True])
def test_sparse_and_dense_input_give_the_same_selection(counts):
    table = planted("sparse counts", 0)[0]
    expected = colsift.select(table, counts=counts).indices
    assert colsift.select(sparse.csr_array(table), counts=counts).indices == expected


def test_a_column_that_outscores_a_kept_one_is_covered_by_its_nearest():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(2, 600, 1))
    table = np.hstack(
        [5 * first + rng.normal(size=(600, 30)), 4 * second + rng.normal(size=(600, 2))]
    )
    table[:, 30] += 0.3 * table[:, 0]
    selection, r = colsift.select(table), np.corrcoef(table.T)
    scores = np.array([column.score for column in selection.columns])
    outscoring = np.flatnonzero(scores > scores[selection.indices].min())
    covered = np.setdiff1d(outscoring, selection.indices).tolist()
    assert covered
    for index in covered:
        column = selection.columns[index]
        nearest = max(selection.indices, key=lambda kept: abs(r[index, kept]))
        assert (column.reason, column.partner) == ("covered", f"x{nearest}")
        assert column.correlation == pytest.approx(r[index, nearest], abs=1e-4)
