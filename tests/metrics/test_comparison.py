import dataclasses
import json
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest

import colsift
from colsift.selection.published import graph
from colsift.selection.registry import METHODS
from colsift.utils.progress import register_listener
from tests.synthetic_tables import make_cluster_labels, make_clustered_table

METHOD_NAMES = ["laplacian", "mitra", "variance"]


@pytest.fixture(scope="module")
def labelled():
    return colsift.compare(
        make_clustered_table(), METHOD_NAMES, n_features=3, label=make_cluster_labels()
    )


def test_default_methods_run_at_the_fselect_size():
    comparison = colsift.compare(make_clustered_table(60))
    assert set(comparison.selections) == set(METHODS) - {"dy-brodley", "spec", "random"}
    assert (
        comparison.n_features
        == colsift.select(make_clustered_table(60), "fselect").details["components"]
    )
    for name, selection in comparison.selections.items():
        assert selection == colsift.select(
            make_clustered_table(60), name, n_features=comparison.n_features
        )


def test_methods_that_find_the_clusters_rank_first_and_outscore_random_subsets(labelled):
    assert [entry.name for entry in labelled.entries] == ["laplacian", "variance", "mitra"]
    best, random = labelled.entries[0], labelled.random_subsets
    assert random.score_spread > 0
    assert (random.n_features, labelled.all_columns.n_features) == (3, 8)
    assert list(best.label_scores) == ["purity", "nmi", "ari", "accuracy"]
    for metric, estimate in best.label_scores.items():
        assert estimate.mean > 0.95 > random.label_scores[metric].mean
        assert estimate.spread < random.label_scores[metric].spread


def test_label_changes_neither_selections_nor_recovery_scores(labelled):
    unlabelled = colsift.compare(make_clustered_table(), METHOD_NAMES, n_features=3)
    assert unlabelled.selections == labelled.selections
    assert [entry.score for entry in unlabelled.rows] == [entry.score for entry in labelled.rows]
    assert not any(entry.label_scores for entry in unlabelled.rows)


def test_overlap_is_the_jaccard_index_of_usable_columns():
    frame = pl.DataFrame(make_clustered_table()).with_columns(site=pl.lit("north"))
    comparison = colsift.compare(frame, METHOD_NAMES, n_features=3, keep="site")
    kept = {
        name: set(selection.kept) - {"site"} for name, selection in comparison.selections.items()
    }
    assert len({frozenset(columns) for columns in kept.values()}) > 1
    for a in METHOD_NAMES:
        for b in METHOD_NAMES:
            assert comparison.overlap[a][b] == len(kept[a] & kept[b]) / len(kept[a] | kept[b])


def test_each_method_builds_a_separate_graph(monkeypatch):
    monkeypatch.setattr(graph, "Graph", constructor := Mock(wraps=graph.Graph))
    comparison = colsift.compare(make_clustered_table(), ["laplacian", "spec", "mcfs"])
    assert constructor.call_count == 3
    assert all(entry.seconds > 0 for entry in comparison.entries)


def test_error_in_one_method_preserves_the_other_results():
    values = np.random.default_rng(0).normal(size=(12, 20_000))
    comparison = colsift.compare(values, ["dy-brodley", "variance"], n_features=5)
    assert list(comparison.selections) == ["variance"]
    assert "would take roughly" in comparison.refusals["dy-brodley"]
    assert "dy-brodley didn't run" in repr(comparison)
    assert comparison.to_frame()["refusal"].is_null().to_list() == [True, True, True, False]


def test_baselines_remain_when_every_method_fails():
    comparison = colsift.compare(make_clustered_table(), "fselect", judge="purity")
    assert [entry.name for entry in comparison.rows] == ["all columns", "random subsets"]
    assert "needs a label" in repr(comparison)


def test_option_is_passed_only_to_methods_that_accept_it():
    selections = colsift.compare(
        make_clustered_table(), METHOD_NAMES, n_neighbors=9, n_clusters=3
    ).selections
    assert selections["laplacian"].parameters["n_neighbors"] == 9
    assert "n_neighbors" not in selections["mitra"].parameters


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": []}, "Name at least one"),
        ({"methods": ["pfa", "mitre"]}, "Did you mean 'mitra'"),
        ({"methods": "pfa", "alpha": 0.5}, "None of the compared methods"),
        ({"alpah": 0.5}, "Did you mean 'alpha'"),
        ({"alpha": 2}, "alpha must be"),
        ({"n_clusters": 500}, "at least 500 rows"),
        ({"n_features": 1, "keep": [0, 1]}, "at least 2"),
    ],
)
def test_invalid_argument_raises_input_error(arguments, message):
    with pytest.raises(colsift.InputError, match=message):
        colsift.compare(make_clustered_table(), **arguments)


def test_label_with_too_many_classes_adds_a_note():
    comparison = colsift.compare(make_clustered_table(), "variance", label=np.arange(150))
    assert not comparison.all_columns.label_scores
    assert "The label is not scored" in comparison.notes[0]


def test_long_table_is_scored_on_a_sample_with_a_note():
    comparison = colsift.compare(
        make_clustered_table(3000, 5), "variance", n_features=0.4, n_clusters=3
    )
    assert comparison.n_features == 2
    assert "1,000 of the 3,000 rows" in comparison.notes[0]


def test_progress_is_reported():
    events = []
    with register_listener(lambda *event: events.append(event)):
        colsift.compare(make_clustered_table(30), METHOD_NAMES)
    assert {("Running methods", 3, 3), ("Scoring subsets", 5, 5)} <= set(events)


def test_dict_frame_and_repr_contain_the_same_scores(labelled):
    dictionary, frame = labelled.to_dict(), labelled.to_frame()
    assert json.loads(json.dumps(dictionary, allow_nan=False)) == dictionary
    assert dictionary["selections"]["mitra"] == labelled.selections["mitra"].to_dict()
    assert frame["name"].to_list() == [entry.name for entry in labelled.rows]
    assert frame["ari"][2] == dictionary["entries"][2]["label_scores"]["ari"]["mean"]
    assert f"{labelled.all_columns.score:.3f}" in repr(labelled)
    with pytest.raises(dataclasses.FrozenInstanceError):
        labelled.n_features = 1
