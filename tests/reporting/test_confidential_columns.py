"""Reports and saved files hold no value or statistic of a column that the user excluded."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from tests.reporting.support import make_blobs, read_command, read_section

CLASSES = np.repeat(range(3), [60, 40, 30])
MEASURED = ["a", "b", "c"]
CONFIDENTIAL = ["salary", "diagnosis", "dose", "ward"]


def make_table(seed):
    """Only the ignored, identifier and free-text columns depend on `seed`."""
    rng, row_count = np.random.default_rng(seed), len(CLASSES)
    tokens = rng.permutation(row_count)
    return pl.DataFrame(make_blobs([60, 40, 30], 3), MEASURED, orient="row").with_columns(
        height=np.random.default_rng(9).normal(170, 9, row_count),
        salary=rng.integers(1000, 2000, row_count) + 1000 * seed * CLASSES,
        diagnosis=np.array([f"secret{seed}{'xyz'[label]}" for label in CLASSES]),
        dose=np.array([f"secret{seed}" if i % 3 == 1 else str(i * seed) for i in range(row_count)]),
        ward=np.array([f"secret{seed}" if i % 4 else str(i) for i in range(row_count)]),
        patient_id=1000 * seed + tokens,
        email=np.array([f"secret{token}@example.org" for token in tokens]),
        # One frequent comment would be a level, if the column were a category.
        comment=np.array([f"secret remark {max(token, 9)} of {seed}" for token in tokens]),
    )


def write_table(seed):
    """Write t.csv with a row of totals, which the reader drops with a note."""
    table = make_table(seed).select("email", "salary", pl.exclude("email", "salary"))
    totals = [str(column.sum()) if column.dtype.is_numeric() else "" for column in table[:, 1:]]
    Path("t.csv").write_text(table.write_csv() + ",".join(["Total", *totals]))


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "cluster --n-clusters 3 -n 3 --ignore salary --ignore 'd*' --ignore ward",
        "select -n 3 --only a --only b --only c --only height",
    ],
)
def test_page_and_saved_file_are_independent_of_confidential_values(command):
    contents = []
    for seed in 1, 2:
        write_table(seed)
        result = CliRunner().invoke(main, f"{command} t.csv --report r.html --save s.json")
        assert result.exit_code == 0
        assert "a summary of the rows above" in result.stderr
        assert "'ward' mixes numbers and text" in result.stderr
        contents.append(Path("r.html").read_bytes() + Path("s.json").read_bytes())
    assert contents[0] == contents[1]
    assert b"secret" not in contents[0]
    assert "height" in read_section(Path("r.html"), "unused")


def test_profile_discloses_only_the_named_columns_also_after_loading():
    table = make_table(1)
    options = {"ignore": ["dose", "ward"], "label": "diagnosis", "n_clusters": 3, "n_features": 3}
    colsift.cluster(table, profile=["salary", "dos*"], **options).save("s.json")
    loaded = colsift.load("s.json")
    assert sorted(loaded.selection.kept) == MEASURED
    colsift.report(table, loaded, path := Path("r.html"))
    means = [
        table["salary"].mean(),
        *(table["salary"].filter(i == CLASSES).mean() for i in range(3)),
    ]
    expected = " ".join(f"{mean:,.0f}" for mean in means)
    assert f"Rows 130 60 40 30 salary {expected} height" in read_section(path, "unused")
    assert b"secret" not in path.read_bytes() + Path("s.json").read_bytes()
    assert "profile=['salary']" in read_command(path)


def test_column_cannot_be_both_kept_and_profiled():
    with pytest.raises(colsift.InputError, match="'salary' can't be both kept and profiled"):
        colsift.select(make_table(1), keep="salary", profile="salary")


def test_split_with_its_own_ignore_retains_that_of_the_fit():
    table = make_table(1)
    clustering = colsift.cluster(table, ignore=CONFIDENTIAL, n_clusters=1)
    divided = clustering.split_cluster(table, 0, ignore="a", n_clusters=3)
    assert {"b", "c"} <= set(divided.profile()["column"]) <= {*MEASURED, "height"}
