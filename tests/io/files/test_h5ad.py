import sys
import tracemalloc
from dataclasses import replace

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse

from colsift import Column, InputError, Reason, report
from colsift.cli import main
from colsift.io import stored_matrices
from tests.io.forms import write_h5ad
from tests.io.support import get_cells, get_numbers, get_reasons, read, select

COUNTS = np.array([[1, 0], [0, 3], [4, 5]], dtype=np.float32)


@pytest.fixture(params=[None, "csr", "csc"])
def path(request, tmp_path):
    write_h5ad(tmp_path / "cells.h5ad", ["CD4", "CD8"], COUNTS, request.param)
    with h5py.File(tmp_path / "cells.h5ad", "a") as file:
        file["obs"].attrs["column-order"] = ["type", "depth"]
        file["obs/type/codes"], file["obs/type/categories"] = [1, -1, 0], ["B", "T"]
        file["obs/depth/values"], file["obs/depth/mask"] = [9, 0, 7], [False, True, False]
        file["layers/doubled"] = 2 * COUNTS
    return tmp_path / "cells.h5ad"


def test_genes_are_ranked_and_annotations_are_carried(path, request):
    table = read(path)
    assert get_numbers(table) == {"CD4": [1, 0, 4], "CD8": [0, 3, 5]}
    assert sparse.issparse(table.to_matrix(np.arange(2))) == bool(
        request.node.callspec.params["path"]
    )
    assert (get_cells(table, "type"), get_cells(table, "depth")) == (["T", None, "B"], [9, None, 7])
    selection = select(path, label="type", keep="obs_names")
    assert list(get_reasons(selection)) == ["CD4", "CD8"]
    assert selection.parameters["label"] == "type"
    assert selection.apply(path)["obs_names"].to_list() == ["cell0", "cell1", "cell2"]


def test_layer_and_transpose(path):
    assert get_numbers(read(path, sheet="doubled"))["CD4"] == [2, 0, 8]
    assert get_numbers(read(path, transpose=True))["cell2"] == [4, 5]


def test_missing_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"colsift\[h5ad\]"):
        read(path)


def test_the_command_takes_a_layer_or_raw(path):
    with h5py.File(path, "a") as file:
        file["raw/X"], file["raw/var/_index"] = np.c_[COUNTS, [7, 8, 1]], ["CD4", "CD8", "CD19"]
        file["raw/var"].attrs["_index"] = "_index"
    saved, kept = path.with_name("saved.json"), path.with_name("kept.csv")
    for arguments in (
        ["select", path, "--only", "CD19", "--keep", "type", "--save", saved],
        ["apply", saved, path, "-o", kept],
    ):
        assert CliRunner().invoke(main, [*map(str, arguments), "--layer", "raw"]).exit_code == 0
    assert kept.read_text() == "obs_names,CD19,type\ncell0,7.0,T\ncell1,8.0,\ncell2,1.0,B\n"
    with pytest.raises(InputError, match=r"`layer` applies to \.h5ad"):
        select(kept, layer="raw")


def test_file_without_x_uses_its_only_layer_or_lists_the_layers(path):
    def replace_node(node, value=None):
        with h5py.File(path, "a") as file:
            file.pop(node) if value is None else file.create_dataset(node, data=value)

    replace_node("X")
    assert get_numbers(read(path))["CD4"] == [2, 0, 8]
    replace_node("layers/counts", COUNTS)
    with pytest.raises(InputError, match=r"no X\. Choose from 'counts', 'doubled'"):
        read(path)
    replace_node("layers")
    with pytest.raises(InputError, match="has no matrix"):
        read(path)


def test_the_encodings_of_anndata_0_14(tmp_path):
    with h5py.File(path := tmp_path / "new.h5ad", "w") as file:
        file["layers/keys"], file["layers/item_0"] = ["raw/counts"], COUNTS
        file["layers"].attrs["encoding-version"] = "0.2.0"
        file["obs/columns"], file["obs/column_0"] = ["reads/cell"], [5, 6, 7]
        file["obs"].attrs.update({"encoding-version": "0.3.0", "df:shape": [3, 1]})
        file["var/columns"] = [""]
        file["var/column_0/values"], file["var/column_0/mask"] = ["CD4", "CD8"], [False, False]
        file["var"].attrs.update({"encoding-version": "0.3.0", "df:index": 0})
    table = read(path, sheet="raw/counts")
    assert get_numbers(table) == {"CD4": [1, 0, 4], "CD8": [0, 3, 5]}
    assert (get_cells(table, "reads/cell"), get_cells(table, "obs_names")) == (
        [5, 6, 7],
        ["0", "1", "2"],
    )


@pytest.mark.parametrize("layout", [None, "csr"])
def test_a_large_file_is_streamed_to_the_same_result(tmp_path, monkeypatch, layout):
    values = np.random.default_rng(0).normal(size=(120_000, 30))
    write_h5ad(path := tmp_path / "long.h5ad", [f"x{index}" for index in range(30)], values, layout)
    monkeypatch.setattr(stored_matrices, "MAX_IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(stored_matrices, "MAX_BATCH_VALUES", 2**15)
    expected = select(sparse.csr_array(values) if layout else values, n_jobs=1)
    tracemalloc.start()
    selection = select(path, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selection.kept == expected.kept
    assert peak < 0.8 * values.nbytes


def test_an_index_out_of_range_is_found_while_streaming(tmp_path, monkeypatch):
    write_h5ad(path := tmp_path / "bad.h5ad", ["CD4", "CD8"], COUNTS, "csr")
    with h5py.File(path, "a") as file:
        file["X/indices"][-1] = 10**6
    monkeypatch.setattr(stored_matrices, "MAX_IN_MEMORY_VALUES", 0)
    with pytest.raises(InputError, match=r"^Can't read '[^ ]*'\. It is not a whole, valid \.h5ad"):
        select(path)


def test_selection_that_lists_obs_as_columns_can_be_applied(path):
    """Selection files of version 1 do so."""
    selection = select(path, n_features=1)
    obs_columns = (
        Column("obs_names", False, None, Reason.IDENTIFIER),
        Column("type", True, None, Reason.REQUIRED),
        Column("depth", False, None, Reason.NOT_NUMERIC),
    )
    old = replace(
        selection, columns=selection.columns + obs_columns, indices=[3, *selection.indices]
    )
    assert old.apply(path).columns == [*selection.kept, "type"]
    report(path, old, page := path.with_name("page.html"))
    assert "depth" in page.read_text("utf-8")
