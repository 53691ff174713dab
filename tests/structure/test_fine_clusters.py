"""The selection keeps the columns that fine clusters need, and still drops duplicates."""

import numpy as np
import pytest
from sklearn.metrics import homogeneity_score
from sklearn.neighbors import NearestCentroid

import colsift
from colsift.structure.partitions import compute_graph_partitions, compute_whitened_partitions

CITIES = np.array([[40.7, -74.0], [39.95, -75.2], [42.4, -71.1], [34.05, -118.2], [32.7, -117.2]])


def sample_coordinates(rng, centres=CITIES, row_count=600):
    return rng.choice(centres, row_count) + rng.normal(0, 0.08, (row_count, 2))


def get_reasons(table, **options):
    return [str(column.reason) for column in colsift.select(table, **options).columns]


@pytest.mark.parametrize("missing_fraction", [0, 0.03])
@pytest.mark.parametrize("cities_per_region", [2, 10])
def test_coordinates_of_two_distant_regions_are_both_kept(cities_per_region, missing_fraction):
    rng = np.random.default_rng(0)
    centres = np.repeat([[52, -1], [25, 55]], cities_per_region, axis=0)
    table = sample_coordinates(rng, centres + rng.normal(size=centres.shape))
    assert np.corrcoef(table.T)[0, 1] < -0.99
    table[rng.random(table.shape) < missing_fraction] = np.nan
    assert get_reasons(table) == ["selected", "selected"]


@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda x: 32 - 1.8 * x, id="units"),
        pytest.param(np.square, id="square"),
        pytest.param(np.round, id="rounded"),
        pytest.param(lambda x: np.where(np.arange(len(x)) % 20, x, np.nan), id="missing"),
    ],
)
def test_copy_of_a_clustered_column_is_redundant(transform):
    coordinates = sample_coordinates(np.random.default_rng(0))
    reasons = get_reasons(np.column_stack([coordinates, transform(coordinates[:, 0])]))
    assert reasons[1] == "selected"
    assert sorted(reasons[::2]) == ["redundant", "selected"]


def test_selection_is_invariant_to_row_and_column_order():
    rng = np.random.default_rng(0)
    table = np.hstack([sample_coordinates(rng), rng.normal(size=(600, 3))])
    expected, actual = colsift.select(table), colsift.select(rng.permutation(table)[:, ::-1])
    assert [4 - index for index in actual.indices] == expected.indices
    assert actual.details == expected.details


def test_many_clusters_in_four_columns_keep_all_four():
    rng = np.random.default_rng(0)
    centres = 3.0 * rng.permuted(np.tile(np.arange(20), (4, 1)), axis=1).T
    selection = colsift.select(rng.choice(centres, 1000) + rng.normal(0, 0.6, (1000, 4)))
    assert sorted(selection.indices) == [0, 1, 2, 3]
    assert selection.details["signal"] == "clusters"


def compute_error_rate(points, labels):
    return 1 - NearestCentroid().fit(points, labels).score(points, labels)


def test_subset_grows_past_the_alignment_peak_for_many_classes():
    peak_errors, errors = [], []
    for rng in map(np.random.default_rng, range(3)):
        labels = rng.integers(40, size=1200)
        centres = rng.normal(size=(40, 6)) * [4, 2, 1, 1, 1, 1] @ rng.normal(size=(6, 60))
        table = centres[labels] / centres.std(axis=0) + rng.normal(0, 0.5, (1200, 60))
        selection = colsift.select(table)
        peak_size = np.argmax(np.array(selection.curve) >= 0.99 * max(selection.curve)) + 1
        peak_errors.append(compute_error_rate(table[:, selection.indices[:peak_size]], labels))
        errors.append(compute_error_rate(table[:, selection.indices], labels))
    assert sum(errors) < 0.75 * sum(peak_errors)


def test_whitening_reveals_clusters_beneath_dominant_factors():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    values = np.vstack([rng.normal(0, 8, (4, 400)), 2 * labels - 1 + rng.normal(0, 0.1, 400)])
    values = (values - values.mean(axis=1, keepdims=True)).astype(np.float32)
    plain_score, whitened_score = (
        max(homogeneity_score(labels, found) for found in partitioner(values, rng))
        for partitioner in (compute_graph_partitions, compute_whitened_partitions)
    )
    assert plain_score < 0.15 < 0.4 < whitened_score
