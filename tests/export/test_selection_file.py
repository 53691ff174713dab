"""A saved selection loads in every later release. ``saved`` has a file per format version."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import colsift
from colsift.export.selection_file import SELECTION_FORMAT
from tests.customers import customers

SAVED = Path(__file__).parent / "saved"
CURRENT = SAVED / f"version-{SELECTION_FORMAT.version}.json"


@pytest.mark.parametrize("version", range(1, SELECTION_FORMAT.version + 1))
def test_every_format_version_loads_completely(version):
    path = SAVED / f"version-{version}.json"
    stored, loaded = json.loads(path.read_text()), colsift.load(path).to_dict()
    for key in stored.keys() - {"format_version", "colsift_version", "columns"}:
        assert loaded[key] == stored[key]
    for loaded_column, stored_column in zip(loaded["columns"], stored["columns"], strict=True):
        assert loaded_column.items() >= stored_column.items()
    assert f"Kept {len(stored['kept'])} of" in repr(colsift.load(path))


def test_a_change_of_fields_needs_a_new_format_version():
    written = colsift.select([[1, 2], [2, 1], [4, 4]]).to_dict()
    stored = json.loads(CURRENT.read_text())
    assert written.keys() == stored.keys()
    assert written["columns"][0].keys() == stored["columns"][0].keys()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"spread"', '"width"'), "missing required field `spread`"),
        (lambda text: text[:200], "not a readable colsift selection"),
        (lambda text: "[1, 2]", "Expected `object`, got `array`"),
        (lambda text: "[" * 100_000, "not a readable"),
        (lambda text: text.replace('"format_version": 3', '"format_version": 99'), "Upgrade"),
        (lambda text: text.replace('"kept": true', '"kept": false', 1), "disagree"),
        (lambda text: text.replace('"redundant"', '"boring"'), "boring"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(tmp_path, damage, message):
    (path := tmp_path / "selection.json").write_text(damage(CURRENT.read_text()))
    with pytest.raises(colsift.InputError, match=message):
        colsift.load(path)


def test_a_damaged_file_that_needs_migration_gets_a_clear_error(tmp_path):
    damaged = (SAVED / "version-1.json").read_text().replace('"score"', '"points"')
    (path := tmp_path / "selection.json").write_text(damaged)
    with pytest.raises(colsift.InputError, match=r"not a version 1 selection.*'score'"):
        colsift.load(path)


def test_selecting_and_saving_dont_import_msgspec(tmp_path):
    script = (
        "import sys, colsift; colsift.select([[1, 2], [2, 1], [4, 4]]).save(sys.argv[1]); "
        "assert 'msgspec' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "selection.json"], check=True)


def test_the_frame_has_a_row_for_each_column():
    selection = colsift.load(CURRENT)
    assert selection.to_frame().rows() == [tuple(column) for column in selection.columns]


def test_version_1_applies_but_has_no_encoding():
    selection = colsift.load(SAVED / "version-1.json")
    frame = pl.DataFrame({column.name: [1.0, 2.0] for column in selection.columns})
    assert set(selection.apply(frame).columns) == set(selection.kept)
    with pytest.raises(colsift.InputError, match="Select again"):
        selection.encode(frame)


def test_version_2_still_masks_codes_that_the_fit_did_not_see():
    selection = colsift.load(SAVED / "version-2.json")
    with pytest.warns(UserWarning, match="for missing, in 'age'"):
        encoded = selection.encode(customers(4).with_columns(age=9999))
    assert not encoded[:, selection.feature_names.index("age")].any()


def test_version_3_encodes_survey_columns_as_it_did_when_it_was_saved():
    stored = json.loads((SAVED / "version-3-encoded.json").read_text())
    encoded = colsift.load(SAVED / "version-3.json").encode(pl.DataFrame(stored["table"]))
    np.testing.assert_allclose(encoded, stored["encoded"], atol=1e-9)


def test_version_2_encodes_as_it_did_when_it_was_saved():
    encoded = colsift.load(SAVED / "version-2.json").encode(customers(4))
    stored = json.loads((SAVED / "version-2-encoded.json").read_text())
    np.testing.assert_allclose(encoded, stored, atol=1e-9)
