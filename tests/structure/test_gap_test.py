import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from colsift.numerics.g_test import compute_binned_dependence
from colsift.numerics.imputation import impute_by_sampling
from colsift.numerics.kmeans import fit_divisive_kmeans
from colsift.structure.gap_test import GapTest, compute_antimode_depth, merge_without_gaps


def test_antimode_z_score_is_the_difference_of_anscombe_roots():
    counts = np.array([[5, 40, 9, 4, 30, 2]])
    expected = np.sqrt(2) * (np.sqrt(30 + 3 / 8) - np.sqrt(4 / 0.8 + 3 / 8))
    assert compute_antimode_depth(counts, (1,), 0.8)[0] == pytest.approx(expected)


@pytest.mark.parametrize("n_columns", [1, 10])
@pytest.mark.parametrize(("distance", "is_gap"), [(0, False), (2, False), (5, True)])
def test_only_a_dip_in_density_is_a_gap(distance, is_gap, n_columns):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, n_columns))
    points[:300, 0] += distance
    labels = (points[:, 0] > distance / 2).astype(int)
    assert (GapTest(points, labels, rng).compute_z_scores([(0, 1)])[0] > 3) == is_gap


def test_subclusters_without_a_gap_are_merged():
    rng, truth = np.random.default_rng(0), np.arange(900) % 3
    points = 8 * np.eye(3)[truth] + rng.normal(size=(900, 3))
    (subcluster_labels,) = fit_divisive_kmeans(lambda _: points, [9])
    clusters, z_score = merge_without_gaps(points, subcluster_labels, 3, rng)
    assert adjusted_rand_score(truth, clusters) == 1
    assert (clusters.max(), z_score > 3) == (2, True)


def test_g_test_detects_dependence_without_correlation():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-1, 1, (2, 1000))
    bins = (stats.rankdata([x, x**2 + noise / 3, noise], axis=1) * 24 // 1001).astype(int)
    quadratic, independent = compute_binned_dependence(bins[0], bins[1:])
    assert quadratic > 10 > 3 > independent


def test_sampled_imputation_preserves_the_covariance():
    rng = np.random.default_rng(0)
    complete = 0.8 * rng.normal(size=3000) + 0.6 * rng.normal(size=(6, 3000))
    imputed = impute_by_sampling(complete, rng.random(complete.shape) < 0.4, rng)
    np.testing.assert_allclose(np.cov(imputed), np.cov(complete), atol=0.1)
