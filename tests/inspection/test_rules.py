"""`Clustering.extract_rules`, and the search behind it."""

import json
import operator

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from colsift.inspection.holdout import choose_held_out_rows, sample_by_label
from colsift.inspection.rule_columns import RuleColumn
from colsift.inspection.rule_search import find_rules
from tests.customers import customers
from tests.surveys import make_survey

COMPARISONS = {"<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


def evaluate_condition(frame, condition):
    """Apply a condition to the raw cells, as a reader of the rule would."""
    if condition.column == "color":
        return sum(frame[f"color_{level}"] for level in condition.value).to_numpy() > 0
    cells = frame[condition.column]
    if condition.operator in COMPARISONS:
        passes = COMPARISONS[condition.operator](cells.replace(-99, None), condition.value)
    elif condition.operator == "in":
        has_empty = not {"(empty)", "(not asked)"}.isdisjoint(condition.value)
        is_listed = cells.cast(str).is_in(condition.value) | ("(filled)" in condition.value)
        passes = is_listed.zip_with(cells.is_not_null(), pl.Series([has_empty] * len(cells)))
    else:
        is_listed = cells.fill_null("").str.contains(condition.value)
        passes = is_listed == (condition.operator == "includes")
    return passes.fill_null(False).to_numpy()


def test_precision_and_recall_are_those_of_the_stated_conditions():
    survey = make_survey(1500)
    clustering = colsift.cluster(survey, n_clusters=3, keep=survey.columns).cut_tree(20)
    is_held_out, rules = choose_held_out_rows(clustering.labels), clustering.extract_rules(survey)
    assert len({condition.column for rule in rules for condition in rule.conditions}) > 7
    for label, rule in enumerate(rules):
        assert 1 <= len(rule.conditions) <= 3
        matches = [evaluate_condition(survey, condition) for condition in rule.conditions]
        is_match = np.all(matches, axis=0)[is_held_out]
        is_member = clustering.labels[is_held_out] == label
        assert rule.precision == pytest.approx(is_member[is_match].mean())
        assert rule.recall == pytest.approx(is_match[is_member].mean())
        assert (rule.name, rule.held_out_size) == (clustering.clusters[label].name, is_member.sum())


def test_a_planted_rule_is_recovered_with_round_thresholds():
    rng = np.random.default_rng(0)
    income, noise = rng.uniform(0, 100_000, (2, 6000))
    plans, children = 1.0 * rng.integers(4, size=(2, 6000))
    labels = 1 * ((income > 40_000) & (income <= 70_000) & (plans % 2 == 0) & (children >= 2))
    columns = [
        RuleColumn("noise", noise),
        RuleColumn("income", income),
        RuleColumn("plan", plans, tuple("abcd"), is_ordered=False),
        RuleColumn("children", children),
    ]
    rule = find_rules(columns, labels, ["rest", "target"], max_conditions=6)[1]
    expected = {"income > 40000", "income <= 70000", "plan in ('a', 'c')", "children >= 2"}
    assert set(rule.text.split(" and ")) == expected
    assert (rule.precision, rule.recall) == (1, 1)


def test_rules_for_random_labels_have_chance_precision():
    rng = np.random.default_rng(0)
    columns = [RuleColumn(f"x{index}", rng.normal(size=300)) for index in range(60)]
    rules = find_rules(columns, np.arange(300) % 10, list("abcdefghij"))
    assert np.mean([rule.precision or 0 for rule in rules]) < 0.2


def test_a_sample_retains_rare_clusters_and_stands_for_all_rows():
    labels = np.repeat([-1, 0, 1, 2], [50, 9000, 2000, 20])
    rows, factors = sample_by_label(labels, 1020)
    assert np.bincount(labels[rows]).tolist() == [500, 500, 20]
    assert np.bincount(labels[rows], factors) == pytest.approx([9000, 2000, 20])


def test_one_cluster_and_absent_clusters_have_no_conditions():
    clustering = colsift.cluster(customers(), n_clusters=3)
    rules = clustering.cut_tree(1).extract_rules(customers())
    assert [(rule.conditions, rule.precision, rule.recall) for rule in rules] == [((), 1, 1)]
    rules = clustering.extract_rules(customers().filter(clustering.labels < 2)[:15])
    assert (rules[2].conditions, rules[2].recall) == ((), None)
    assert "recall unknown" in repr(rules)
    with pytest.raises(colsift.InputError, match="max_conditions must be"):
        clustering.extract_rules(customers(), max_conditions=0)


def test_command_prints_text_and_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().write_csv("customers.csv")
    (clustering := colsift.cluster("customers.csv", n_clusters=3)).save("saved.json")
    rules = clustering.extract_rules("customers.csv", max_conditions=1)
    arguments = ["rules", "saved.json", "customers.csv", "--max-conditions", "1"]
    text = CliRunner().invoke(main, arguments).stdout
    assert all(rule.name in text and rule.text in text for rule in rules)
    records = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["rules"]
    assert [record["precision"] for record in records] == rules.to_frame()["precision"].to_list()
    assert records[0]["conditions"][0]["column"] == rules[0].conditions[0].column
