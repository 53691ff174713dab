"""The clusters on a page and in a notebook."""

import re
import shlex

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from colsift.clustering.families import FAMILIES
from colsift.reporting.rendering import _get_environment
from tests.reporting.support import make_blobs, read_command, read_page, read_section, strip_tags

SIZES = [100, 60, 40]
PLANS = np.repeat(["basic", "family", "<b>gold</b>"], SIZES)
CUSTOMERS = pl.DataFrame(make_blobs(SIZES, 3) + 50, ["age", "spend", "visits"], orient="row")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "r.html"


def test_selection_report_shows_the_clusters_of_cluster(path):
    frame = CUSTOMERS.with_columns(plan=PLANS)
    colsift.select(frame, keep=frame.columns, report=path)
    labels = eval(read_command(path, "labels"), {"colsift": colsift, "data": frame})
    assert labels.tolist() == np.repeat([0, 1, 2], SIZES).tolist()
    clustering = colsift.cluster(frame, keep=frame.columns)
    assert [cluster.size for cluster in clustering.clusters] == SIZES
    raw = path.read_text(encoding="utf-8")
    assert "plan = &lt;b&gt;gold&lt;/b&gt;" in raw
    assert "<b>" not in raw + clustering._repr_html_()
    for label, cluster in enumerate(clustering.clusters):
        assert f"{label}: {strip_tags(cluster.name)} {cluster.size} " in read_section(
            path, "clusters"
        )
        assert f"cluster {cluster.nearest} (z {cluster.separation:.1f}) 1.00" in read_section(
            path, "clusters"
        )
    by_plan = frame.group_by("plan", maintain_order=True).mean()
    ages = [frame["age"].mean(), *by_plan["age"]]
    assert "age " + " ".join(f"{age:.1f}" for age in ages) in read_section(path, "profile")
    assert "plan = family 30% 0% 100% 0%" in read_section(path, "profile")


def test_loaded_clustering_gives_the_same_page_except_for_the_command(path, tmp_path):
    colsift.cluster(CUSTOMERS, report=path)
    expected = read_page(path)
    colsift.cluster(CUSTOMERS).save(tmp_path / "c.json")
    colsift.report(CUSTOMERS, colsift.load(tmp_path / "c.json"), path)
    assert "<h1>3 clusters</h1>" in expected
    assert read_page(path) == expected.replace(", stability=True", "")
    with pytest.raises(colsift.InputError, match="not the table"):
        colsift.report(CUSTOMERS.head(50), colsift.load(tmp_path / "c.json"), path)


def test_command_for_standard_input_reproduces_the_clusters(path):
    options, csv_text = ["cluster", "-", "--n-clusters", "2"], CUSTOMERS.write_csv()
    first = CliRunner().invoke(main, [*options, "--report", str(path)], input=csv_text)
    repeated = CliRunner().invoke(main, shlex.split(read_command(path))[1:], input=csv_text)
    assert first.stdout.startswith("2 clusters")
    assert repeated.stdout == first.stdout


def test_clusters_without_gaps_are_called_slices(path):
    cloud = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 400)
    clustering = colsift.cluster(cloud, n_clusters=3, report=path)
    assert "<h1>3 slices of one population</h1>" in read_page(path)
    assert read_section(path, "clusters").startswith("The slices")
    assert "3 slices of one population" in clustering._repr_html_()


def test_noise_gives_one_cluster_and_no_profile(path):
    clustering = colsift.cluster(np.random.default_rng(0).normal(size=(300, 6)), report=path)
    assert "<h1>No clusters found</h1>" in read_page(path)
    assert 'id="profile"' not in read_page(path)
    assert "<table" not in clustering._repr_html_()


def test_small_cluster_is_counted_but_not_described(path):
    frame = pl.concat([CUSTOMERS, pl.DataFrame({name: [131.0] * 3 for name in CUSTOMERS.columns})])
    clustering = colsift.cluster(frame, n_clusters=4, min_cluster_size=1, n_features=3, report=path)
    assert clustering.clusters[3].size == 3
    for view in (read_section(path, "clusters"), strip_tags(clustering._repr_html_())):
        assert "3: (too few rows to describe) 3" in view
        assert "131" not in view + read_section(path, "profile")


def test_rare_level_is_never_named(path):
    frame = CUSTOMERS.with_columns(home=np.array(["town"] * 198 + ["Secret Castle"] * 2))
    clustering = colsift.cluster(frame, keep="home", report=path)
    assert "Secret Castle" in clustering.profile()["level"]
    assert "Secret" not in read_page(path) + clustering._repr_html_()


def test_counts_are_profiled_at_a_common_total(path):
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 3, (2, 150))[np.arange(120) % 2]
    clustering = colsift.cluster(rng.poisson(rates), counts=True, report=path)
    total = clustering.encoding.count_normaliser.target_total
    assert f"every row scaled to a total of {total:,.0f}" in read_section(path, "profile")


def test_infeasible_n_clusters_falls_back_to_automatic(path):
    frame = CUSTOMERS.with_columns(flag=1.0 * (PLANS == "basic"))
    colsift.select(frame, "sparse-kmeans", keep="flag", n_features=1, n_clusters=4, report=path)
    assert "Here colsift chose the number." in read_page(path)


def test_unassigned_rows_are_counted_but_not_profiled(path):
    frame = pl.concat([CUSTOMERS, CUSTOMERS.clear(10)])
    colsift.cluster(frame, n_features=3, report=path)
    assert "In no cluster, for lack of a usable cell: 10 rows." in read_section(path, "clusters")
    ages = CUSTOMERS["age"]
    expected = [ages.mean(), ages[:100].mean(), ages[100:160].mean(), ages[160:].mean()]
    assert "age " + " ".join(f"{age:.1f}" for age in expected) in read_section(path, "profile")


def test_label_command_writes_the_clusters_of_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my table.csv").write_text(f"A title\n{CUSTOMERS.write_csv()}")
    CliRunner().invoke(main, ["select", "my table.csv", "--layout", "1,1", "--report", "r.html"])
    result = CliRunner().invoke(main, shlex.split(read_command(tmp_path / "r.html", "labels"))[1:])
    assert result.exit_code == 0
    expected = CUSTOMERS.with_columns(cluster=np.repeat([0, 1, 2], SIZES))
    assert pl.read_csv("my table_clusters.csv").equals(expected)


def test_glossary_describes_every_family():
    assert set(FAMILIES) <= set(_get_environment().get_template("terms.html").module.families)


def test_min_cluster_size_is_used_by_the_refit_and_shown_in_the_commands(path):
    clustering = colsift.cluster(CUSTOMERS, min_cluster_size=50)
    assert clustering.n_clusters == 2
    colsift.report(CUSTOMERS, clustering, path)
    assert "Stability" in read_section(path, "clusters")
    assert "min_cluster_size=50" in read_command(path)
    assert "min_cluster_size=50" in read_command(path, "labels")


def test_cluster_that_is_gone_since_the_reference_is_named_so_and_not_counted(path):
    reference = colsift.cluster(CUSTOMERS, n_clusters=3)
    colsift.cluster(CUSTOMERS[100:], n_clusters=2, reference=reference, report=path)
    assert "0: (gone) 0" in read_section(path, "clusters")
    assert "A clear gap separates each from" in read_page(path).split("</header>")[0]
    assert read_command(path, "labels") == "clustering.predict(data)"


def test_profile_shows_only_the_rarer_of_two_levels(tmp_path):
    frame = pl.DataFrame(make_blobs([60, 30, 30], 3), orient="row").with_columns(
        member=np.repeat(["no", "yes"], [90, 30])
    )
    colsift.cluster(frame, n_clusters=3, keep="member", report=tmp_path / "r.html")
    assert re.findall(r"member = (\w+)", read_section(tmp_path / "r.html", "profile")) == ["yes"]
