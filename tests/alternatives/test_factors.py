import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from colsift.alternatives.bimodality import measure_bimodality
from colsift.alternatives.criteria import measure_dependence, merge_and_test_gaps
from colsift.alternatives.factors import find_factors
from colsift.alternatives.product_model import fit_product
from colsift.numerics.kmeans import fit_divisive_kmeans


def factor_points(points, labels):
    """Return the factors, with k-means partitions in place of the engine's candidates."""
    return find_factors(points, points, labels, fit_divisive_kmeans(lambda _: points, [2, 3, 5]))


def factor_clusters(centres, rows_per_cluster=60):
    """Return the cluster of each row of Gaussian clusters at `centres`, and their factors."""
    labels = np.arange(len(centres) * rows_per_cluster) % len(centres)
    points = np.asarray(centres)[labels]
    points = points + np.random.default_rng(0).normal(size=points.shape)
    return labels, factor_points(points, labels)


@pytest.mark.parametrize("shape", [(2, 2), (2, 3), (4, 3), (5, 5), (2, 2, 3)], ids=str)
def test_rotated_grid_is_factored(shape):
    rng = np.random.default_rng(1)
    levels = np.indices(shape).reshape(len(shape), -1)
    centres = np.hstack(
        [7 * np.eye(count)[each] for count, each in zip(shape, levels, strict=True)]
    )
    rotation = np.linalg.qr(rng.normal(size=(sum(shape),) * 2))[0]
    labels, factors = factor_clusters(centres @ rotation)
    assert len(factors) == len(shape)
    for expected in levels:
        assert max(adjusted_rand_score(expected[labels], factor) for factor in factors) > 0.99


@pytest.mark.parametrize(
    "centres",
    [
        8 * np.eye(4),
        8 * np.eye(6),
        [[0, 0], [8, 0], [16, 0], [24, 0]],
        [[0, 0], [8, 0], [0, 8], [8, 8], [21, 30], [-19, 26]],
        [[0, 0], [9, 0], [0, 1.5], [9, 1.5]],
    ],
    ids=["tetrahedron", "simplex", "line", "square and two more", "one unimodal factor"],
)
def test_other_layouts_are_not_factored(centres):
    assert factor_clusters(centres)[1] == []


@pytest.mark.parametrize("shape", [(3, 2), (3, 3), (4, 3), (4, 4)], ids=str)
def test_evenly_spaced_grid_is_factored(shape):
    levels = np.indices(shape).reshape(2, -1)
    labels, factors = factor_clusters(
        np.column_stack([7 * levels.T, np.zeros((levels.shape[1], 3))])
    )
    assert sorted(factor.max() + 1 for factor in factors) == sorted(shape)
    for expected in levels:
        assert max(adjusted_rand_score(expected[labels], factor) for factor in factors) > 0.98


def test_random_centres_are_rarely_factored():
    rng = np.random.default_rng(0)
    layouts = [8 * rng.normal(size=(count, 4)) for count in (4, 5, 6, 8, 9) for _ in range(4)]
    assert sum(len(factor_clusters(centres)[1]) > 1 for centres in layouts) <= 1


def test_dependence_is_mutual_information_over_the_smaller_entropy():
    rng = np.random.default_rng(0)
    first, independent = rng.integers(4, size=(2, 5000))
    noisy = np.where(rng.random(5000) < 0.8, first % 2, independent % 2)
    expected = mutual_info_score(first, noisy) / mutual_info_score(noisy, noisy)
    assert measure_dependence(first, noisy) == pytest.approx(expected, abs=1e-3)
    assert measure_dependence(first, first // 2) == pytest.approx(1, abs=1e-3)
    assert measure_dependence(first, independent) < 1e-3


def test_slices_of_a_cluster_are_merged():
    rng = np.random.default_rng(0)
    points, expected = rng.normal(size=(400, 2)), np.arange(400) % 2
    slices = (points[:, 1] > 0).astype(np.intp)
    assert merge_and_test_gaps(points, slices) is None
    points[:, 0] += 7 * expected
    assert adjusted_rand_score(expected, merge_and_test_gaps(points, 2 * expected + slices)) == 1


def test_level_that_the_partition_left_merged_is_split():
    rng = np.random.default_rng(0)
    first, second = rng.integers(3, size=(2, 900))
    points = np.column_stack([np.array([0, 5, 15])[first], 8 * np.eye(3)[second]])
    points += rng.normal(size=points.shape)
    factors = factor_points(points, 3 * (first == 2) + second)
    assert max(adjusted_rand_score(first, factor) for factor in factors) > 0.95


def test_rings_are_not_factored():
    rng = np.random.default_rng(0)
    labels, angles = np.arange(600) % 2, rng.uniform(0, 2 * np.pi, 600)
    sines = np.sin(angles)
    points = np.column_stack([np.cos(angles) + labels, sines * labels, sines * (1 - labels)])
    assert factor_points(points + 0.05 * rng.normal(size=points.shape), labels) == []


def test_product_log_likelihood_is_that_of_the_planted_mixture():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(2, 4000))
    points = np.column_stack([5 * first, 3 * second]) + rng.normal(size=(4000, 2))
    densities = [multivariate_normal([x, y]).pdf(points) for x in (0, 5) for y in (0, 3)]
    # The model leaves out the normal density's constant.
    expected = np.log(2 * np.pi * np.mean(densities, axis=0)).mean()
    noisy_second = np.where(rng.random(4000) < 0.2, 1 - second, second)
    product = fit_product(points - points.mean(axis=0), first, noisy_second, 50)
    assert product.log_likelihood / 4000 == pytest.approx(expected, abs=0.03)
    assert np.mean(product.levels[1] == second) > 0.92  # The Bayes rate is 0.933.


@pytest.mark.parametrize("noise", [0, 0.3, 0.7])
@pytest.mark.parametrize(
    ("distribution", "parameters"),
    [
        ("normal", ()),
        ("uniform", (0, 3.5)),
        ("exponential", ()),
        ("lognormal", ()),
        ("standard_t", (3,)),
    ],
)
def test_unimodal_values_are_not_bimodal(distribution, parameters, noise):
    rng = np.random.default_rng(0)
    values = getattr(rng, distribution)(*parameters, size=(20, 1000))
    assert max(map(measure_bimodality, values + noise * rng.normal(size=values.shape))) < 6


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_overlapping_groups_are_bimodal(share):
    rng = np.random.default_rng(0)
    values = 3.3 * (rng.random((20, 1000)) < share) + rng.normal(size=(20, 1000))
    assert np.median(list(map(measure_bimodality, values))) > 10
