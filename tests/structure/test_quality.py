"""Selection quality and verdicts on simulated tables and scikit-learn's bundled data sets."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics import normalized_mutual_info_score

import colsift
from benchmarks.everyday_tables import CLUSTERED, ONE_POPULATION
from benchmarks.labelled import Labelled
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table
from colsift.structure.partitions import PartitionEnsemble, compute_graph_partitions


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ONE_POPULATION)
def test_one_population_has_no_structure(kind, seed):
    assert colsift.select(ONE_POPULATION[kind](np.random.default_rng(seed))).has_structure is False


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", CLUSTERED)
def test_only_the_informative_columns_are_kept(kind, seed):
    informative, noise = CLUSTERED[kind](np.random.default_rng(seed))
    selection = colsift.select(np.hstack([informative, noise]))
    assert selection.has_structure
    assert max(selection.indices) < informative.shape[1]
    assert len(selection.indices) >= min(informative.shape[1], 2)


@pytest.mark.parametrize(
    ("load", "size", "min_nmi"),
    [(load_digits, 16, 61), (load_wine, 6, 75), (load_breast_cancer, 7, 48)],
)
def test_a_few_columns_recover_the_known_classes(load, size, min_nmi):
    table = Labelled(load.__name__, "bundled", *load(return_X_y=True))
    selections = [
        colsift.select(table.values, n_features=size, random_state=seed) for seed in range(3)
    ]
    assert np.mean([table.nmi(selection.indices) for selection in selections]) > min_nmi


def sample_binary_classes(rng, n_rows):
    return rng.integers(2, size=(n_rows, 1))


def make_noisy_flags(rng, truth, error_rates):
    """Return one copy of ``truth`` per error rate, with that fraction of its bits flipped."""
    return (truth ^ (rng.random((len(truth), len(error_rates))) < error_rates)).astype(float)


@pytest.mark.parametrize("seed", range(2))
def test_subset_represents_both_of_two_independent_splits(seed):
    rng = np.random.default_rng(seed)
    many = 5 * sample_binary_classes(rng, 600) + rng.normal(size=(600, 12))
    few = 4 * sample_binary_classes(rng, 600) + rng.normal(size=(600, 3))
    kept = colsift.select(np.hstack([many, few]), n_features=4).indices
    assert min(kept) < 12 <= max(kept)


def test_weak_flags_are_kept_beside_two_strong_flags():
    generators = map(np.random.default_rng, range(5))
    tables = [
        make_noisy_flags(rng, sample_binary_classes(rng, 600), [0.04] * 2 + [0.2] * 6)
        for rng in generators
    ]
    assert np.mean([len(colsift.select(table).indices) for table in tables]) > 6


def test_duplicated_flag_pairs_do_not_outrank_sample_binary_classes():
    precisions = []
    for rng in map(np.random.default_rng, range(8)):
        informative = make_noisy_flags(rng, sample_binary_classes(rng, 1000), [0.15] * 6)
        pairs = make_noisy_flags(
            rng, np.repeat(rng.random((1000, 4)) < 0.15, 2, axis=1), [0.03] * 8
        )
        kept = colsift.select(np.hstack([informative, pairs]), n_features=4).indices
        precisions.append(np.mean(np.array(kept) < 6))
    assert np.mean(precisions) > 0.6


@pytest.mark.parametrize("seed", range(2))
def test_ensemble_recovers_clusters_despite_heavy_tails(seed):
    rng = np.random.default_rng(seed)
    informative = 6 * sample_binary_classes(rng, 600) - 3 + rng.normal(size=(600, 4))
    outliers = rng.choice([-1, 1], informative.shape) * rng.uniform(60, 100, informative.shape)
    informative = np.where(rng.random(informative.shape) < 0.08, outliers, informative)
    dataset = prepare_table(open_table(np.hstack([informative, rng.random((600, 4))]))).dataset
    # The dataset reorders the rows, so the classes are recomputed from its values.
    classes = np.median(dataset.get_raw_values(np.arange(4)), axis=0) > 0
    partitions = PartitionEnsemble(dataset, np.arange(8), weighted=False).compute_partitions()
    assert max(normalized_mutual_info_score(classes, labels) for labels in partitions) > 0.4


@pytest.mark.parametrize("seed", range(2))
def test_graph_partitions_separate_two_parallel_lines(seed):
    rng, line = np.random.default_rng(seed), np.arange(200) // 100
    points = np.column_stack([np.arange(200) % 100, 3.6 * line]) + rng.normal(0, 0.1, (200, 2))
    partitions = compute_graph_partitions(points.T.astype(np.float32), rng)
    assert max(normalized_mutual_info_score(line, labels) for labels in partitions) > 0.3


@pytest.mark.parametrize("n_rows", [100, 178])
def test_no_shuffled_copy_of_wine_is_kept(n_rows):
    rng = np.random.default_rng(0)
    wine = rng.permutation(load_wine().data)[:n_rows]
    selection = colsift.select(np.hstack([wine, *(rng.permuted(wine, axis=0) for _ in range(4))]))
    assert max(selection.indices) < 13


def test_selection_is_invariant_to_the_order_of_tied_rows():
    rng = np.random.default_rng(0)
    table = (load_digits().data[:600, 8:40] > 6).astype(float)
    first, second = colsift.select(table), colsift.select(rng.permutation(table))
    assert (first.indices, first.details) == (second.indices, second.details)


@pytest.mark.parametrize("method", ["structure", "fselect", "variance"])
def test_a_note_names_extreme_rows_and_codes(method):
    table = 50 + np.random.default_rng(0).normal(size=(300, 4))
    table[41, :2], table[[5, 9, 200], 3] = 4321, -999
    notes = " ".join(colsift.select(table, method).notes)
    assert "missing values: -999, in 'x3'" in notes
    assert "Extreme values in 'x0', 'x1': row 42, counting from 1" in notes


def test_note_reports_too_few_rows():
    table = np.random.default_rng(0).poisson(np.geomspace(0.1, 50, 3000), (6, 3000))
    assert "too few to tell" in " ".join(colsift.select(table).notes)


def test_note_reports_a_borderline_verdict():
    rng = np.random.default_rng(0)
    noise, side = rng.normal(size=(400, 2)), np.arange(400)[:, None] % 2
    notes = [" ".join(colsift.select(noise + gap * side).notes) for gap in np.arange(1, 6, 0.15)]
    is_borderline = ["The verdict is close" in note for note in notes]
    assert any(is_borderline)
    assert not any(is_borderline[:4] + is_borderline[-4:])
