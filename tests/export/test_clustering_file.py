"""A saved clustering loads completely in every later release, and labels new files."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.cli import main
from colsift.export.clustering_file import CLUSTERING_FORMAT
from tests.customers import customers, segments

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("model", ["classes", "prototypes"])
@pytest.mark.parametrize("version", range(1, CLUSTERING_FORMAT.version + 1))
def test_every_format_version_loads_completely_and_predicts(version, model):
    path = SAVED / f"clustering-{version}-{model}.json"
    stored, loaded = json.loads(path.read_text()), colsift.load(path)
    for key in stored.keys() - {"format_version", "colsift_version", "selection", "scorer"}:
        if key != "clusters":
            assert loaded.to_dict()[key] == stored[key]
    for old, new in zip(stored["clusters"], loaded.to_dict()["clusters"], strict=True):
        assert old.items() <= new.items()
    assert stored["scorer"].items() <= loaded.to_dict()["scorer"].items()
    assert loaded.selection.kept == stored["selection"]["kept"]
    assert adjusted_rand_score(segments(300), loaded.predict(customers(300, seed=5))) > 0.95


def test_a_change_of_fields_needs_a_new_format_version():
    stored = json.loads(
        (SAVED / f"clustering-{CLUSTERING_FORMAT.version}-classes.json").read_text()
    )
    assert colsift.cluster(customers()).to_dict().keys() == stored.keys()


@pytest.mark.parametrize("categorical", [True, False])
def test_a_saved_clustering_is_equal_and_holds_no_cell_values(categorical, tmp_path):
    frame = customers().with_columns(pl.col("age", "spend") + np.random.default_rng(0).random(600))
    clustering = colsift.cluster(frame, categorical=categorical)
    clustering.save(path := tmp_path / "c.json")
    loaded = colsift.load(path)
    assert (loaded, loaded.labels) == (clustering, None)
    np.testing.assert_array_equal(loaded.predict(frame), clustering.labels)
    assert loaded.profile().equals(clustering.profile())
    numbers = np.array(re.findall(r"\d+\.\d+", path.read_text()), dtype=float)
    assert np.abs(frame.select("age", "spend").to_numpy().reshape(-1, 1) - numbers).min() > 1e-7
    assert "C0000" not in path.read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 9', "Upgrade"),
        ('"format_version": 2', '"format_version": 9', "selection format version 9.*Upgrade"),
        ('"format_version": 1', '"format_version": 0', "no format version 0"),
        ('"cluster": 0', '"cluster": 3', "disagree"),
        ('"size": ', '"size": "many", "unused": ', r"Expected `int`.*clusters\[0\].size"),
        ('"priors": [', '"priors": [0.5, ', "differ in length"),
        ('"is_apart"', '"apart"', "missing required field `is_apart`"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(old, new, message, tmp_path):
    (path := tmp_path / "c.json").write_text(
        (SAVED / "clustering-1-classes.json").read_text().replace(old, new)
    )
    with pytest.raises(colsift.InputError, match=message):
        colsift.load(path)


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999"])
@pytest.mark.parametrize("key", ["priors", "linear", "mean", "shares"])
def test_a_non_finite_number_is_refused(key, number, tmp_path):
    text = (SAVED / "clustering-1-classes.json").read_text()
    damaged = re.sub(rf'("{key}": [\[\s]*)[-\d.e]+', rf"\g<1>{number}", text)
    (path := tmp_path / "c.json").write_text(damaged)
    with pytest.raises(colsift.InputError, match=f"contains {number}, but every number must be"):
        colsift.load(path)


def test_the_selection_inside_a_clustering_is_migrated(tmp_path):
    document = json.loads((SAVED / "clustering-1-classes.json").read_text())
    document["selection"]["format_version"] = 1
    del document["selection"]["encoding"]
    (path := tmp_path / "c.json").write_text(json.dumps(document))
    loaded = colsift.load(path)
    assert loaded.selection.encoding is None
    assert adjusted_rand_score(segments(300), loaded.predict(customers(300))) > 0.95


def test_the_commands_write_every_column_and_the_cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers().write_csv("old.csv")
    (new := customers(90, seed=1)[:, ::-1]).write_csv("new.csv")
    result = CliRunner().invoke(main, "cluster old.csv -o old-out.csv --save c.json")
    assert result.stdout.startswith("3 clusters in 600 rows")
    assert CliRunner().invoke(main, "apply c.json new.csv -o new-out.parquet").exit_code == 0
    old, written = pl.read_csv("old-out.csv"), pl.read_parquet("new-out.parquet")
    assert old.drop("cluster").equals(customers())
    assert written.drop("cluster").equals(new)
    assert (written["cluster"].to_numpy() == old["cluster"].to_numpy()[segments(90)]).mean() > 0.95
