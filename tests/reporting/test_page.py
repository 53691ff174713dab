"""The contents of selection and comparison reports."""

import ast
import html
import json
import re
import shlex
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.datasets import load_wine

import colsift
from colsift.cli import main
from colsift.io import files
from colsift.io.files import parquet
from colsift.reporting.columns import build_copy_lists
from colsift.selection.registry import METHODS
from tests.reporting.support import read_command, read_page, strip_tags

WINE, CULTIVARS = load_wine(return_X_y=True)


def read_textareas(path):
    contents = re.findall("<textarea.*?>(.*?)</textarea>", path.read_text(encoding="utf-8"), re.S)
    return list(map(html.unescape, contents))


def read_listing(path):
    """The rows of the searchable list."""
    page = path.read_text(encoding="utf-8")
    return json.loads(re.search('type="application/json">(.*)</script>', page)[1])["rows"]


def test_noise_report_has_no_cluster_section(tmp_path):
    noise = np.random.default_rng(0).normal(size=(500, 20))
    colsift.select(noise, "fselect", report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>No cluster structure found</h1>" in page
    assert 'id="clusters"' not in page


def test_noise_report_has_one_projection_and_no_scores(tmp_path):
    colsift.select(np.random.default_rng(0).normal(size=(500, 20)), report=tmp_path / "r.html")
    page = read_page(tmp_path / "r.html")
    assert page.count("The rows on two principal components") == 1
    assert 'id="scores"' not in page
    assert "Relevance" not in page
    assert {row[3] for row in read_listing(tmp_path / "r.html")} == {None}


def test_copyable_lists_hold_all_kept_columns(tmp_path):
    names = [f"it's <{column}> {'long ' * 30}" for column in range(300)]
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(16, 300)), names, orient="row")
    selection = colsift.select(frame, "variance", n_features=200, report=tmp_path / "r.html")
    lines, as_python = read_textareas(tmp_path / "r.html")
    assert lines.splitlines()[1:] == ast.literal_eval(as_python) == selection.kept


def test_python_list_of_an_array_holds_indices(tmp_path):
    selection = colsift.select(WINE, "pfa", report=tmp_path / "r.html")
    assert ast.literal_eval(read_textareas(tmp_path / "r.html")[1]) == selection.indices


def test_header_names_the_excluded_columns(tmp_path):
    frame = pl.DataFrame(WINE).with_columns(
        cultivar=CULTIVARS,
        cellar=pl.Series(["north", "south"] * 89),
        remark=pl.Series([f"tastes of {row}" for row in range(178)]),
        country=pl.lit("Italy"),
    )
    colsift.select(frame, label="cultivar", batch="cellar", report=tmp_path / "r.html")
    header = strip_tags(read_page(tmp_path / "r.html").split("</header>")[0])
    assert (
        "Never considered: country (constant); remark (free-text); cultivar (label); "
        "cellar (batch)." in header
    )
    assert re.search("<dt>NMI</dt>.*<dt>Purity</dt>", read_page(tmp_path / "r.html"), re.S)


def test_categorical_dependence_is_an_unsigned_association(tmp_path):
    frame = pl.DataFrame(WINE).with_columns(
        code=pl.Series(CULTIVARS).replace_strict({0: "a", 1: "b", 2: "c"}),
        grape=pl.Series(CULTIVARS).replace_strict({0: "Barolo", 1: "Grignolino", 2: "Barbera"}),
    )
    selection = colsift.select(frame, report=tmp_path / "r.html")
    for view in (selection._repr_html_(), read_page(tmp_path / "r.html")):
        assert re.search(r"(code|grape) \(association 1.00\)", view)


def test_batch_array_appears_in_the_command(tmp_path):
    colsift.select(WINE, batch=np.arange(178) % 2, report=tmp_path / "r.html")
    assert "batch=batches)" in read_page(tmp_path / "r.html")


def test_different_table_is_rejected(tmp_path):
    with pytest.raises(colsift.InputError, match="not the table"):
        colsift.report(WINE[:100], colsift.select(WINE), tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [["select", "-m", "pfa"], ["cluster", "--n-clusters", "2"], ["compare", "-m", "pfa,mitra"]],
)
def test_command_reproduces_the_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ";".join(["-a b", *"cdefghijklmn"])
    np.savetxt("-t.csv", WINE, delimiter=";", header=names, comments="")
    options = ["./-t.csv", "--keep=-a b", "--sep", ";", "-n", "3", "--report"]
    assert CliRunner().invoke(main, [*command, *options, "-t.csv"]).exit_code == 2
    original = CliRunner().invoke(main, [*command, *options, "r.html"])
    words = shlex.split(read_command(tmp_path / "r.html"))
    assert {"./-t.csv", "--keep=-a b", ";"} <= set(words)
    expected_page = read_page(tmp_path / "r.html")
    (tmp_path / "r.html").unlink()
    repeated = CliRunner().invoke(main, words[1:])
    assert repeated.exit_code == 0
    assert read_command(tmp_path / "r.html") in expected_page
    # A comparison prints its run times, which vary.
    assert re.sub(r"\d\.\d{3}", "", repeated.stdout) == re.sub(r"\d\.\d{3}", "", original.stdout)


def test_labelled_comparison_shows_nmi_first_and_defines_terms(tmp_path):
    methods = ["variance", "structure"]
    comparison = colsift.compare(WINE, methods, label=CULTIVARS, report=tmp_path / "r.html")
    page = read_page(tmp_path / "r.html")
    assert re.findall("<th .*?>(.*?)</th>", page)[:2] == ["Method", "NMI"]
    terms = {strip_tags(term) for term in re.findall("<dt>(.*?)</dt>", page)}
    assert {"NMI", "Purity", "ARI", "The method variance", "The method structure"} <= terms
    first = comparison.selections[comparison.recommended]
    assert ast.literal_eval(read_textareas(tmp_path / "r.html")[1]) == first.indices


def test_weak_selection_has_a_caution_in_the_header(tmp_path):
    high_variance_noise = np.random.default_rng(0).normal(0, 1e4, (178, 3))
    colsift.select(
        np.c_[WINE, high_variance_noise], "variance", n_features=3, report=tmp_path / "r.html"
    )
    assert "Caution." in read_page(tmp_path / "r.html").split("</header>")[0]


def test_comparison_has_a_notebook_view():
    assert "random subsets</td>" in colsift.compare(WINE, ["pfa"])._repr_html_()


@pytest.mark.parametrize("method", METHODS)
def test_loaded_selection_of_any_method_is_reported_with_missing_cells(method, tmp_path):
    table = WINE[::3, :4].copy()
    table[::7, 1] = np.nan
    colsift.select(table, method, n_features=2).save(tmp_path / "s.json")
    colsift.report(table, colsift.load(tmp_path / "s.json"), tmp_path / "r.html")
    page = read_page(tmp_path / "r.html")
    assert "2 of 4 columns" in page
    assert f"The method <code>{method}</code>" in page
    assert f"colsift.select(data, method='{method}', n_features=2, report=" in page


@pytest.mark.parametrize(
    ("command", "labels_rows"),
    [(["select"], True), (["cluster"], True), (["compare", "-m", "structure,pfa"], False)],
)
def test_report_rereads_the_file_only_to_label_and_profile_rows(
    command, labels_rows, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = np.hstack([WINE, np.random.default_rng(0).normal(size=(len(WINE), 3))])
    pl.DataFrame(table).write_parquet("t.parquet")
    reads, read_file, load = [], files._read_file, parquet._Scanner.load_matrix

    def record_open(*arguments):
        reads.append("open")
        return read_file(*arguments)

    def record_load(*arguments):
        reads.append((values := load(*arguments)).shape)
        return values

    monkeypatch.setattr(files, "_read_file", record_open)
    monkeypatch.setattr(parquet._Scanner, "load_matrix", record_load)
    assert CliRunner().invoke(main, [*command, "t.parquet", "--report", "r.html"]).exit_code == 0
    assert reads[:2] == ["open", table.shape]
    # The kept columns are read for the labels and the rules, and all columns for the profile.
    assert [shape < table.shape for shape in reads[2:]] == [True, False, False, True] * labels_rows
    assert "178 rows" in read_page(tmp_path / "r.html")


def test_wide_page_is_under_two_megabytes_and_counts_omitted_columns(tmp_path):
    names = [f"{'遺伝子<' * 30}{column}"[-120:] for column in range(3000)]
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(16, 3000)), names, orient="row")
    selection = colsift.select(frame, "variance", n_features=50, report=tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 2_000_000
    listed_names = {row[1] for row in read_listing(tmp_path / "r.html")}
    assert set(selection.kept) < listed_names < set(names)
    assert f"The other {3000 - len(listed_names):,} are left out" in read_page(tmp_path / "r.html")


def test_sparse_and_dense_tables_give_the_same_page(tmp_path):
    table = np.where(np.median(WINE, axis=0) < WINE, WINE, 0)
    path, pages = tmp_path / "r.html", []
    for data in table, sparse.csr_array(table):
        colsift.report(data, colsift.select(data, "fselect-vs"), path)
        pages.append(re.sub('src="data:.*?"', "", read_page(path)))
    dense_text, sparse_text = pages
    assert "After: " in sparse_text
    assert sparse_text == dense_text


def test_kept_text_column_is_listed_but_not_plotted_or_quoted(tmp_path):
    frame = pl.DataFrame(WINE).with_columns(
        owner=pl.Series([f"Ada Secret {row}" for row in range(178)])
    )
    colsift.report(frame, colsift.select(frame, keep="owner", n_features=3), tmp_path / "r.html")
    page = read_page(tmp_path / "r.html")
    assert "Keep 4 of 14 columns" in page
    assert "owner (required)" in page
    assert "After: 3 kept columns" in page
    assert "Secret" not in page


@pytest.mark.parametrize(
    ("dependence", "symbol"), [("pearson", "r"), ("spearman", "rho"), ("xi", "xi")]
)
def test_redundant_column_shows_its_dependence_measure(dependence, symbol, tmp_path):
    table = np.column_stack([WINE[:, 0], 2 * WINE[:, 0], WINE[:, 1]])
    path = tmp_path / "r.html"
    selection = colsift.select(table, "fselect-vs", dependence=dependence, report=path)
    for view in (repr(selection), html.unescape(selection._repr_html_()), read_page(path)):
        assert set(re.findall(r"x1 \((\w+)\s\+", view)) == {symbol}


@pytest.mark.parametrize("n_rows", [2, 6])
def test_small_row_count_is_noted(n_rows, tmp_path):
    table = np.random.default_rng(0).normal(size=(n_rows, 4))
    colsift.select(table, evidence=True, report=tmp_path / "r.html")
    assert f"With only {n_rows} rows" in read_page(tmp_path / "r.html")


@pytest.mark.parametrize(("name_length", "list_count"), [(15, 2), (60, 1), (110, 0)])
def test_copyable_lists_are_whole_or_omitted(name_length, list_count):
    names = [f"{index:0{name_length}}" for index in range(20_000)]
    selection = SimpleNamespace(kept=names, kept_names=names, named=True)
    lists = build_copy_lists(selection)
    assert lists.has_lines + (lists.python == repr(names)) == list_count
    assert lists.byte_count <= 1_600_000
