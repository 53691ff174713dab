from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import colsift
from colsift.io.matrices import MatrixTable
from colsift.metrics import evidence as evidence_module
from colsift.metrics.evidence import with_evidence
from colsift.pipeline.selection import run_method
from colsift.preprocessing.column_types import prepare_table
from colsift.selection.registry import METHODS
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_cluster_labels, make_clustered_table


def format_on_one_line(result):
    return " ".join(repr(result).split())


def test_planted_columns_outscore_both_baselines_and_are_always_reselected():
    selection = colsift.select(make_clustered_table(400, 60, gap=2.5), evidence=True)
    evidence = selection.evidence
    assert evidence["kept"] > evidence["all_columns"] > evidence["random"]
    assert evidence["kept"] > evidence["random"] + 3 * evidence["random_spread"]
    assert evidence["picked_again"] == {f"x{column}": 1.0 for column in CLUSTERED_COLUMNS}
    assert (evidence["held_out_rows"], evidence["scored_rows"]) == (200, 400)
    assert "Only a lead of over 0.05" in format_on_one_line(selection)


def test_random_selection_scores_below_all_columns():
    evidence = colsift.select(
        make_clustered_table(400, 60), "random", n_features=3, evidence=True
    ).evidence
    assert evidence["kept"] < evidence["all_columns"] / 2


def test_selection_from_noise_is_unstable():
    noise = np.random.default_rng(0).normal(size=(200, 60))
    frequencies = colsift.select(noise, n_features=3, evidence=True).evidence["picked_again"]
    assert max(frequencies.values()) <= 0.5


def test_evidence_scores_the_indices_of_the_given_selection():
    selection = colsift.select(make_clustered_table(400, 60), n_features=3)
    prepared = prepare_table(MatrixTable(make_clustered_table(400, 60)))
    swapped = with_evidence(replace(selection, indices=[10, 11, 12]), prepared).evidence
    assert swapped["kept"] < 0.1 < 0.5 < with_evidence(selection, prepared).evidence["kept"]


def test_precomputed_analysis_gives_the_same_evidence(monkeypatch):
    prepared, method = prepare_table(MatrixTable(make_clustered_table())), METHODS["structure"]
    selection, analysis = run_method(prepared, method, None, method.defaults)
    expected = with_evidence(selection, prepared)
    monkeypatch.delattr(evidence_module, "detect_structure")
    assert with_evidence(selection, prepared, analysis) == expected


@pytest.mark.parametrize(
    "arguments",
    [{}, {"keep": "x0"}, {"method": "fselect", "judge": "purity", "label": make_cluster_labels()}],
)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_evidence_preserves_the_columns_and_survives_saving(tmp_path, convert, arguments):
    values = np.column_stack([make_clustered_table(), np.arange(150) == 3])
    selection = colsift.select(convert(values), evidence=True, **arguments)
    assert selection.columns == colsift.select(convert(values), **arguments).columns
    assert set(selection.kept) <= set(selection.evidence["picked_again"])
    selection.save(tmp_path / "selection.json")
    assert colsift.load(tmp_path / "selection.json") == selection


def test_short_table_gets_a_note_instead_of_evidence():
    selection = colsift.select(make_clustered_table(12), evidence=True)
    assert selection.evidence is None
    assert "at least 20 rows" in selection.notes[-1]


def test_duplicate_rows_share_a_reference_cluster():
    three_points = np.repeat([[0.0, 0, 5], [1, 4, 0], [6, 1, 1]], 70, axis=0)
    assert colsift.select(three_points, evidence=True).evidence["all_columns"] > 0.8


def test_repr_states_that_noise_has_no_cluster_structure():
    selection = colsift.select(np.random.default_rng(0).normal(size=(100, 5)), evidence=True)
    assert repr(selection).startswith("No cluster structure found. Kept 5 of 5")
    assert "reproduce arbitrary groups" in format_on_one_line(selection)


def test_nearly_constant_required_column_is_not_replaced_in_subsamples():
    values = np.column_stack([make_clustered_table(), np.arange(150) == 3])
    rare_column = f"x{values.shape[1] - 1}"
    evidence = colsift.select(values, keep=rare_column, n_features=1, evidence=True).evidence
    assert evidence["picked_again"] == {rare_column: 1.0}
    assert evidence["kept"] < 0.1


def test_duplicate_rows_are_excluded_from_held_out_rows():
    selection = colsift.select(np.repeat(make_clustered_table(100), 4, axis=0), evidence=True)
    assert selection.evidence["held_out_rows"] == 50
