"""The claims and verdicts that follow from known score differences."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import colsift
from colsift.metrics.claims import (
    RECOVERY_MARGINS,
    Claims,
    Outcome,
    build_claims,
    compute_label_margins,
    is_better_than_random,
)
from colsift.metrics.comparison import rank_entries
from colsift.reporting.comparison_verdict import build_comparison_verdict
from colsift.reporting.selection_verdict import build_selection_verdict
from colsift.results.comparison import Entry, Estimate
from tests.synthetic_tables import make_cluster_labels, make_clustered_table

METHOD_NAMES = ["variance", "structure", "mitra"]


def render_verdict(selection):
    """Return the verdict, and its sentences as one string."""
    verdict = build_selection_verdict(selection, selection.has_structure is not False)
    return verdict, " ".join(verdict.sentences)


def make_dummies(row_count, category_count=5):
    codes = np.random.default_rng(1).integers(4, size=(row_count, category_count))
    return np.eye(4)[codes].reshape(row_count, -1)


def make_correlated_gaussian(row_count=300):
    rng = np.random.default_rng(0)
    return rng.normal(size=(row_count, 2)) @ rng.normal(size=(2, 8)) + rng.normal(
        size=(row_count, 8)
    )


WITHOUT_CLUSTERS = [
    np.random.default_rng(0).normal(size=(300, 20)),
    make_dummies(300),
    make_correlated_gaussian(),
]


@pytest.fixture(scope="module")
def informative_selection():
    return colsift.select(make_clustered_table(300, 40, gap=2.5), evidence=True)


@pytest.mark.parametrize(
    ("score", "expected"), [(0.56, "better"), (0.54, "unclear"), (0.42, "unclear"), (0.39, "worse")]
)
def test_worse_margin_is_larger_than_better_margin(score, expected):
    assert RECOVERY_MARGINS.compare(score, 0.5) == expected


def test_label_margin_grows_with_fewer_rows_and_more_methods():
    margins = [compute_label_margins(*counts).better for counts in [(50, 13), (50, 1), (2500, 1)]]
    assert margins[0] > margins[1] > margins[2] == 0.03


def test_score_must_reach_expected_maximum_of_random_subsets():
    random_scores = np.linspace(0.1, 0.7, 10).tolist()
    assert is_better_than_random(0.55, random_scores, RECOVERY_MARGINS, method_count=1)
    assert not is_better_than_random(0.55, random_scores, RECOVERY_MARGINS, method_count=13)


@pytest.mark.parametrize(("pfa_score", "expected"), [(0.58, "structure"), (0.65, "pfa")])
def test_structure_ranks_first_unless_significantly_worse(pfa_score, expected):
    entries = [Entry("pfa", 3, pfa_score), Entry("structure", 3, 0.5)]
    assert rank_entries(entries, has_structure=True)[0].name == expected
    assert rank_entries(entries, has_structure=False)[0].name == "structure"


def test_label_nmi_takes_precedence_over_recovery_score():
    entries = [
        Entry(name, 3, score, label_scores={"nmi": Estimate(nmi, 0)})
        for name, score, nmi in [("structure", 0.9, 0.2), ("pfa", 0.1, 0.6)]
    ]
    assert rank_entries(entries, has_structure=True)[0].name == "pfa"


def test_winner_appears_in_dict_verdict_and_repr():
    comparison = colsift.compare(make_clustered_table(300, 40, gap=2.5), METHOD_NAMES, n_features=3)
    assert comparison.winner == comparison.to_dict()["winner"] == "structure"
    assert not build_comparison_verdict(comparison).warns
    assert "Use the method 'structure'." in repr(comparison)


def test_label_determines_winner_even_if_unrelated_to_clusters():
    values = make_clustered_table(300, 30)
    values[:, -1] = 100 * np.random.default_rng(0).random(300)
    comparison = colsift.compare(values, METHOD_NAMES, n_features=1, label=values[:, -1] > 50)
    assert comparison.winner == "variance"
    assert "agrees with your label" in build_comparison_verdict(comparison).sentences[0]


@pytest.mark.parametrize("label", [None, np.arange(300) % 3])
@pytest.mark.parametrize("values", WITHOUT_CLUSTERS)
def test_table_without_clusters_has_no_winner(values, label):
    comparison = colsift.compare(values, METHOD_NAMES, n_features=4, label=label)
    assert (comparison.winner, comparison.has_structure) == (None, False)
    assert build_comparison_verdict(comparison).warns
    assert "If you need one" in " ".join(repr(comparison).split())


def test_verdict_recommends_informative_columns(informative_selection):
    verdict, text = render_verdict(informative_selection)
    assert (verdict.title, verdict.warns) == ("Keep 3 of 40 columns", False)
    assert "do better than all columns" in text
    assert "Keep more" not in text


def test_verdict_warns_about_required_random_dummies():
    values = np.column_stack([make_dummies(300), make_clustered_table(300)])
    selection = colsift.select(values, keep=list(range(8)), n_features=8, evidence=True)
    verdict, text = render_verdict(selection)
    assert verdict.warns
    assert "weak evidence" in verdict.title
    assert "do worse than all columns" in text


@pytest.mark.parametrize("values", WITHOUT_CLUSTERS)
def test_table_without_clusters_has_no_claims(values):
    assert build_claims(colsift.select(values, n_features=3, evidence=True)) == Claims()


def test_larger_size_is_recommended_only_if_it_scores_higher():
    clustered = np.random.default_rng(0).normal(size=(400, 4)) + 8 * np.eye(4)[np.arange(400) % 4]
    assert (
        "asking for 2 was tried"
        in render_verdict(colsift.select(clustered, n_features=1, evidence=True))[1]
    )
    high_variance_noise = 100 * np.random.default_rng(1).normal(size=(400, 2))
    values = np.column_stack([clustered, high_variance_noise])
    _, text = render_verdict(colsift.select(values, "variance", n_features=1, evidence=True))
    assert "do worse than all columns" in text
    assert "Keep more" not in text


def test_claims_use_the_label_when_present():
    values, classes = make_clustered_table(300, 40, gap=2.5), make_cluster_labels(300)
    selection = colsift.select(values, label=classes, evidence=True)
    assert build_claims(selection).beside_random is Outcome.BETTER
    unrelated = np.random.default_rng(5).permutation(classes)
    verdict, text = render_verdict(colsift.select(values, label=unrelated, evidence=True))
    assert verdict.warns
    assert "Judged by your label, this table can't tell" in text


def test_verdict_on_correlated_gaussian_mentions_overlap():
    verdict = build_selection_verdict(colsift.select(make_correlated_gaussian()), False)
    assert verdict.warns
    assert "groups may overlap" in verdict.sentences[0]


def test_borderline_verdict_warns(informative_selection):
    verdict, text = render_verdict(
        replace(informative_selection, details={"signal": "clusters", "gap": 1.01})
    )
    assert verdict.warns
    assert "is close" in text


def test_version_1_evidence_is_displayed_but_yields_no_claims():
    selection = colsift.load(Path(__file__).parents[1] / "export/saved/version-1.json")
    assert "89 held-out rows" in repr(selection)
    assert build_claims(replace(selection, label_scores=None)) == Claims()


def test_informative_categories_outscore_both_baselines():
    rng, groups = np.random.default_rng(0), np.arange(300) % 3
    letters = np.array(list("abc"))
    frame = pl.DataFrame(rng.normal(size=(300, 20))).with_columns(
        pl.Series(
            name, letters[np.where(rng.random(300) < 0.95, groups, rng.integers(3, size=300))]
        )
        for name in "wxyz"
    )
    claims = build_claims(colsift.select(frame, evidence=True))
    assert claims == Claims(Outcome.BETTER, Outcome.BETTER)


def test_marker_genes_outscore_random_genes():
    rng, groups = np.random.default_rng(0), np.arange(240) % 3
    rates = np.tile(rng.lognormal(size=400), (240, 1))
    rates[:, :15] *= 1 + 8 * (groups[:, None] == np.arange(15) % 3)
    counts = rng.poisson(rates * rng.lognormal(sigma=0.5, size=(240, 1)))
    assert colsift.compare(counts, METHOD_NAMES, n_features=15, counts=True).winner == "structure"
    labelled = colsift.compare(counts, "structure", n_features=15, counts=True, label=groups)
    assert labelled.entries[0].merit > 0.9


def test_single_dummy_is_scored_without_the_rest_of_its_category():
    groups = np.arange(400) % 4
    values = np.column_stack([np.eye(4)[groups], np.random.default_rng(0).normal(size=(400, 3))])
    comparison = colsift.compare(values, "variance", keep=0, n_features=1, label=groups)
    assert comparison.entries[0].n_features == 1
    assert comparison.entries[0].merit < 0.7
    complete = colsift.compare(values, "variance", keep=[0, 1, 2, 3], n_features=4, label=groups)
    assert complete.entries[0].merit == pytest.approx(1)


def test_default_size_is_below_column_count_and_full_size_has_no_winner():
    rng = np.random.default_rng(0)
    first, second = rng.integers(2, size=(300, 1)), rng.integers(2, size=(300, 1))
    centroids = 8 * (first * [1, 1, 0] + second * [0, 1, 1])
    frame = pl.DataFrame(centroids + 2 * rng.normal(size=(300, 3))).with_columns(
        sex=rng.choice(["f", "m"], 300)
    )
    comparison = colsift.compare(frame, ["structure", "variance"])
    assert comparison.n_features == 3
    assert "sex" not in comparison.selections["structure"].kept
    assert colsift.compare(frame, ["structure", "variance"], n_features=4).ahead_of_chance == ()
