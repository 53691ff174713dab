import json

import pandas as pd
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from tests.synthetic_tables import make_clustered_table

FRAME = pd.DataFrame(
    make_clustered_table(90, 7), columns=["MT-1", "MT-2", "mt-3", "CD4", "CD8", "a*", "ab"]
)


def filter_names(selection, reason):
    return [column.name for column in selection.columns if column.reason == reason]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("MT-*", ["MT-1", "MT-2"]),
        ("cd?", ["CD4", "CD8"]),
        ("*-[23]", ["MT-2", "mt-3"]),
        ("a*", ["a*"]),
    ],
)
def test_a_pattern_applies_where_no_column_has_that_name(pattern, expected):
    assert filter_names(colsift.select(FRAME, ignore=pattern), "ignored") == expected
    assert filter_names(colsift.select(FRAME, keep=pattern), "required") == expected


def test_only_gives_what_the_smaller_table_gives(tmp_path):
    selection = colsift.select(FRAME, only=["MT-*", "CD8"], keep="ab")
    assert selection.kept == colsift.select(FRAME[["MT-1", "MT-2", "CD8", "ab"]], keep="ab").kept
    assert filter_names(selection, "ignored") == ["mt-3", "CD4", "a*"]
    assert colsift.select(FRAME, **selection.parameters) == selection
    colsift.report(FRAME, selection, tmp_path / "page.html")
    assert "only=" in (tmp_path / "page.html").read_text("utf-8")


def test_the_command_takes_only(tmp_path):
    FRAME.to_csv(path := tmp_path / "table.csv", index=False)
    result = CliRunner().invoke(main, ["select", str(path), "--only", "CD*", "--json"])
    assert json.loads(result.stdout)["parameters"]["only"] == ["CD4", "CD8"]


def test_a_name_overrides_a_pattern():
    selection = colsift.select(FRAME, ignore=["MT-*", "CD4"], keep=["MT-1", "CD*"])
    assert filter_names(selection, "ignored") == ["MT-2", "CD4"]
    assert filter_names(selection, "required") == ["MT-1", "CD8"]


@pytest.mark.parametrize(
    ("roles", "message"),
    [({"ignore": "RP*"}, "none matches"), ({"keep": "M*", "ignore": "*1"}, "'MT-1' can't be both")],
)
def test_unmatched_or_conflicting_patterns_raise(roles, message):
    with pytest.raises(colsift.InputError, match=message):
        colsift.select(FRAME, **roles)


def test_every_column_of_an_earlier_clustering_is_ignored(tmp_path):
    path = tmp_path / "clustered.csv"
    clustering = colsift.cluster(FRAME, n_clusters=3)
    clustering.apply(FRAME, path, levels=[2], names=True, probabilities=True, outlier_scores=True)
    selection = colsift.select(path)
    added = pd.read_csv(path).columns.drop(FRAME.columns)
    assert len(added) == 8
    assert filter_names(selection, "ignored") == added.tolist()
    assert selection.kept_names == colsift.select(FRAME).kept_names
    assert sum("earlier clustering" in note for note in selection.notes) == 1


def test_probability_column_is_a_feature_in_a_table_without_labels():
    selection = colsift.select(FRAME.rename(columns={"CD4": "probability_0"}))
    assert filter_names(selection, "ignored") == []
