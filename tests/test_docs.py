"""Run the examples, and the code in the README and the docs, each in an empty directory."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import click
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.cli import main
from colsift.clustering.families import FAMILIES
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table
from colsift.selection.protocol import Request
from colsift.selection.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    blocks = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text("utf-8"), re.S | re.M)
    return list(map(textwrap.dedent, blocks))


def select_pages(language=None):
    """Parametrize a test by the pages, or by those that have a code block in `language`."""
    pages = [page for page in PAGES if not language or extract_code_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run_example(name):
    """Run a script in examples/, and return its global variables."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_example_has_a_test():
    names = [path.stem for path in (ROOT / "examples").glob("*.py")]
    assert [name for name in names if f"test_example_{name}" not in globals()] == []


def test_example_messy_csv():
    with pytest.warns(UserWarning, match="Left out line 1: a title"):
        variables = run_example("messy_csv")
    kept = pl.read_excel("kept.xlsx")
    assert kept.columns == ["Sample ID", "pH", "Clay", "Carbon"]
    assert kept["Sample ID"].to_list() == [f"{number:04}" for number in range(1, 241)]
    rows = [line.split(";") for line in variables["lines"][3:]]
    expected_ph = [None if row[2] == "n/a" else float(row[2].replace(",", ".")) for row in rows]
    assert kept["pH"].to_list() == pytest.approx(expected_ph)
    assert "Keep 4 of 9 columns" in Path("soil.html").read_text("utf-8")


def test_example_pipeline():
    scores = run_example("pipeline")["scores"]
    assert scores["structure"] > 0.8
    assert scores["all"] < 0.3


def test_example_sparse_counts():
    variables = run_example("sparse_counts")
    selection, kept = variables["selection"], variables["kept_counts"]
    assert sorted(selection.indices) == list(range(100))
    assert selection.evidence["kept"] > selection.evidence["random"] + 0.4
    assert sparse.issparse(kept)
    assert np.array_equal(kept.toarray(), variables["counts"][:, :100].toarray())


def test_example_single_cell():
    variables = run_example("single_cell")
    adata = variables["adata"]
    is_kept = adata.var["highly_variable"].to_numpy()
    assert is_kept[variables["is_marker"]].mean() > 0.9
    assert not is_kept[variables["is_donor_gene"]].any()
    assert np.array_equal(adata.varm["PCs"].any(axis=1), is_kept)
    assert adjusted_rand_score(variables["cell_type"], adata.obs["cluster"]) > 0.99


def test_example_segments():
    variables = run_example("segments")
    labelled = pl.read_csv("labelled.csv")
    assert labelled[:, :9].equals(pl.read_csv(variables["path"]))
    plans = labelled.group_by("cluster_name").agg(pl.col("plan").mode().first())
    assert dict(plans.rows()) == {"Regulars": "basic", "Families": "family", "Seniors": "senior"}
    assert any(
        "Seniors" in str(row) for row in pl.read_excel("profile.xlsx", has_header=False).rows()
    )
    assert variables["drift"].columns == ["channel"]
    assert not colsift.load("segments.json").check_drift(variables["path"]).has_drift


@select_pages("python")
def test_python_blocks_run(page):
    namespace = {}
    for block in extract_code_blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)


def test_method_in_architecture_page_ranks_by_kurtosis():
    namespace = {}
    exec(extract_code_blocks(ROOT / "docs" / "architecture.md", "python")[0], namespace)
    *_, method = namespace.values()
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.laplace(size=500), rng.random(500), rng.normal(size=500)])
    result = method(prepare_table(open_table(values)).candidates, Request(2))
    assert result.order.tolist() == [1, 2]


def test_family_in_architecture_page_can_win(monkeypatch):
    namespace = {}
    exec(extract_code_blocks(ROOT / "docs" / "architecture.md", "python")[1], namespace)
    *_, family = namespace.values()
    for name in FAMILIES:
        monkeypatch.setitem(FAMILIES, name, lambda sample, cluster_count: ())
    monkeypatch.setitem(FAMILIES, "average linkage", family)
    values, classes = make_blobs(300, n_features=4, centers=3, random_state=0)
    clustering = colsift.cluster(values)
    assert clustering.model == "average linkage"
    assert adjusted_rand_score(classes, clustering.labels) > 0.95


def test_steps_picture_can_be_regenerated(tmp_path):
    script = shutil.copy(ROOT / "docs" / "images" / "make_steps_picture.py", tmp_path)
    runpy.run_path(script, run_name="__main__")
    with Image.open(tmp_path / "steps.png") as image:
        assert image.size == (1100, 1100)
        assert len(image.getcolors()) > 100


@select_pages("sh")
def test_sh_blocks_run(page):
    """``bash`` blocks are not run: they install packages, or need a cluster or external data.

    The commands run in this process, because a new one spends most of its time on imports.
    """
    for line in "".join(extract_code_blocks(page, "sh")).splitlines():
        pipeline, _, output_path = line.partition(" > ")
        output = b""
        for program, *arguments in (shlex.split(command) for command in pipeline.split(" | ")):
            result = CliRunner().invoke(main, arguments, input=output)
            assert (program, result.exit_code) == ("colsift", 0), result.output
            output = result.stdout_bytes
        if output_path:
            Path(output_path).write_bytes(output)


@pytest.mark.skipif(os.name != "posix", reason="the commands are written for a POSIX shell")
def test_readme_commands_run_in_a_shell():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(extract_code_blocks(ROOT / "README.md", "sh"))
    subprocess.run(["sh", "-e", "-c", script], env=os.environ | {"PATH": path}, check=True)


@select_pages()
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for target, anchor in links:
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs


def test_every_public_name_method_and_option_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    options = [
        max(parameter.opts[:2], key=len)
        for command in main.commands.values()
        for parameter in command.params
        if isinstance(parameter, click.Option)
    ]
    names = [*colsift.__all__, *METHODS, *options]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []
