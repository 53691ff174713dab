"""The levels, independent clusterings, rules and unused columns of a report."""

import csv
import io
import re
import shlex
from contextlib import chdir

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import colsift
from colsift.cli import main
from tests.reporting.support import make_blobs, read_command, read_page, read_section

SIZES = [150, 90, 60]
MARKUP_NAME = "</template><img src=x onerror=alert(1)>"


def make_customers():
    """Three clusters, and columns to profile: one that differs and has gaps, and rare values."""
    rng, classes = np.random.default_rng(1), np.repeat(range(3), SIZES)
    frame = pl.DataFrame(make_blobs(SIZES, 3) + 50, ["age", MARKUP_NAME, "visits"], orient="row")
    tenure = np.where(rng.random(300) < 0.3, np.nan, rng.normal(20 + 10 * classes))
    return frame.with_columns(
        tenure=pl.Series(tenure, nan_to_null=True),
        home=np.array(["Secret Castle"] * 2 + ["town"] * 98 + ["village"] * 200),
        bonus=pl.Series([*rng.normal(5, 1, 150), *[None] * 149, 7777.0]),
    )


CUSTOMERS = make_customers()
UNUSED = ["tenure", "home", "bonus"]


@pytest.fixture(scope="module")
def customers_report(tmp_path_factory):
    with chdir(directory := tmp_path_factory.mktemp("levels")):
        CUSTOMERS.write_csv("t.csv")
        clustering = colsift.cluster("t.csv", n_features=3, profile=UNUSED, report="r.html")
    return clustering, directory / "r.html"


@pytest.fixture(scope="module")
def alternatives_report(tmp_path_factory):
    rng = np.random.default_rng(0)
    first, second = rng.integers(3, size=(300, 1)), rng.integers(2, size=(300, 1))
    values = 6 * np.hstack([first, first, second, second]) + rng.normal(size=(300, 4))
    with chdir(directory := tmp_path_factory.mktemp("alternatives")):
        pl.DataFrame(values, ["a1", "a2", "b1", "b2"], orient="row").write_csv("t.csv")
        clusterings = colsift.find_clusterings("t.csv", report="r.html")
    assert len(clusterings) == 2
    return clusterings, directory / "r.html"


def choose_level(page, count):
    page.locator(f'#tree input[value="{count}"]').check()


def copy_table(page, section):
    page.locator(section).get_by_role("button", name="Copy table").click()
    text = page.evaluate("navigator.clipboard.readText()")
    return {row[0]: row[1:] for row in csv.reader(io.StringIO(text), delimiter="\t")}


def run_label_command(page, directory):
    """Run the displayed command, and return the column that its instructions name."""
    column = re.search(r"in the column (\w+)", page.inner_text("#labels"))[1]
    with chdir(directory):
        for line in page.text_content("#labels pre").split("&&"):
            result = CliRunner().invoke(main, shlex.split(line)[1:])
            assert result.exit_code == 0, result.output
        return pl.read_csv("t_clusters.csv")[column].to_list()


@pytest.mark.parametrize("count", [2, 5])
def test_tables_picture_and_command_follow_the_level(open_report, customers_report, count):
    clustering, path = customers_report
    page, cut = open_report(path), clustering.cut_tree(count)
    choose_level(page, count)
    names = [f"{label}: {cluster.name}" for label, cluster in enumerate(cut.clusters)]
    assert page.locator("#clusters td.main").all_text_contents() == names
    assert page.locator("#rows g text").all_text_contents() == list(map(str, range(count)))
    means = (
        CUSTOMERS.select("age", "tenure", label=cut.labels).group_by("label").mean().sort("label")
    )
    for section, column in ("#profile", "age"), ("#unused", "tenure"):
        expected = [CUSTOMERS[column].mean(), *means[column]]
        actual = list(map(float, copy_table(page, section)[column]))
        assert actual == pytest.approx(expected, abs=0.051)
    assert run_label_command(page, path.parent) == cut.labels.tolist()
    choose_level(page, 3)
    assert copy_table(page, "#profile")["Rows"] == ["300", *map(str, SIZES)]
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(({ id }) => id)")
    assert len(ids) == len(set(ids))


def test_tree_shows_which_clusters_join_and_divide(open_report, customers_report):
    clustering, path = customers_report
    page = open_report(path)
    joined, divided = page.locator("#changes li").all_text_contents()
    coarser, finer = clustering.cut_tree(2).labels, clustering.cut_tree(4).labels
    for label, cluster in enumerate(clustering.clusters):
        rows = clustering.labels == label
        is_joined = np.count_nonzero(coarser == coarser[rows][0]) > cluster.size
        assert (f"{label}: {cluster.name}" in joined) == is_joined
        is_divided = len(set(finer[rows])) > 1
        assert divided.startswith(f"At level 4, {label}: {cluster.name} divides") == is_divided
    get_edges = """blocks => Object.fromEntries(blocks.map((block) =>
        [parseInt(block.title), block.getBoundingClientRect()]))"""
    parents, children = (
        page.locator(f'#tree input[value="{count}"] ~ .blocks > span').evaluate_all(get_edges)
        for count in (3, 4)
    )
    for parent, child in set(zip(map(str, clustering.labels), map(str, finer), strict=True)):
        assert parents[parent]["left"] - 1 <= children[child]["left"]
        assert children[child]["right"] <= parents[parent]["right"] + 1


def test_rules_select_their_clusters_at_every_level(open_report, customers_report):
    clustering, path = customers_report
    page = open_report(path)
    for count in 3, 2, 4:
        choose_level(page, count)
        labels, rows = clustering.cut_tree(count).labels, page.locator("#rules tbody tr").all()
        assert len(rows) == count
        for label, row in enumerate(rows):
            matches = np.ones(len(labels), dtype=bool)
            for condition in row.locator("strong").all_text_contents():
                column, operator, threshold = condition.rsplit(" ", 2)
                matches &= (CUSTOMERS[column].to_numpy() > float(threshold)) == (operator == ">")
            hit_count = np.count_nonzero(matches & (labels == label))
            actual = [hit_count / matches.sum(), hit_count / np.count_nonzero(labels == label)]
            shown = [int(text[:-1]) / 100 for text in row.locator(".number").all_text_contents()]
            assert min(actual) > 0.7
            assert shown == pytest.approx(actual, abs=0.15)


def test_unused_columns_disclose_no_rare_level_or_single_cell(open_report, customers_report):
    path = customers_report[1]
    table = copy_table(open_report(path), "#unused")
    assert table.keys() == {"Column", "Rows", "tenure", "bonus", "home = town"}
    assert table["bonus"][2:] == ["missing", "missing"]
    assert not re.search("Secret|7,777", read_page(path))


def test_level_on_display_prints_in_full(open_report, customers_report):
    page = open_report(customers_report[1])
    choose_level(page, 10)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    for cells in "#profile thead .name", "#unused thead .name", "#rules td.main":
        texts = page.locator(f"{cells}:visible").all_inner_texts()
        assert [int(text.split(":")[0]) for text in texts] == list(range(10))
    assert page.evaluate("document.documentElement.scrollWidth") <= 703


def test_switch_displays_each_clustering_with_its_columns(open_report, alternatives_report):
    clusterings, path = alternatives_report
    assert [file.name for file in path.parent.glob("*.html")] == ["r.html"]
    page = open_report(path)
    for index in 1, 0:
        clustering = clusterings[index]
        page.locator("#clusterings input").nth(index).check()
        expect(page.locator("h1")).to_have_text(f"{clustering.n_clusters} clusters")
        assert page.input_value("#kept-lines").split() == clustering.selection.kept
        page.fill("#search", "kept")
        listed = page.locator("#listing td.main").all_inner_texts()
        assert listed == sorted(clustering.selection.kept)
        assert run_label_command(page, path.parent) == clustering.labels.tolist()
        choose_level(page, 4)
        expect(page.locator("#clusters tbody tr")).to_have_count(4)
        assert run_label_command(page, path.parent) == clustering.cut_tree(4).labels.tolist()


def test_list_of_loaded_clusterings_gives_one_page(alternatives_report, tmp_path):
    clusterings, path = alternatives_report
    for index, clustering in enumerate(clusterings):
        clustering.save(tmp_path / f"{index}.json")
    loaded = [colsift.load(tmp_path / f"{index}.json") for index in range(2)]
    colsift.report(path.with_name("t.csv"), loaded, tmp_path / "r.html")
    assert "This page holds 2 clusterings" in read_page(tmp_path / "r.html")
    assert read_section(tmp_path / "r.html", "rules") == read_section(path, "rules")
    for invalid in [], [loaded[0], loaded[1].selection]:
        with pytest.raises(colsift.InputError, match="one or more Clusterings"):
            colsift.report(path.with_name("t.csv"), invalid, tmp_path / "r.html")


@pytest.mark.parametrize(
    "edit",
    [
        lambda clustering: clustering.cut_tree(5),
        lambda clustering: clustering.merge_clusters([0, 2]),
        lambda clustering: clustering.split_cluster(CUSTOMERS, 1, n_clusters=2),
        lambda clustering: clustering.reduce_columns(CUSTOMERS, 1),
    ],
    ids=["cut", "merged", "split", "reduced"],
)
def test_call_gives_the_labels_of_an_edited_clustering(customers_report, edit, tmp_path):
    clustering = edit(customers_report[0])
    colsift.report(CUSTOMERS, clustering, tmp_path / "r.html")
    variables = {"colsift": colsift, "data": CUSTOMERS, "clustering": clustering}
    labels = eval(read_command(tmp_path / "r.html", "labels"), variables)
    assert labels.tolist() == clustering.labels.tolist()


def test_small_cluster_has_no_rule_or_profile_at_any_level(tmp_path):
    values = np.vstack([make_blobs([100, 60, 40], 3) + 50, [[131.0] * 3] * 3])
    values = np.column_stack([values, np.repeat([1.0, 2, 3, 919], [100, 60, 40, 3])])
    options = {"profile": 3, "n_features": 3, "min_cluster_size": 1, "report": tmp_path / "r.html"}
    assert colsift.cluster(values, n_clusters=4, **options).clusters[3].size == 3
    assert "Too few rows for a rule" in read_section(tmp_path / "r.html", "rules")
    assert not re.search(r">(131|919)\b[.\d]*<", read_page(tmp_path / "r.html"))


def test_one_column_is_drawn_as_a_histogram_at_each_level(open_report, tmp_path):
    colsift.cluster(make_blobs(SIZES, 1), n_clusters=3, report=tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    choose_level(page, 2)
    assert page.locator("#rows text").all_text_contents() == ["the one column", "rows", "0", "1"]


def test_small_table_offers_no_level_that_it_cannot_describe(tmp_path):
    colsift.cluster(make_blobs([12, 9, 9], 3), n_clusters=3, report=tmp_path / "r.html")
    page = read_page(tmp_path / "r.html")
    assert 'name="level" value="2"' in page
    assert "too few rows to describe" not in page
    assert read_section(tmp_path / "r.html", "rows").endswith("0 1 2")


def test_page_of_20000_columns_and_50_clusters_is_under_three_megabytes(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 20_000)).astype(np.float32)
    values[:, :100] += 5 * rng.normal(size=(50, 100))[np.arange(300) % 50]
    names = [f"How much do you agree with the statement number {i}" for i in range(20_000)]
    frame = pl.DataFrame(values, names, orient="row")
    colsift.cluster(frame, "variance", n_features=100, n_clusters=50, report=tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 3_000_000
    assert read_page(tmp_path / "r.html").count('name="level"') > 5
