import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_digits

import colsift

N_CELLS, N_MARKERS = 450, 60


def make_counts(n_types=3, seed=0, shifted=None):
    """Poisson counts. The first genes mark the types, and the last follow ``shifted``."""
    rng = np.random.default_rng(seed)
    rates = np.tile(rng.lognormal(-0.5, 1.2, 900), (N_CELLS, 1))
    if n_types > 1:
        is_marker = (np.arange(N_CELLS) % n_types)[:, None] == np.arange(N_MARKERS) % n_types
        rates[:, :N_MARKERS] = np.where(is_marker, 5, 0.3)
    if shifted is not None:
        rates[:, -100:] = np.where(shifted[:, None], 6, 0.2)
    return rng.poisson(rates * rng.lognormal(0, 0.5, (N_CELLS, 1))).astype(np.float32)


def log_normalise(counts, total=1e4):
    return np.log1p(total * counts / counts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("transform", [np.asarray, sparse.csr_array, log_normalise, np.log1p])
def test_markers_are_kept_and_one_type_has_no_structure(transform):
    selection = colsift.select(transform(make_counts()))
    assert selection.has_structure
    assert set(selection.indices) == set(range(N_MARKERS))
    assert "counts: each row was scaled" in " ".join(selection.notes)
    assert colsift.select(transform(make_counts(1))).has_structure is False


@pytest.mark.parametrize("n_markers", [0, 60])
def test_two_depths_are_two_clusters_only_if_their_shares_differ(n_markers):
    rng = np.random.default_rng(0)
    is_deep = np.arange(600) % 2 == 1
    means = np.exp(rng.normal(-1, 1.5, 1500)) * np.where(is_deep, 5, 1)[:, None]
    means[is_deep, :n_markers] *= 4
    assert colsift.select(rng.poisson(means)).has_structure is bool(n_markers)


def test_sparse_fractions_are_not_counts_beside_a_column_in_larger_units():
    rng = np.random.default_rng(0)
    abundances = make_counts() * rng.uniform(5, 9, (N_CELLS, 1))
    assert colsift.select(abundances).columns[0].kind == "count"
    beside_income = np.column_stack([abundances, rng.lognormal(10, 1, N_CELLS)])
    assert colsift.select(beside_income).columns[0].kind == "number"


def test_one_gene_may_dominate_the_total_of_thousands():
    rng = np.random.default_rng(0)
    means = np.append(np.exp(rng.normal(-1, 1.5, 3000)), 10_000)
    abundances = rng.poisson(means, (100, len(means))) * rng.uniform(5, 9, (100, 1))
    assert colsift.select(abundances).columns[-1].kind == "count"


def test_pixels_and_ratings_are_not_counts_unless_declared():
    ratings = np.random.default_rng(0).integers(1, 6, (200, 300))
    for table in (np.tile(load_digits().data[:300], 2), ratings):
        assert {column.kind for column in colsift.select(table).columns} == {"number"}
    assert colsift.select(ratings, counts=True).columns[0].kind == "count"
    assert colsift.select(make_counts(), counts=False).columns[0].kind == "number"
    with pytest.raises(colsift.InputError, match="can't be negative"):
        colsift.select(ratings - 3, counts=True)


def test_counts_are_encoded_as_scanpy_would_scale_them():
    counts = make_counts()
    selection = colsift.select(counts)
    logs = log_normalise(counts, selection.encoding.count_normaliser.target_total)[
        :, sorted(selection.indices)
    ]
    np.testing.assert_allclose(selection.encode(counts), stats.zscore(logs), atol=1e-4)
    assert selection.encoding.count_normaliser.target_total == pytest.approx(
        np.median(counts.sum(axis=1)), rel=0.05
    )


@pytest.mark.parametrize("fit_transform", [np.asarray, log_normalise])
def test_a_fit_on_raw_or_log_normalised_counts_takes_both(fit_transform):
    counts = make_counts()
    clustering = colsift.cluster(fit_transform(counts))
    assert clustering.n_clusters == 3
    encoded = clustering.selection.encode(fit_transform(counts))
    shares = counts / counts.sum(axis=1, keepdims=True)
    variants = [counts, sparse.csr_array(counts), 1e6 * shares, log_normalise(counts)]
    if fit_transform is np.asarray:
        variants += [np.log2(1 + counts), 100 * shares]
    for table in variants:
        np.testing.assert_allclose(clustering.selection.encode(table), encoded, atol=1e-3)
        assert np.array_equal(clustering.predict(table), clustering.labels)
        assert clustering.predict(table[:1]) == clustering.labels[0]


def test_a_fit_on_raw_counts_refuses_logarithms_that_it_cannot_invert():
    counts = make_counts()
    abundances = counts * np.random.default_rng(0).uniform(0.5, 2, counts.shape[1])
    with pytest.raises(colsift.InputError, match="look log-normalised"):
        colsift.select(counts).encode(log_normalise(abundances))


def test_genes_that_follow_the_batch_are_not_chosen():
    batch = np.arange(N_CELLS) < 200
    counts = make_counts(shifted=batch)
    assert max(colsift.select(counts).indices) >= 800
    assert set(colsift.select(counts, batch=batch).indices) == set(range(N_MARKERS))


def make_patients(n_kinds=2):
    rng, hospital = np.random.default_rng(0), np.arange(600) % 3
    values = rng.normal(size=(600, 8))
    values[:, :3] += 5 * rng.integers(n_kinds, size=(600, 1))
    values[:, 2:6] += 9 * hospital[:, None]
    ward = np.array(["A", "B", "C"])[hospital]
    return pl.DataFrame(values, [f"x{index}" for index in range(8)]).with_columns(
        hospital=hospital, ward=ward
    )


def test_batch_correction_applies_to_measurements():
    frame = make_patients()
    selection = colsift.select(frame, batch="hospital")
    assert {"x0", "x1"} <= set(selection.kept) <= {"x0", "x1", "x2"}
    assert selection.columns[8].reason == "batch"
    assert selection.has_structure


def test_a_cluster_is_encoded_alike_in_every_batch():
    frame = make_patients()
    encoded = colsift.select(frame, batch="hospital", keep="x2").encode(frame)
    is_member = (frame["x0"] + frame["x1"] > 5).to_numpy()
    means = [encoded[first::3][is_member[first::3]].mean(axis=0) for first in range(3)]
    assert np.ptp(means, axis=0).max() < 0.1


def test_prediction_in_a_new_batch_is_independent_of_other_rows():
    frame = make_patients()
    clustering = colsift.cluster(frame, batch="hospital")
    new_batch, labels = frame[1::3].with_columns(hospital=7), clustering.labels[1::3]
    for rows in (np.arange(200), np.flatnonzero(labels == 0), *np.arange(10)[:, None]):
        with pytest.warns(UserWarning, match="no rows of these batches: '7'"):
            assert np.array_equal(clustering.predict(new_batch[rows]), labels[rows])


def test_a_note_reports_when_only_the_batches_differ():
    selection = colsift.select(make_patients(n_kinds=1), batch="hospital")
    assert selection.has_structure is False
    assert "can't be told from the batches" in " ".join(selection.notes)


def test_rounded_measurements_are_not_counts_but_deep_counts_are():
    rng = np.random.default_rng(0)
    means = rng.choice([8, 300, 900], 240)
    readings = np.abs(means * (1 + 0.4 * rng.normal(size=(300, 240)))).round()
    assert {column.kind for column in colsift.select(readings).columns} == {"number"}
    deep_counts = rng.poisson(means * rng.lognormal(0, 0.4, (300, 1)))
    assert {column.kind for column in colsift.select(deep_counts).columns} == {"count"}
