import numpy as np
import pytest
from sklearn.metrics import homogeneity_score

import colsift


def make_correlated_gaussian(rng, n_rows):
    return rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, 4))


def encode_angle(turns):
    return np.column_stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)])


@pytest.mark.parametrize("period", [7, 12, 24, 365])
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_sine_and_cosine_of_uniform_time_have_no_structure(period, n_rows):
    rng = np.random.default_rng(period)
    encoded = encode_angle(rng.integers(period, size=n_rows) / period).round(3)
    assert not colsift.select(encoded * [3, 100] + 7).has_structure
    selection = colsift.select(np.hstack([make_correlated_gaussian(rng, n_rows), encoded]))
    assert not selection.has_structure
    assert sorted(selection.indices) == [0, 1, 2, 3]


def test_an_encoded_hour_does_not_hide_clusters():
    rng = np.random.default_rng(0)
    clusters = rng.normal(size=(600, 3)) + 6 * rng.integers(2, size=(600, 1))
    selection = colsift.select(np.hstack([clusters, encode_angle(rng.integers(24, size=600) / 24)]))
    assert selection.has_structure
    assert sorted(selection.indices) == [0, 1, 2]


def test_clusters_on_a_circle_are_detected():
    rng = np.random.default_rng(0)
    points = encode_angle(rng.integers(6, size=600) / 6) + 0.03 * rng.normal(size=(600, 2))
    assert colsift.cluster(points).n_clusters == 6


@pytest.mark.parametrize("peaks", [(3, 11, 19), (8, 18), (0, 6, 12, 18)])
def test_multimodal_hours_are_detected(peaks):
    hours = np.random.default_rng(0).normal(np.repeat(peaks, 200), 0.7)
    clustering = colsift.cluster(encode_angle(hours / 24))
    assert clustering.has_structure
    assert homogeneity_score(np.repeat(peaks, 200), clustering.labels) == pytest.approx(1)
