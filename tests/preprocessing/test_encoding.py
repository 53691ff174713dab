"""The scales of numbers, and `Selection.encode`."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import colsift
from colsift.numerics.ranks import SortedColumns
from colsift.preprocessing.missing_codes import find_code_like_values
from colsift.preprocessing.scales import Scales
from tests.customers import customers


def fit_scales(column):
    column = np.array([column], dtype=float)
    ordered = SortedColumns(np.sort(column))
    scales = Scales.fit(ordered, find_code_like_values(ordered))
    return scales, scales.compute_z_scores(column)[0]


def test_a_gaussian_column_gets_its_z_scores():
    column = np.random.default_rng(0).normal(5, 3, 500)
    np.testing.assert_allclose(fit_scales(column)[1], stats.zscore(column))


def test_a_log_normal_column_gets_nearly_the_z_scores_of_its_logarithm():
    logs = np.random.default_rng(0).normal(8, 1.2, 2000)
    assert np.corrcoef(fit_scales(np.exp(logs))[1], logs)[0, 1] > 0.99


@given(st.integers(0, 99), st.sampled_from([-3, 1e-4, 1e5]), st.sampled_from([0, 273, -1e4]))
def test_units_offset_and_sign_change_nothing(seed, factor, offset):
    rng = np.random.default_rng(seed)
    column = rng.lognormal(0, rng.random() * 2, 200) * (rng.random(200) > rng.random() / 2)
    transformed = fit_scales(factor * column + offset)[1]
    np.testing.assert_allclose(transformed, np.sign(factor) * fit_scales(column)[1], atol=1e-3)


@pytest.mark.parametrize(
    ("measurements", "extra_values", "codes"),
    [
        (np.arange(200) % 5 + 1, [98] * 9 + [99], {98, 99}),
        (np.arange(200) % 5 + 1, [9] * 9 + [-9], {9, -9}),
        (np.linspace(0, 90_000, 200), [-999] * 30, {-999}),
        (np.linspace(40, 60, 200), [8888] * 20, {8888}),
        (np.arange(18, 97), [99, 99], set()),
        (np.linspace(900, 1000, 200), [0] * 40, set()),
        (np.arange(200) % 2, [5] * 40, set()),
        (np.linspace(35, 65, 200), [-1] * 20, {-1}),
        ([9, 19, 29] * 50, [99] * 60, set()),
        ([14, 15, 16, 17] * 50, [9] * 40, set()),
        ([99, 100] * 50, [97, 98] * 10, set()),
        (np.arange(200) % 19 + 1, [500] * 80, set()),
    ],
)
def test_codes_for_missing_are_distinguished_from_measurements(measurements, extra_values, codes):
    scales, z = fit_scales([*measurements, *extra_values])
    assert set(scales.missing_codes.get(0, ())) == codes
    assert np.isnan(z).sum() == len(extra_values) * bool(codes)


def test_an_outlier_is_clipped_and_affects_no_other_cell():
    column = np.random.default_rng(0).random(300)
    z = fit_scales([*column, 1e6])[1]
    np.testing.assert_allclose(z, [*stats.zscore(column), 2])


@pytest.mark.parametrize("distance", [8, 30, -300])
def test_a_small_group_is_a_cluster_however_far_it_lies(distance):
    values = np.random.default_rng(0).normal(size=(3000, 4))
    values[:45, :3] += distance
    np.testing.assert_array_equal(colsift.cluster(values).labels, np.arange(3000) < 45)


def test_encode_gives_z_scores_and_blocks_of_unit_variance():
    frame = customers()
    selection = colsift.select(frame)
    encoded = dict(zip(selection.feature_names, selection.encode(frame).T, strict=True))
    np.testing.assert_allclose(encoded["age"], stats.zscore(frame["age"]))
    one_hot = frame.select("plan").to_dummies().to_numpy()
    expected = (one_hot - one_hot.mean(axis=0)) / np.sqrt(one_hot.var(axis=0).sum())
    actual = [encoded[f"plan={level}"] for level in ("Basic", "Family", "Senior")]
    np.testing.assert_allclose(np.transpose(actual), expected)


def test_encode_accepts_missing_cells_unseen_levels_and_another_order_of_columns():
    frame = customers()
    selection = colsift.select(frame)
    new = frame[:2].with_columns(age=pl.Series([None, np.inf]), plan=pl.Series([None, "Gold"]))
    encoded, before = selection.encode(new[:, ::-1]), selection.encode(frame[:2])
    unknown = np.array([name.startswith(("age", "plan")) for name in selection.feature_names])
    np.testing.assert_array_equal(encoded, np.where(unknown, 0, before))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop("plan"), "lacks columns .* 'plan'"),
        (lambda frame: frame.with_columns(age=None), "empty in all 600 rows .* 'age'"),
        (lambda frame: frame.with_columns(plan=pl.lit("")), "empty in all 600 rows .* 'plan'"),
        (lambda frame: frame.with_columns(age=pl.lit("old")), "held numbers.* 'age'"),
    ],
)
def test_an_absent_or_empty_column_is_named(change, message):
    with pytest.raises(colsift.InputError, match=message):
        colsift.select(customers()).encode(change(customers()))


def test_a_published_method_encodes_as_plain_z_scores():
    values = np.random.default_rng(0).lognormal(size=(200, 6))
    selection = colsift.select(values, "fselect", n_features=3)
    np.testing.assert_allclose(selection.encode(values), stats.zscore(selection.apply(values)))
