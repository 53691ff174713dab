"""`Clustering.reduce_columns`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from colsift.inspection.column_reduction import Candidate, reduce_variables
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table
from tests.customers import customers
from tests.surveys import make_survey


def make_questions(row_count=1500, seed=0):
    """Four clusters from two traits. Each trait has one clean question and five noisy ones."""
    rng, index = np.random.default_rng(seed), np.arange(row_count)
    traits = {"a": 1.0 * (index % 10 < 3), "b": 1.0 * (index % 7 < 3)}
    return pl.DataFrame(
        {
            f"{name}{number}": trait + rng.normal(0, 0.4 if number else 0.25, row_count)
            for name, trait in traits.items()
            for number in range(6)
        }
    )


@pytest.fixture(scope="module")
def clustering():
    questions = make_questions()
    fitted = colsift.cluster(questions, n_clusters=4, keep=questions.columns)
    return fitted.rename_clusters({2: "Savers"})


@pytest.fixture(scope="module")
def reduced(clustering):
    # An outcome that the fit didn't have must not be chosen, however well it predicts.
    return clustering.reduce_columns(make_questions().with_columns(y=clustering.labels), 2)


def test_the_best_columns_reproduce_the_numbers_and_names(clustering, reduced):
    assert sorted(reduced.selection.kept) == ["a0", "b0"]
    assert [c.name for c in reduced.clusters] == [c.name for c in clustering.clusters]
    assert [c.size for c in reduced.clusters] == np.bincount(reduced.labels).tolist()
    new = make_questions(5000, seed=1)
    actual = (reduced.predict(new["b0", "a0"]) == clustering.predict(new)).mean()
    assert actual > 0.93
    assert reduced.agreement == pytest.approx(actual, abs=0.03)
    assert f"{reduced.agreement:.0%} of 4" in repr(reduced)
    assert clustering.agreement is None


def test_the_result_saves_cuts_and_reports(reduced, tmp_path):
    reduced.save(tmp_path / "short.json")
    loaded = colsift.load(tmp_path / "short.json")
    assert (loaded, loaded.agreement) == (reduced, reduced.agreement)
    assert np.array_equal(loaded.predict(make_questions()), reduced.labels)
    assert loaded.cut_tree(6).n_clusters == 6
    colsift.report(make_questions(), loaded, tmp_path / "short.html")
    assert "Savers" in (tmp_path / "short.html").read_text("utf-8")


def test_enough_columns_leave_the_model_unchanged(clustering):
    same = clustering.reduce_columns(make_questions(), 12)
    assert same.agreement == 1
    assert np.array_equal(same.labels, clustering.labels)


def test_a_cluster_that_the_columns_miss_keeps_its_number(clustering):
    data = make_questions().filter(np.isin(clustering.labels, [0, 2]))
    reduced = clustering.reduce_columns(data, 1, check=False)
    assert [cluster.size > 0 for cluster in reduced.clusters] == [True, False, True, False]
    assert reduced.clusters[2].name == "Savers"
    assert "assign no row" in reduced.notes[-1]


def test_curved_clusters_are_reproduced():
    rng, labels = np.random.default_rng(0), np.arange(1500) % 2
    x, noise = rng.uniform(0, 12, 1500), rng.normal(0, 0.1, 1500)
    values = np.column_stack([x, 2 * np.sin(x) + 2 * labels + noise])
    prepared = prepare_table(open_table(values))
    labels = labels[prepared.dataset.numbers.rows]
    candidates = [Candidate(np.array([index]), 1) for index in range(2)]
    assert reduce_variables(prepared.dataset, candidates, labels, np.ones(1500), 2).agreement > 0.9


def test_integer_column_keys_still_index_the_frame():
    frame = pd.DataFrame(make_questions().to_numpy())
    reduced = colsift.cluster(frame, n_clusters=4).reduce_columns(frame, 2)
    assert np.array_equal(reduced.predict(frame[reduced.selection.kept]), reduced.labels)


def test_dummies_and_options_count_as_their_columns():
    survey = make_survey()
    clustering = colsift.cluster(survey, n_clusters=3, keep=survey.columns).cut_tree(8)
    reduced = clustering.reduce_columns(survey, 4)
    assert len(reduced.selection.kept) == 4
    assert np.array_equal(reduced.predict(survey[reduced.selection.kept]), reduced.labels)


@pytest.mark.parametrize("n_features", [0, 1.5, True])
def test_invalid_counts_are_refused(clustering, n_features):
    with pytest.raises(colsift.InputError, match="n_features must be a whole number"):
        clustering.reduce_columns(make_questions(), n_features)


def test_one_cluster_is_refused(clustering):
    with pytest.raises(colsift.InputError, match="in each of two clusters"):
        clustering.cut_tree(1).reduce_columns(make_questions(), 2)


def test_command_saves_a_clustering_of_few_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().write_csv("customers.csv")
    (clustering := colsift.cluster("customers.csv", n_clusters=3)).save("full.json")
    arguments = ["reduce", "full.json", "customers.csv", "-n", "1", "--save", "short.json"]
    assert "Reduced to 1 column, which" in CliRunner().invoke(main, arguments).stdout
    short = colsift.load("short.json")
    assert (short.predict(customers()[short.selection.kept]) == clustering.labels).mean() > 0.95
