import subprocess
import sys
from collections.abc import Mapping
from datetime import date

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from colsift import InputError
from colsift.io import stored_matrices
from colsift.io.containers import open_table
from colsift.io.writing import write_table
from colsift.results.labelling import write_labelled

LABELS = np.arange(30) % 11


def get_label_column(rows):
    return {"cluster": LABELS[rows]}


def assert_equal(actual, expected):
    """Compare AnnData objects, or any of their slots."""
    if isinstance(expected, anndata.AnnData | anndata.Raw):
        for slot in "X", "var", "varm", "obs", "obsm", "obsp", "varp", "uns", "layers", "raw":
            assert_equal(getattr(actual, slot, None), getattr(expected, slot, None))
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    elif isinstance(expected, Mapping):
        assert set(actual) == set(expected)
        for key in expected:
            assert_equal(actual[key], expected[key])
    elif sparse.issparse(expected):
        assert_equal(actual.toarray(), expected.toarray())
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def make_adata(matrix_type=sparse.csr_matrix):
    """Fill every slot."""
    rng = np.random.default_rng(0)
    obs = pd.DataFrame(index=[f"cell{index}" for index in range(30)]).assign(
        stage=pd.Categorical(["low", "high"] * 15, ["low", "unused", "high"], ordered=True),
        barcode=np.arange(30) + 2**60,
        CD4=rng.normal(size=30),
    )
    genes = pd.DataFrame({"id": range(5)}, index=["CD3", "CD4", "CD8", "CD14", "CD19"])
    counts = matrix_type(rng.poisson(1, (30, 5)).astype(np.float32))
    return anndata.AnnData(
        counts * 2,
        obs,
        genes,
        uns={"study": {"name": "a"}},
        obsm={"X_umap": rng.normal(size=(30, 2))},
        varm={"loadings": rng.normal(size=(5, 2))},
        obsp={"distances": sparse.csr_matrix(np.eye(30))},
        varp={"correlations": rng.normal(size=(5, 5))},
        layers={"counts": counts},
        raw={"X": counts[:, ::-1], "var": genes[::-1]},
    )


@pytest.fixture(params=[np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def expected(request):
    return make_adata(request.param)


@pytest.fixture(params=["memory", "backed", "file", "file of anndata 0.14"])
def source(request, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_matrices, "MAX_IN_MEMORY_VALUES", 0)
    monkeypatch.setattr(stored_matrices, "MAX_BATCH_VALUES", 50)
    path = tmp_path / "in.h5ad"
    expected.write_h5ad(path, compat="0.14" if "0.14" in request.param else "0.13")
    backed = anndata.read_h5ad(path, backed="r")
    yield {"memory": expected.copy(), "backed": backed}.get(request.param, path)
    backed.file.close()


@pytest.mark.parametrize("layer", [None, "raw"])
def test_labelled_output_is_the_input_plus_a_column(source, expected, tmp_path, layer):
    write_labelled(open_table(source, layer=layer), get_label_column, path := tmp_path / "out.h5ad")
    expected.obs["cluster"] = pd.Categorical(LABELS.astype(str), list(map(str, range(11))))
    assert_equal(written := anndata.read_h5ad(path), expected)
    assert type(written.X) is type(expected.X)


def test_gene_subset_keeps_every_slot(source, expected, tmp_path):
    write_table(open_table(source), np.array([1, 3]), path := tmp_path / "out.h5ad")
    with anndata.settings.override(remove_unused_categories=False):
        assert_equal(anndata.read_h5ad(path), expected[:, [1, 3]].copy())


def test_gene_subset_of_raw_has_the_var_of_raw(source, expected, tmp_path):
    write_table(open_table(source, layer="raw"), np.array([0, 1]), path := tmp_path / "out.h5ad")
    written = anndata.read_h5ad(path)
    assert_equal(written.X, expected.raw.X[:, :2])
    assert written.var["id"].to_dict() == {"CD19": 4, "CD14": 3}


def test_obs_may_hold_dates_slashes_and_an_earlier_cluster_column(tmp_path):
    adata = make_adata()
    adata.obs["reads/cell"], adata.obs["cluster"] = 5, "curated"
    adata.obs["day"] = pd.to_datetime([None, "2020-01-02"] * 15)
    write_labelled(open_table(adata), get_label_column, path := tmp_path / "out.h5ad")
    obs = anndata.read_h5ad(path).obs
    assert obs.iloc[1, 3:].to_dict() == {
        "reads/cell": 5,
        "cluster": "curated",
        "day": "2020-01-02",
        "cluster.1": "1",
    }
    assert obs["day"].isna().sum() == 15


def test_numbers_become_x_and_the_rest_obs(tmp_path):
    frame = pl.DataFrame(
        {
            "a": [1.5, None],
            "kind/sort": [None, "é"],
            "day": [date(2020, 1, 2)] * 2,
            "b": [3, 4],
            "id": [2**60 + 1, None],
        }
    )
    write_table(open_table(frame), np.arange(5), path := tmp_path / "kept.h5ad")
    written = anndata.read_h5ad(path)
    np.testing.assert_array_equal(written.X, [[1.5, 3], [np.nan, 4]])
    assert written.var_names.tolist() == ["a", "b"]
    assert pl.from_pandas(written.obs).to_dict(as_series=False) == {
        "kind_sort": [None, "é"],
        "day": ["2020-01-02"] * 2,
        "id": [2**60 + 1, None],
    }


def test_text_that_is_read_as_numbers_goes_to_both_x_and_obs(save, tmp_path):
    codes = ["250.00", "250.0", "401.9"] * 3
    path = save("a,code\n" + "".join(f"{row},{code}\n" for row, code in enumerate(codes)))
    write_table(open_table(path), np.arange(2), tmp_path / "out.h5ad")
    written = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert written.obs["code"].tolist() == codes
    assert written.X[:3].tolist() == [[0, 250], [1, 250], [2, 401.9]]


#: File size limits make the writes fail at many different points, as a full disk would.
FULL_DISK = """
import resource, numpy as np, colsift
from colsift.io.containers import open_table
from colsift.results.labelling import write_labelled

plain = open_table(np.ones((30_000, 3)))
labels = np.arange(30_000) % 3
write_labelled(plain, get_column := lambda rows: {"cluster": labels[rows]}, "in.h5ad")
for limit in 10, 3000, 50_000, 300_000, 1_000_000, 1_900_000:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
    for table in plain, open_table("in.h5ad"):
        try:
            write_labelled(table, get_column, "out.h5ad")
        except colsift.InputError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file size limit.")
def test_full_disk_is_an_input_error_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-B", "-c", FULL_DISK]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout == "Can't write out.h5ad: File too large.\n" * 12
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5ad"]


def test_files_of_different_types_are_joined_without_loss(tmp_path):
    whole, fractions = np.array([[1, 0], [0, 2]]), np.array([[0.5, 0], [3, 0.25]])
    sparse.save_npz(tmp_path / "1.npz", sparse.csr_array(whole))
    np.save(tmp_path / "2.npy", fractions)
    table = open_table([tmp_path / "1.npz", tmp_path / "2.npy"])
    write_table(table, np.arange(2), path := tmp_path / "kept.h5ad")
    with h5py.File(path) as file:
        written = sparse.csr_array(tuple(file["X"][key] for key in ("data", "indices", "indptr")))
    assert np.array_equal(written.toarray(), np.r_[whole, fractions])


def test_a_table_without_numbers_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs a column of numbers"):
        write_table(open_table(pl.DataFrame({"a": ["x"]})), np.arange(1), tmp_path / "kept.h5ad")
    assert list(tmp_path.iterdir()) == []


def test_numeric_column_with_a_text_cell_goes_to_obs(tmp_path):
    weights = [*map(str, range(29)), "heavy"]
    frame = pl.DataFrame(
        {"a": np.arange(30) / 4, "weight": weights, "price": ["5 kg", "6 kg"] * 15}
    )
    frame.write_csv(tmp_path / "in.csv")
    write_labelled(open_table(tmp_path / "in.csv"), get_label_column, tmp_path / "out.h5ad")
    written = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert written.var_names.tolist() == ["a", "price"]
    assert written.obs["weight"].tolist() == weights
    assert written.obs["price"].tolist() == frame["price"].to_list()
