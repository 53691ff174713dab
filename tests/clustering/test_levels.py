"""Every level, merge and split of a tree is a clustering that describes its rows exactly."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.cli import main
from colsift.export.packed_arrays import pack_array, unpack_array
from colsift.tree.statistics import MIN_CELL_COUNT

VERSION_1_PATH = Path(__file__).parents[1] / "export/saved/clustering-1-classes.json"
GROUPS = np.repeat(np.arange(4), [160, 130, 100, 70])
#: Only the rows of group 1 are divided, on the columns `u` and `v`.
SUBGROUPS = np.arange(len(GROUPS)) % 2


def make_table(seed=0, groups=GROUPS):
    """Four separate groups, with a category, a flag, missing cells and two outliers."""
    rng, row_count = np.random.default_rng(seed), len(groups)
    values = rng.normal(size=(row_count, 4)) + 12 * np.eye(4)[groups] + 20
    values[:2, 0] = 4321.5
    values[rng.random(row_count) < 0.03, 3] = np.nan
    offsets = np.where(
        groups == 1, np.arange(row_count) % 2 * 2.0 - 1, rng.normal(size=(2, row_count))
    )
    hidden = offsets + 0.1 * rng.normal(size=(2, row_count))
    return pl.DataFrame(values, schema=list("abcd"), nan_to_null=True).with_columns(
        plan=np.where(rng.random(row_count) < 0.9, np.array(list("pqrs"))[groups], "p"),
        member=(groups > 1) ^ (rng.random(row_count) < 0.05),
        u=hidden[0],
        v=hidden[1],
    )


TABLE = make_table()
KEPT = ["a", "b", "c", "d", "plan", "member"]


@pytest.fixture(scope="module")
def fitted():
    clustering = colsift.cluster(TABLE, n_clusters=4, keep=KEPT, n_features=5)
    assert adjusted_rand_score(GROUPS, clustering.labels) > 0.97
    assert set(clustering.selection.kept) == set(KEPT)
    return clustering


@pytest.fixture(scope="module")
def divided(fitted):
    return fitted.split_cluster(TABLE, 1)


@pytest.fixture(params=["fitted", "merged", "divided", "divided and merged", "divided twice"])
def clustering(request, fitted, divided):
    match request.param:
        case "fitted":
            return fitted
        case "merged":
            return fitted.cut_tree(7).merge_clusters([0, 3, 6])
        case "divided":
            return divided
        case "divided and merged":
            return divided.merge_clusters([0, 4])
    return divided.cut_tree(2).split_cluster(TABLE, 0, n_clusters=3)


def save_and_load(clustering, directory):
    clustering.save(path := directory / "saved.json")
    return colsift.load(path)


def compute_expected_value(rows, column, level):
    cells = rows[column].drop_nulls()
    return cells.mean() if level is None else (cells.cast(pl.String) == level).mean()


def test_levels_are_nested_and_have_exactly_k_distinctly_named_clusters(clustering):
    levels = [clustering.cut_tree(count) for count in range(1, 31)]
    for count, level in enumerate(levels, start=1):
        assert [cluster.size for cluster in level.clusters] == np.bincount(level.labels).tolist()
        assert len({cluster.name for cluster in level.clusters}) == len(set(level.labels)) == count
        assert level.suggested_n_clusters[0] == level.n_clusters == count
        shares = [cluster.share for cluster in level.clusters]
        assert shares == pytest.approx(np.bincount(level.labels) / TABLE.height)
        assert count == 1 or all(c.nearest not in (None, i) for i, c in enumerate(level.clusters))
    for coarser, finer in pairwise(levels):
        assert len(set(zip(coarser.labels, finer.labels, strict=True))) == finer.n_clusters


def test_every_level_predicts_its_labels_and_survives_saving(clustering, tmp_path):
    loaded = save_and_load(clustering, tmp_path)
    assert loaded == clustering
    assert json.loads((tmp_path / "saved.json").read_text()) == clustering.to_dict()
    for count in 1, 3, clustering.n_clusters, 9, 30:
        level = clustering.cut_tree(count)
        assert loaded.cut_tree(count) == level
        assert loaded.cut_tree(count).labels is None
        np.testing.assert_array_equal(save_and_load(level, tmp_path).predict(TABLE), level.labels)


def test_a_profile_holds_the_means_of_all_rows_with_the_label(clustering):
    for level in clustering, clustering.cut_tree(2), clustering.cut_tree(6):
        for trait in level.traits:
            rows = TABLE.filter(level.labels == trait.cluster)
            assert trait.value == pytest.approx(compute_expected_value(rows, *trait[1:3]), rel=1e-8)
            assert trait.overall == pytest.approx(compute_expected_value(TABLE, *trait[1:3]))


@pytest.mark.parametrize("count", [2, 4, 12, 30])
def test_a_name_is_true_of_most_of_its_rows(fitted, count):
    level, checked_count = fitted.cut_tree(count), 0
    for label, cluster in enumerate(level.clusters):
        rows = TABLE.filter(level.labels == label)
        for phrase in cluster.name.split(" (")[0].split(", "):
            first, second = phrase.split(" ", 1)
            if first in ("high", "low"):
                low, high = sorted([TABLE[second][2:].mean(), TABLE[second].median()])
                is_true = rows[second] > low if first == "high" else rows[second] < high
            else:
                is_true = rows[first].cast(pl.String) == second
            assert is_true.sum() > rows.height / 2
            checked_count += 1
    assert checked_count >= count


def test_cutting_back_gives_the_same_clusters(fitted):
    assert fitted.cut_tree(9).cut_tree(2).cut_tree(4).clusters == fitted.clusters
    assert fitted.cut_tree(9).cut_tree(6) == fitted.cut_tree(6)


def test_gaps_are_clear_between_groups_and_not_within_them(fitted):
    assert all(cluster.is_apart for cluster in fitted.cut_tree(2).clusters + fitted.clusters)
    assert sum(cluster.is_apart for cluster in fitted.cut_tree(30).clusters) < 5
    assert "No clear gap" in fitted.cut_tree(30).notes[0]
    assert not any("No clear gap" in note for note in fitted.cut_tree(30).cut_tree(4).notes)


def test_a_merge_keeps_the_rows_and_names_of_the_others(fitted):
    merged = fitted.merge_clusters([fitted.clusters[2].name, 0])
    np.testing.assert_array_equal(merged.labels, np.array([0, 1, 0, 2])[fitted.labels])
    assert [c.name for c in merged.clusters[1:]] == [c.name for c in fitted.clusters[1::2]]
    assert merged.cut_tree(4).clusters == fitted.clusters


def test_a_split_finds_groups_on_columns_that_the_fit_did_not_keep(fitted, divided, tmp_path):
    is_member = fitted.labels == 1
    assert adjusted_rand_score(SUBGROUPS[is_member], divided.labels[is_member]) > 0.95
    assert set(divided.labels[is_member]) == {1, 4}
    np.testing.assert_array_equal(divided.labels[~is_member], fitted.labels[~is_member])
    assert all(divided.clusters[i].name == fitted.clusters[i].name for i in (0, 2, 3))
    assert divided.clusters[4].is_apart
    new_labels, in_group = divided.predict(make_table(seed=1)), GROUPS == 1
    assert adjusted_rand_score(SUBGROUPS[in_group], new_labels[in_group]) > 0.95
    TABLE.write_parquet(path := tmp_path / "table.parquet", row_group_size=100)
    from_file = save_and_load(fitted, tmp_path).split_cluster(path, 1)
    np.testing.assert_array_equal(from_file.labels, divided.labels)


def test_a_split_ignores_row_numbers_and_refuses_equal_rows():
    is_first = np.random.default_rng(0).random(200) < 0.5
    table = pl.DataFrame({"n": range(200), "a": 1.0 * is_first, "b": np.where(is_first, "p", "q")})
    with pytest.raises(colsift.InputError, match=r"Can't divide cluster 1\. .*constant"):
        colsift.cluster(table, n_clusters=2).split_cluster(table, 1)


def test_a_level_needs_only_the_columns_that_its_splits_use(fitted, divided):
    np.testing.assert_array_equal(divided.cut_tree(4).predict(TABLE[KEPT]), fitted.labels)


def test_names_are_saved_and_hold_at_other_levels(fitted, tmp_path):
    renamed = save_and_load(fitted.rename_clusters({0: "Savers", 3: "=1+1, $x$"}), tmp_path)
    expected = ["Savers", fitted.clusters[1].name, fitted.clusters[2].name, "=1+1, $x$"]
    assert [cluster.name for cluster in renamed.cut_tree(8).cut_tree(4).clusters] == expected
    assert {"Savers", "=1+1, $x$"} & {cluster.name for cluster in renamed.cut_tree(5).clusters}
    assert renamed.split_cluster(TABLE, "Savers").cut_tree(4).clusters[0].name == "Savers"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.cut_tree(0), r"from 1 to 3\d"),
        (lambda c: c.cut_tree(500), r"from 1 to 3\d"),
        (lambda c: c.cut_tree(2.5), "whole number"),
        (lambda c: c.merge_clusters([0, 4]), "no cluster 4.*from 0 to 3"),
        (lambda c: c.merge_clusters([1, 1]), "two or more"),
        (lambda c: c.rename_clusters({-1: "x"}), "no cluster -1.*from 0 to 3"),
        (lambda c: c.rename_clusters({0: "x", 2: "x"}), "0 and 2 can't both"),
        (lambda c: c.rename_clusters({0: " "}), "must be some text"),
        (lambda c: c.split_cluster(TABLE, "Savers"), "no cluster 'Savers'"),
        (lambda c: c.split_cluster(TABLE, 0, n_clusters=1), "2 or more parts"),
        (lambda c: c.split_cluster(TABLE[:300], 0), "460 rows"),
        (lambda c: c.split_cluster(TABLE, 0, colour=1), "no option 'colour'"),
        (lambda c: colsift.cluster(TABLE, reference=c.selection), "not a Selection"),
        (lambda c: colsift.cluster(TABLE.drop("a"), reference=c), "reference can't label.*'a'"),
    ],
)
def test_errors_name_the_valid_values(fitted, call, message):
    with pytest.raises(colsift.InputError, match=message):
        call(fitted)


def test_a_version_1_file_is_a_tree_of_one_level(tmp_path):
    loaded = colsift.load(VERSION_1_PATH)
    assert loaded.suggested_n_clusters == [3]
    assert loaded.cut_tree(3) == loaded
    assert sum(cluster.share for cluster in loaded.clusters) == pytest.approx(1)
    assert save_and_load(loaded.rename_clusters({1: "x"}), tmp_path).clusters[1].name == "x"
    for call in lambda: loaded.cut_tree(2), lambda: loaded.merge_clusters([0, 1]):
        with pytest.raises(colsift.InputError, match="Fit it again"):
            call()


def test_no_stored_sum_discloses_a_cell():
    rarely_filled = np.where(np.arange(TABLE.height) % 20 < 9, np.nan, TABLE["b"].to_numpy() + 0.5)
    table = TABLE.select("a", "b", "c", e=pl.Series(rarely_filled, nan_to_null=True))[::3]
    clustering = colsift.cluster(table, n_clusters=4, keep="e")
    statistics = clustering.tree.statistics
    index = [measure.column for measure in statistics.measures].index("e")
    counts = statistics.cell_counts[:, index]
    assert statistics.row_counts.min() >= MIN_CELL_COUNT
    assert (counts == 1).any()
    means = statistics.value_sums[counts > 0, index] / statistics.cell_weights[counts > 0, index]
    assert np.abs(means[:, None] - table["e"].drop_nulls().to_numpy()).min() > 1e-7
    expected = [table["e"].filter(clustering.labels == label).mean() for label in range(4)]
    assert clustering.profile().filter(column="e")["value"].to_list() == pytest.approx(expected)


def test_the_two_scales_of_nested_groups_are_both_suggested():
    rng, fine = np.random.default_rng(0), np.arange(600) % 6
    centres = np.hstack([8 * np.eye(3)[np.arange(6) // 2].repeat(2, axis=1), np.eye(6)])
    noise = np.hstack([rng.normal(size=(600, 6)), 0.12 * rng.normal(size=(600, 6))])
    clustering = colsift.cluster(centres[fine] + noise)
    assert {3, 6} <= set(clustering.suggested_n_clusters)
    assert adjusted_rand_score(fine // 2, clustering.cut_tree(3).labels) > 0.95
    assert adjusted_rand_score(fine, clustering.cut_tree(6).labels) > 0.95
    assert "Other suggested levels" in str(clustering)


def test_a_refit_keeps_the_numbers_and_names_of_its_reference(fitted, tmp_path):
    fitted.rename_clusters({0: "Savers"}).save(path := tmp_path / "reference.json")
    groups = np.repeat(np.arange(4), [70, 100, 130, 160])
    refit = colsift.cluster(make_table(2, groups), n_clusters=4, reference=path)
    assert (refit.labels == groups).mean() > 0.97
    assert [c.name for c in refit.clusters] == ["Savers", *(c.name for c in fitted.clusters[1:])]
    assert [match.status for match in refit.matches] == ["same"] * 4
    assert save_and_load(refit, tmp_path) == refit
    np.testing.assert_array_equal(refit.cut_tree(9).cut_tree(4).labels, refit.labels)


def test_a_refit_reports_gone_and_new_clusters(fitted, tmp_path):
    table = make_table(3).filter(GROUPS != 1)
    groups = GROUPS[GROUPS != 1]
    added = table.filter(groups == 0)[2:30].with_columns(pl.col("b", "c", "d") - 12)
    refit = colsift.cluster(pl.concat([table, added]), n_clusters=4, keep=KEPT, reference=fitted)
    assert (refit.labels == np.append(groups, [4] * added.height)).mean() > 0.97
    assert [match.status for match in refit.matches] == ["same", "gone", "same", "same", "new"]
    assert (refit.clusters[1].size, refit.clusters[1].name) == (0, fitted.clusters[1].name)
    assert "new (4), gone (1)" in str(refit)
    assert save_and_load(refit, tmp_path).cut_tree(3).n_clusters == 3
    assert refit.merge_clusters([0, 4]).n_clusters == 3
    with pytest.raises(colsift.InputError, match="among 0, 2, 3, 4"):
        refit.rename_clusters({1: "x"})


def test_apply_writes_levels_and_names(divided, tmp_path):
    divided.apply(TABLE, path := tmp_path / "out.parquet", levels=[2, 9], names=True)
    written = pl.read_parquet(path)
    assert written[TABLE.columns].equals(TABLE)
    for title, count in ("cluster", 5), ("cluster_of_2", 2), ("cluster_of_9", 9):
        level = divided.cut_tree(count)
        assert written[title].to_list() == level.labels.tolist()
        assert written[f"{title}_name"].to_list() == [level.clusters[i].name for i in level.labels]


def test_the_commands_write_edit_and_apply_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")
    for command in (
        "cluster t.csv --n-clusters 4 -o fit.csv --levels 2,7 --names --save fit.json",
        "apply fit.json t.csv --level 7 -o level.csv",
        "tree fit.json --rename 0=Savers --merge 2,3 --save merged.json --plot tree.png",
        "tree merged.json t.csv --split 1 --parts 2 --save divided.json",
        "cluster t.csv --n-clusters 4 --reference divided.json --names -o refit.csv",
    ):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0, result.output
    assert pl.read_csv("level.csv")["cluster"].equals(pl.read_csv("fit.csv")["cluster_of_7"])
    assert [cluster.size for cluster in colsift.load("merged.json").clusters][1:] == [130, 170]
    assert colsift.load("divided.json").n_clusters == 4
    assert pl.read_csv("refit.csv")["cluster_name"][10] == "Savers"
    assert Path("tree.png").read_bytes().startswith(b"\x89PNG")
    assert "from 1 to 3" in CliRunner().invoke(main, "tree fit.json --level 99").stderr


def test_plot_tree_shows_each_name_and_size(fitted):
    renamed = fitted.rename_clusters({0: "$ave $ome"})
    ax = colsift.plot_tree(renamed, Figure().add_subplot(), levels=[4, 2, 6])
    texts = [text.get_text() for text in ax.texts]
    assert len(texts) == 12
    assert texts[2] == f"0: $ave $ome ({fitted.clusters[0].size})"


def test_a_packed_array_is_restored_exactly_and_a_damaged_one_refused():
    values = np.random.default_rng(0).normal(size=(3, 5))
    np.testing.assert_array_equal(unpack_array(pack_array(values), (3, 5)), values)
    for text in pack_array(values)[8:], pack_array(values[1:]), pack_array(values * np.inf):
        with pytest.raises(ValueError, match=r"packed array|reshape"):
            unpack_array(text, (3, 5))
