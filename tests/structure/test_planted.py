"""The default method on tables whose informative columns are known."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import colsift
from benchmarks import planted_tables as tables

SEEDS = (100, 101)
#: At the detection limit, so the benchmark reports its success rate instead.
BORDERLINE = "few in a wide table"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", [case for case in tables.PLANTED if case != BORDERLINE])
def test_keeps_the_planted_columns(case, seed):
    table, informative = tables.planted(case, seed)
    selection = colsift.select(table)
    true_positives = len(informative.intersection(selection.indices))
    assert true_positives >= 0.9 * len(selection.indices)
    assert true_positives >= min(len(informative), 3)
    assert selection.has_structure


@pytest.mark.parametrize("shape", [(500, 20), (40, 300)])
@pytest.mark.parametrize("kind", tables.NOISE)
def test_noise_has_no_structure_and_no_low_score_columns(kind, shape):
    selection = colsift.select(tables.NOISE[kind](np.random.default_rng(0), shape))
    assert selection.has_structure is False
    assert "low-score" not in {column.reason for column in selection.columns}
    assert "no column stands out from noise" in selection.notes[0]


def test_in_noise_only_duplicates_and_constants_are_dropped():
    noise = np.random.default_rng(0).normal(size=(500, 6))
    selection = colsift.select(np.column_stack([noise, 3 * noise[:, [2, 2, 4]], np.ones(500)]))
    assert selection.has_structure is False
    assert [column.reason for column in selection.columns] == [
        *["selected"] * 6,
        *["redundant"] * 3,
        "constant",
    ]


@pytest.mark.parametrize("shape", [(150, 8), (3000, 40)])
@pytest.mark.parametrize("kind", tables.CLOUDS)
def test_unimodal_table_has_no_structure(kind, shape):
    selection = colsift.select(tables.CLOUDS[kind](np.random.default_rng(0), shape))
    assert selection.has_structure is False
    assert "groups may overlap" in selection.notes[0]


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_well_known_clusters_are_detected(load):
    assert colsift.select(load().data).has_structure


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("n_rows", "centres"),
    [(60, [[0, 0], [5, 5]]), (2000, [[0, 0], [4, 4]]), (300, [[0, 0], [6, 5], [1, 9]])],
)
def test_random_flag_is_dropped_beside_a_clustered_pair(n_rows, centres, seed):
    rng = np.random.default_rng(seed)
    pair = rng.choice(centres, n_rows)
    table = np.column_stack([rng.integers(2, size=n_rows), pair + rng.normal(size=pair.shape)])
    assert sorted(colsift.select(table).indices) == [1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_independent_bimodal_columns_are_kept_beside_a_random_flag(seed):
    rng = np.random.default_rng(seed)
    table = np.column_stack([rng.integers(2, size=400), tables.two_modes(rng, 400, 2)])
    assert sorted(colsift.select(table).indices) == [1, 2]


@pytest.mark.parametrize("outlier", [1e6, -1e30])
@pytest.mark.parametrize("column", [0, 4])
def test_one_outlier_does_not_change_the_selection(column, outlier):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(300, 6))
    table[:, :3] += np.array([[0, 5, 0], [5, 0, 0], [2, 2, 6]])[np.arange(300) % 3]
    table[17, column] = outlier
    assert sorted(colsift.select(table).indices) == [0, 1, 2]


def test_planted_columns_are_kept_despite_missing_cells():
    table, informative = tables.planted("blobs", 0)
    table[np.random.default_rng(0).random(table.shape) < 0.2] = np.nan
    kept = set(colsift.select(table).indices)
    assert kept <= informative
    assert len(kept) >= 7


def test_note_names_a_dropped_multimodal_column():
    rng = np.random.default_rng(0)
    selection = colsift.select(
        np.hstack([tables.clusters(rng, 800, 8, 4), tables.two_modes(rng, 800, 1)])
    )
    assert "x8" not in selection.kept
    assert "separate peaks that are unrelated to the clusters: 'x8'" in selection.notes[0]


def test_a_rare_cluster_in_the_last_rows_of_a_long_table_is_found():
    table = np.random.default_rng(0).normal(size=(200_000, 12))
    table[-2000:, :3] += 5
    selection = colsift.select(table)
    assert sorted(selection.indices) == [0, 1, 2]
    assert "sample of 10,000 of the 200,000 rows" in selection.notes[-1]
