import numpy as np
import pytest
from scipy import stats

import colsift
from colsift.summaries.dependence import Ranks, get_dependence_measure
from tests.selection.helpers import (
    build_candidates,
)
from tests.synthetic_tables import make_correlated_table

ALL_COLUMNS = np.arange(7)
FSELECT_METHODS = ["fselect", "fselect-vs", "fselect-en"]


@pytest.mark.parametrize("decimals", [-1, 9])
def test_spearman_matches_scipy(decimals):
    values = make_correlated_table(100).round(decimals) + 0.5
    actual = get_dependence_measure(build_candidates(values), "spearman")(
        ALL_COLUMNS[:3], ALL_COLUMNS
    )
    np.testing.assert_allclose(actual, stats.spearmanr(values).statistic[:3], atol=1e-12)


def compute_reference_xi(x, y):
    """Chatterjee's ξ, in the form that allows ties."""
    y = y[np.argsort(x, kind="stable")]
    ranks, reverse_ranks = (y[:, None] >= y).sum(axis=1), (y[:, None] <= y).sum(axis=1)
    return 1 - len(y) * np.abs(np.diff(ranks)).sum() / (
        2 * (reverse_ranks * (len(y) - reverse_ranks)).sum()
    )


@pytest.mark.parametrize("decimals", [-1, 9])
def test_xi_follows_the_formula(decimals):
    sample = build_candidates(make_correlated_table(100).round(decimals) + 0.5).sample()
    expected = [
        [compute_reference_xi(x, y) for y in sample.get_raw_values().T]
        for x in sample.get_raw_values().T
    ]
    np.testing.assert_allclose(
        Ranks(sample).compute_xi(ALL_COLUMNS, ALL_COLUMNS), expected, atol=1e-12
    )


@pytest.mark.parametrize("r", [-0.9, 0.7, 0.95])
def test_xi_is_on_the_scale_of_a_correlation(r):
    values = np.random.default_rng(0).multivariate_normal([0, 0], [[1, r], [r, 1]], 2000)
    actual = get_dependence_measure(build_candidates(values), "xi")(
        ALL_COLUMNS[:2], ALL_COLUMNS[:2]
    )
    assert actual[0, 1] == actual[1, 0] == pytest.approx(r, abs=0.03)


@pytest.mark.parametrize("method", FSELECT_METHODS)
@pytest.mark.parametrize("missing_rate", [0, 0.1])
@pytest.mark.parametrize(
    ("dependence", "expected_redundant"),
    [("pearson", set()), ("spearman", {"exp"}), ("xi", {"exp", "square"})],
)
def test_redundancy_follows_the_dependence_measure(
    method, missing_rate, dependence, expected_redundant
):
    rng = np.random.default_rng(0)
    x, other = 1.5 * rng.normal(size=(2, 500))
    values = np.column_stack([x, np.exp(x), x**2, other])
    values[rng.random(values.shape) < missing_rate] = np.nan
    selection = colsift.select(values, method, n_features=4, keep=[0], dependence=dependence)
    columns = dict(zip(["x", "exp", "square", "other"], selection.columns, strict=True))
    assert {
        name for name, column in columns.items() if column.partner == "x0"
    } == expected_redundant
    assert len(selection.kept) == 4 - len(expected_redundant)


@pytest.mark.parametrize("dependence", ["spearman", "xi"])
def test_negated_copy_is_redundant_even_with_few_rows(dependence):
    x = make_correlated_table(6, 1)
    selection = colsift.select(np.hstack([x, -x]), "fselect-en", keep=0, dependence=dependence)
    assert selection.columns[1].correlation == pytest.approx(-1)


@pytest.mark.parametrize("dependence", ["spearman", "xi"])
def test_notes_report_sampling_of_a_long_table(dependence):
    notes = colsift.select(
        make_correlated_table(12_000, 3), "fselect-vs", dependence=dependence
    ).notes
    assert notes[0].startswith(f"Measured {dependence} on a random sample")


def test_unknown_measure_raises():
    with pytest.raises(colsift.InputError, match="dependence must be 'pearson' or"):
        colsift.select(make_correlated_table(), "fselect", dependence="kendall")
