"""Ordered answers, checkboxes, multi-select cells and follow-up questions."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.preprocessing.multi_select import find_options
from colsift.preprocessing.ordinals import order_answers

N_ROWS = 600
LABELS = np.arange(N_ROWS) % 3
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SET_ASIDE = {"mostly-missing", "constant", "free-text", "not-numeric"}


def draw_ticks(seed=0):
    """Return rows × 12 booleans. Each cluster favours four of the columns."""
    probabilities = np.where(np.arange(12) // 4 == LABELS[:, None], 0.85, 0.12)
    return np.random.default_rng(seed).random((N_ROWS, 12)) < probabilities


def join_options(ticks, delimiter=";"):
    return [delimiter.join(np.array(list("abcdefghijkl"))[row]) or None for row in ticks]


def make_skip_table(non_response=0.0):
    """Cluster 0 has no car, and skips three questions that separate the other two clusters."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"owns_car": np.where(LABELS, "yes", "no")})
    frame["age"] = rng.normal(45, 10, N_ROWS)
    for name in ("distance", "fuel", "trips"):
        values = np.array([np.nan, 10, 18])[LABELS] + rng.normal(0, 1.5, N_ROWS)
        frame[name] = np.where(rng.random(N_ROWS) < non_response, np.nan, values)
    return frame


def make_survey():
    rng = np.random.default_rng(0)
    return make_skip_table().assign(
        brand=np.where(LABELS, rng.choice(["Fiat", "Kia"], N_ROWS), None),
        opinion=np.array(AGREEMENT)[LABELS + rng.integers(3, size=N_ROWS)],
        hobbies=join_options(draw_ticks()),
        newsletter=np.where(draw_ticks(1)[:, 0], "Subscribed", None),
        loyal=np.where(draw_ticks(1)[:, 5], 1, np.nan),
    )


def get_reasons(selection, names):
    return {column.reason for column in selection.columns if column.name in names}


@pytest.mark.parametrize(
    "scale",
    [
        AGREEMENT,
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Disagree strongly", "Somewhat disagree", "Neither agree nor disagree", "Agree"],
        ["Very dissatisfied", "Dissatisfied", "Satisfied", "Very satisfied"],
        ["Not at all useful", "Slightly useful", "Moderately useful", "Extremely useful"],
        ["Very unlikely", "Unlikely", "Likely"],
        ["1 - Very poor", "2 - Poor", "3 - Fair", "4 - Good", "5 - Very good", "6 - Excellent"],
        ["Much worse", "Worse", "About the same", "Better"],
        ["Never", "Monthly", "Weekly", "Daily"],
        ["low", "medium", "high"],
    ],
)
def test_rating_scales_are_ordered(scale):
    assert order_answers(dict.fromkeys([*sorted(scale), "Don't know"], 50)) == tuple(scale)


@pytest.mark.parametrize(
    "levels",
    [
        ["North", "South", "East"],
        ["Yes", "No", "No internet service"],
        ["Low", "Medium", "High", "Custom"],
        ["Employed", "Unemployed", "Retired"],
        ["Ideal", "Premium", "Good", "Very Good", "Fair"],
    ],
)
def test_other_levels_are_not_ordered(levels):
    assert order_answers(dict.fromkeys(levels, 50)) is None


@pytest.mark.parametrize("levels", [AGREEMENT, ["tin", "bronze", "silver", "gold", "diamond"]])
def test_ordered_answers_equal_their_codes(levels):
    means = np.repeat([[1, 3, 1], [3, 3, 1], [2, 1, 3]], 4, axis=1)[LABELS]
    codes = np.random.default_rng(0).normal(means, 0.8).round().clip(0, 4).astype(int)
    frame = pd.DataFrame(np.array(levels)[codes])
    if levels is not AGREEMENT:
        frame = frame.astype(pd.CategoricalDtype(levels, ordered=True))
    actual, expected = colsift.cluster(frame), colsift.cluster(codes + 1)
    np.testing.assert_array_equal(actual.labels, expected.labels)
    assert adjusted_rand_score(LABELS, actual.labels) > 0.9
    assert len(colsift.select(frame, keep=0, categorical=0).encoding.categories) == 1


@pytest.mark.parametrize(("tick", "empty"), [("Selected", None), (1.0, np.nan), (True, None)])
def test_checkboxes_equal_their_zeros_and_ones(tick, empty):
    frame = pd.DataFrame(np.where(draw_ticks(), tick, empty))
    selection = colsift.select(frame, n_features=12)
    np.testing.assert_allclose(selection.encode(frame), stats.zscore(1.0 * draw_ticks()))
    assert {column.kind for column in selection.columns} == {"category"}
    assert adjusted_rand_score(LABELS, colsift.cluster(frame).labels) > 0.85


def test_a_constant_with_a_few_gaps_is_not_a_checkbox():
    frame = make_skip_table().assign(country=np.where(np.arange(N_ROWS) % 50, "UK", None))
    assert get_reasons(colsift.select(frame), ["country"]) == {"constant"}


@pytest.mark.parametrize("delimiter", [";", ", ", "|"])
def test_multi_select_cells_are_a_flag_per_option(delimiter):
    frame = pd.DataFrame({"hobby": join_options(draw_ticks(), delimiter)})
    clustering = colsift.cluster(frame)
    assert adjusted_rand_score(LABELS, clustering.labels) > 0.85
    order = np.argsort(clustering.selection.feature_names)
    encoded = clustering.selection.encode(frame)[:, order]
    np.testing.assert_allclose(encoded, stats.zscore(1.0 * draw_ticks()))


@pytest.mark.parametrize(
    "cells",
    [
        [f"{city}, {state}" for city in ("Salem", "Troy", "Dover") for state in ("NY", "OH", "MA")],
        ["Yes, often", "Yes, once", "No"],
        [f"{whole},{tenths}" for whole in range(10) for tenths in range(10)],
    ],
)
def test_other_text_with_commas_is_not_multi_select(cells):
    assert find_options(Counter(10 * cells)) is None


@pytest.mark.parametrize("n_features", [1, 2, 3])
def test_a_multi_select_column_counts_once(n_features):
    frame = pd.DataFrame({f"q{seed}": join_options(draw_ticks(seed)) for seed in range(3)})
    selection = colsift.select(frame, n_features=n_features)
    assert len(selection.kept) == n_features
    assert len(selection.feature_names) == 12 * n_features


@pytest.mark.parametrize("non_response", [0, 0.02])
def test_follow_ups_separate_those_who_skipped_them(non_response):
    clustering = colsift.cluster(make_skip_table(non_response))
    assert adjusted_rand_score(LABELS, clustering.labels) > 0.9


@pytest.mark.parametrize("filter_name", ["owns_car", "score"])
def test_follow_ups_that_few_rows_answer_stay_candidates(filter_name):
    rng = np.random.default_rng(0)
    score = rng.normal(size=N_ROWS)
    frame = pd.DataFrame({"score": score, "owns_car": score > 0.7})[[filter_name]].assign(
        amount=np.where(score > 0.7, rng.normal(size=N_ROWS), np.nan),
        brand=np.where(score > 0.7, rng.choice(["Fiat", "Kia"], N_ROWS), None),
    )
    selection = colsift.select(frame)
    assert not get_reasons(selection, frame.columns) & SET_ASIDE
    if filter_name == "score":
        assert selection.has_structure is False


@pytest.mark.parametrize("form_column", [None, "Form", "group"])
def test_rotated_questions_make_no_clusters(form_column):
    rng = np.random.default_rng(0)
    form = rng.integers(3, size=N_ROWS)
    is_asked = np.arange(9) // 3 == form[:, None]
    frame = pd.DataFrame(np.where(is_asked, rng.normal(size=(N_ROWS, 9)), np.nan))
    frame["age"] = rng.normal(45, 10, N_ROWS)
    frame["hobby"] = np.where(form == 0, join_options(rng.random((N_ROWS, 12)) < 0.4), None)
    if form_column:
        frame[form_column] = np.array(["A", "B", "C"])[form]
    assert colsift.cluster(frame).n_clusters == 1


def test_a_survey_saves_predicts_and_reports(tmp_path):
    frame = make_survey()
    clustering = colsift.cluster(frame, keep="*", evidence=True, report=tmp_path / "report.html")
    assert adjusted_rand_score(LABELS, clustering.labels) > 0.9
    clustering.save(tmp_path / "clustering.json")
    loaded = colsift.load(tmp_path / "clustering.json")
    assert loaded.encoding == clustering.encoding
    frame.to_csv(tmp_path / "survey.csv", index=False)
    np.testing.assert_array_equal(loaded.predict(tmp_path / "survey.csv"), clustering.labels)
    single_rows = [loaded.predict(frame[row : row + 1])[0] for row in range(6)]
    assert single_rows == clustering.labels[:6].tolist()
    colsift.report(frame, loaded, tmp_path / "report.html")
    distances = {
        trait.cluster: trait.value for trait in loaded.traits if trait.column == "distance"
    }
    assert distances[clustering.labels[0]] is None


def test_compare_and_rank_dependence_accept_a_survey():
    frame = make_survey()
    comparison = colsift.compare(frame, ["structure", "variance"], label=LABELS, n_features=3)
    assert len(comparison.selections["structure"].kept) == 3
    assert comparison.all_columns.label_scores["nmi"].mean > 0.8
    assert colsift.select(frame, dependence="spearman").has_structure


def test_follow_ups_are_redundant_only_if_their_answers_are():
    frame = make_skip_table().assign(miles=lambda table: table["distance"] / 1.6)
    selection = colsift.select(frame, keep="distance")
    assert get_reasons(selection, ["miles"]) == {"redundant"}
    assert "redundant" not in get_reasons(selection, ["fuel", "trips"])


@pytest.mark.parametrize("format_list", [json.dumps, str, list])
def test_printed_list_gives_the_options_of_a_delimited_cell(format_list):
    cells = join_options(draw_ticks())
    lists = [format_list(cell.split(";") if cell else []) for cell in cells]
    options = find_options(Counter(map(str, lists)))[1]
    assert sorted(options) == list("abcdefghijkl")
    frame = pd.DataFrame({"options": lists})
    labels = colsift.cluster(frame, n_clusters=3).predict(frame)
    assert adjusted_rand_score(LABELS, labels) > 0.9
