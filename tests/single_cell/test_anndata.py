"""Compare with anndata and scanpy themselves."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import colsift
from colsift.io import stored_matrices
from colsift.io.containers import open_table
from colsift.io.writing import write_table
from colsift.results.labelling import annotate_cells
from tests.io.tenx_files import COUNTS as TENX_COUNTS
from tests.io.tenx_files import write_directory, write_h5

GENES = [f"g{index}" for index in range(12)]
TYPES = np.arange(90) % 3
COUNTS = np.random.default_rng(0).poisson(1 + 9 * np.eye(3, 12)[TYPES]).astype(np.float32)
FORMS = {"dense": np.asarray, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}


def to_dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def make_adata(form=sparse.csr_matrix):
    obs = pd.DataFrame(
        {
            "type": pd.Categorical(np.array(list("BTM"))[TYPES]),
            "depth": COUNTS.sum(axis=1),
            "lane": pd.array([None, *range(89)], dtype="Int64"),
        },
        index=[f"cell{index}" for index in range(90)],
    )
    adata = anndata.AnnData(form(COUNTS), obs, pd.DataFrame({"position": range(12)}, index=GENES))
    adata.layers["reversed"] = form(COUNTS[:, ::-1])
    adata.raw = anndata.AnnData(form(COUNTS[:, :8] * 2), obs, pd.DataFrame(index=GENES[:8]))
    return adata


@pytest.fixture(params=["memory", "view", "backed", "streamed", "backed view"])
def storage(request):
    return request.param


@pytest.fixture(params=FORMS)
def adata(request, storage, tmp_path, monkeypatch):
    adata = make_adata(FORMS[request.param])
    if storage == "streamed":
        monkeypatch.setattr(stored_matrices, "MAX_IN_MEMORY_VALUES", 0)
        monkeypatch.setattr(stored_matrices, "MAX_BATCH_VALUES", 200)
    if storage not in ("memory", "view"):
        adata.write_h5ad(tmp_path / "cells.h5ad")
        adata = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    yield adata[:90] if "view" in storage else adata
    adata.file.close()


@pytest.mark.parametrize(
    ("layer", "values"), [(None, COUNTS), ("reversed", COUNTS[:, ::-1]), ("raw", 2 * COUNTS[:, :8])]
)
def test_select_and_apply_match_the_equivalent_frame(adata, layer, values):
    frame = pd.DataFrame(values, columns=GENES[: values.shape[1]])
    expected = colsift.select(frame, "fselect-en", n_features=3, label=TYPES)
    selection = colsift.select(adata, "fselect-en", n_features=3, label="type", layer=layer)
    assert selection.kept == expected.kept
    assert [column.name for column in selection.columns] == list(frame)
    assert selection.label_scores["kept"] == pytest.approx(expected.label_scores["kept"])
    subset = selection.apply(adata, layer=layer)
    assert pd.DataFrame(to_dense(subset.X), columns=subset.var_names).equals(expected.apply(frame))
    assert subset.obs.equals(adata.obs)
    assert not subset.isbacked


def test_an_estimator_gives_the_matrix_of_the_kept_genes(adata):
    selector = colsift.StructureSelect(3, layer="reversed").fit(adata)
    assert list(selector.get_feature_names_out()) == GENES[9:]
    assert np.array_equal(to_dense(selector.transform(adata)), COUNTS[:, 2::-1])
    with pytest.raises(ValueError, match="same order"):
        selector.transform(make_adata()[:, ::-1])


def test_reports_and_comparisons_remember_the_layer(tmp_path):
    comparison = colsift.compare(make_adata(), ["pfa", "laplacian"], layer="raw", label="type")
    for result in comparison, comparison.selections["pfa"]:
        colsift.report(make_adata(), result, tmp_path / "page.html")
        assert "layer=&#39;raw&#39;" in (tmp_path / "page.html").read_text("utf-8")


def test_annotate_finds_genes_by_name_and_can_be_saved(tmp_path):
    selection = colsift.select(make_adata(), n_features=3, layer="raw")
    annotate_cells(adata := make_adata()[:, ::-1].copy(), selection, np.arange(90) % 11, "cluster")
    adata.write_h5ad(tmp_path / "annotated.h5ad")
    saved = anndata.read_h5ad(tmp_path / "annotated.h5ad")
    kept_genes = saved.var[saved.var["highly_variable"]].sort_values("highly_variable_rank")
    assert list(kept_genes.index) == selection.kept
    assert set(kept_genes["colsift_reason"]) == {"selected"}
    assert saved.var.loc["g7", "colsift_score"] == selection.columns[7].score
    assert saved.var.loc["g11", ["colsift_score", "colsift_reason"]].isna().all()
    assert list(saved.obs["cluster"].cat.categories) == list(map(str, range(11)))


def test_annotate_labels_shuffled_cells_using_their_batches():
    adata = make_adata()
    adata.obs["donor"] = np.arange(90) % 2
    clustering = colsift.cluster(adata, n_clusters=3, batch=adata.obs["donor"])
    order = np.random.default_rng(0).permutation(90)
    shuffled = adata[order].copy()
    with pytest.raises(colsift.InputError, match="Give `batch` again"):
        clustering.annotate(shuffled)
    assert "highly_variable" not in shuffled.var
    for batch in ("donor", shuffled.obs["donor"]):
        clustering.annotate(shuffled, batch=batch)
        assert shuffled.obs["cluster"].astype(int).tolist() == clustering.labels[order].tolist()


def test_annotate_never_replaces_a_column_silently():
    clustering = colsift.cluster(adata := make_adata(), n_clusters=3)
    adata.obs["cluster"], adata.var["highly_variable"] = "curated", True
    with pytest.raises(colsift.InputError, match="key_added"):
        clustering.annotate(adata)
    assert "colsift_reason" not in adata.var
    with pytest.warns(UserWarning, match="highly_variable"):
        clustering.annotate(adata, key_added="group")
    clustering.annotate(adata, key_added="group")  # the same values may be written again
    assert set(adata.obs["cluster"]) == {"curated"}
    assert adata.obs["group"].astype(int).tolist() == clustering.labels.tolist()


def test_annotate_skips_kept_genes_that_only_raw_has():
    adata = make_adata()[:, 1:].copy()
    clustering = colsift.cluster(adata, layer="raw", keep="g0")
    clustering.annotate(adata)
    assert set(adata.var_names[adata.var["highly_variable"]]) == set(clustering.selection.kept) - {
        "g0"
    }


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.h5", "cells.h5ad.gz"])
@pytest.mark.parametrize(
    "option", [{"layer": "reversed"}, {"read": colsift.ReadOptions(sheet="reversed")}]
)
def test_predict_uses_the_fitted_layer(tmp_path, name, option):
    make_adata().write_h5ad(path := tmp_path / name)
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    clustering = colsift.cluster(path, n_clusters=3, **option)
    frame = pd.DataFrame(COUNTS[:, ::-1], columns=GENES)
    for data in path, make_adata(), frame:
        assert clustering.predict(data).tolist() == clustering.labels.tolist()


def test_anndata_reads_what_is_written(adata, tmp_path):
    labels = np.arange(90) % 11
    write_table(
        open_table(adata),
        np.array([1, 5]),
        tmp_path / "kept.h5ad",
        lambda rows: {"cluster": labels[rows]},
    )
    written = anndata.read_h5ad(tmp_path / "kept.h5ad")
    assert np.array_equal(to_dense(written.X), COUNTS[:, [1, 5]])
    assert list(written.var_names) == ["g1", "g5"]
    pd.testing.assert_frame_equal(written.obs.drop(columns="cluster"), make_adata().obs)
    assert list(written.obs["cluster"].cat.categories) == list(map(str, range(11)))


def test_output_never_replaces_the_backing_file(tmp_path):
    make_adata().write_h5ad(path := tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(path, backed="r")
    with pytest.raises(colsift.InputError, match="is an input"):
        colsift.select(backed).apply(backed, path)
    backed.file.close()


def test_an_object_without_x_needs_a_layer_only_if_it_has_several():
    adata = make_adata()
    adata.X = None
    with pytest.raises(
        colsift.InputError, match=r"no X\. Choose from 'reversed', 'raw' with `layer`"
    ):
        colsift.select(adata)
    del adata.raw
    assert sorted(colsift.select(adata, n_features=3).indices) == [9, 10, 11]


@pytest.mark.filterwarnings("ignore")
def test_scanpy_runs_its_pca_on_the_annotated_genes():
    scanpy = pytest.importorskip("scanpy")
    colsift.select(adata := make_adata(np.asarray), n_features=3).annotate(adata)
    scanpy.pp.pca(adata, n_comps=2)
    assert np.flatnonzero(adata.varm["PCs"].any(axis=1)).tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("write", [write_directory, write_h5])
def test_10x_files_are_read_as_scanpy_reads_them(tmp_path, write):
    scanpy = pytest.importorskip("scanpy")
    path = write(tmp_path)
    expected = (scanpy.read_10x_mtx if path.is_dir() else scanpy.read_10x_h5)(path)
    expected.var_names_make_unique()
    table = open_table(path)
    assert table.schema.names[:-1] == tuple(expected.var_names)
    assert table.read_column("obs_names") == list(expected.obs_names)
    assert np.array_equal(to_dense(table.to_matrix(np.arange(3))), to_dense(expected.X))
    assert np.array_equal(to_dense(expected.X), TENX_COUNTS[:, [0, 1, 3]])


def test_a_layer_named_x_does_not_hide_x(tmp_path):
    adata = anndata.AnnData(COUNTS, layers={"X": COUNTS + 1})
    adata.write_h5ad(path := tmp_path / "cells.h5ad")
    for data in adata, path:
        for layer, expected in (None, COUNTS), ("X", COUNTS + 1):
            assert np.array_equal(open_table(data, layer=layer).to_matrix(np.arange(12)), expected)


@pytest.mark.filterwarnings("ignore:Variable names", "ignore:Suffix used")
def test_duplicate_genes_are_named_as_anndata_names_them():
    adata = make_adata()
    adata.var_names = ["A", "A", "A-1", *GENES[3:]]
    selection = colsift.select(adata, keep=[1])
    names = [column.name for column in selection.columns]
    assert names == anndata.utils.make_index_unique(adata.var_names).tolist()
    selection.annotate(adata)
    assert adata.var["highly_variable_rank"].iloc[1] == selection.indices.index(1)
    assert open_table(adata).schema.find("A.1") == 1  # its name in earlier saved selections


def test_lazily_read_object_gives_the_same_clusters_and_output(tmp_path):
    pytest.importorskip("xarray")
    make_adata().write_h5ad(path := tmp_path / "cells.h5ad")
    lazy = anndata.experimental.read_lazy(path)
    clustering = colsift.cluster(lazy, label="type")
    assert clustering.labels.tolist() == colsift.cluster(path).labels.tolist()
    clustering.apply(lazy, tmp_path / "out.h5ad")
    written = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert np.array_equal(to_dense(written.raw.X), 2 * COUNTS[:, :8])
    pd.testing.assert_frame_equal(written.obs.drop(columns="cluster"), make_adata().obs)
    assert clustering.selection.apply(lazy).var_names.tolist() == sorted(clustering.selection.kept)
    with pytest.raises(colsift.InputError, match="is an input"):
        clustering.apply(lazy, path)
    lazy.file.close()
