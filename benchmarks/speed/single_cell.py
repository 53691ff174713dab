"""Single-cell counts against scanpy: its Pearson residuals, and its pipeline to Leiden clusters."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import scanpy as sc

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import Settings, compare_times, format_shape

_TABLE_PATH = "counts/zheng_facs10.h5ad"
#: The larger table is the smaller one resampled to this many cells.
_RESAMPLED_CELL_COUNT = 60_000
_GENE_COUNT = 2000


def select_by_pearson_residuals(adata: sc.AnnData) -> None:
    sc.experimental.pp.highly_variable_genes(
        adata, flavor="pearson_residuals", n_top_genes=_GENE_COUNT, inplace=False
    )


def run_scanpy_pipeline(adata: sc.AnnData, transformer: str | None = None) -> None:
    adata = adata.copy()
    sc.pp.highly_variable_genes(adata, flavor="seurat_v3", n_top_genes=_GENE_COUNT)
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    adata = adata[:, adata.var["highly_variable"]].copy()
    sc.pp.scale(adata, max_value=10)
    sc.pp.pca(adata, n_comps=30)
    sc.pp.neighbors(adata, transformer=transformer)
    sc.tl.leiden(adata, flavor="igraph", n_iterations=2)


def measure_single_cells(settings: Settings) -> Iterator[Row]:
    warnings.filterwarnings("ignore", module="scanpy|functools")
    counts = sc.io.read_h5ad(settings.data_directory / _TABLE_PATH).X
    # The table is never scaled down, since the LOESS fit of seurat_v3 fails on few cells.
    cell_count = max(settings.scale_length(_RESAMPLED_CELL_COUNT), counts.shape[0])
    rows = np.random.default_rng(0).integers(counts.shape[0], size=cell_count)
    original, resampled = sc.AnnData(counts), sc.AnnData(counts[rows])
    # Warm-up: scanpy compiles its code on first use, including pynndescent for large tables.
    select_by_pearson_residuals(original)
    run_scanpy_pipeline(original, "pynndescent")
    colsift.cluster(original)
    for adata in original, resampled:
        yield compare_times(
            f"select {_GENE_COUNT:,} genes, {format_shape(adata.shape)}",
            partial(colsift.select, adata, n_features=_GENE_COUNT),
            "Pearson residuals",
            partial(select_by_pearson_residuals, adata),
        )
        yield compare_times(
            f"cluster, {format_shape(adata.shape)}",
            partial(colsift.cluster, adata),
            "scanpy's whole pipeline",
            partial(run_scanpy_pipeline, adata),
        )
