"""Cluster the raw counts of two donors into cell types within scanpy. Requires scanpy."""

import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import colsift

# Simulate 1,200 cells of four types. Each type over-expresses 40 of the first 160 genes. The second
# donor over-expresses the next 200 in every type. The sequencing depth varies between cells.
rng = np.random.default_rng(0)
cell_count, gene_count = 1200, 3000
cell_type, donor = rng.integers(4, size=cell_count), rng.integers(2, size=cell_count)
gene = np.arange(gene_count)
is_marker, is_donor_gene = gene < 160, (gene >= 160) & (gene < 360)
is_expressed = (cell_type[:, None] == gene // 40) | ((donor[:, None] == 1) & is_donor_gene)
rates = rng.lognormal(0, 0.4, (cell_count, 1)) * rng.lognormal(-1.2, 1, gene_count)
counts = rng.poisson(rates * np.where(is_expressed, 5, 1))
adata = sc.AnnData(sparse.csr_matrix(counts, dtype=np.float32))
adata.var_names = [f"MT-{index}" if index >= gene_count - 10 else f"gene{index}" for index in gene]
adata.obs["donor"] = pd.Categorical.from_codes(donor, ["A", "B"])

# colsift takes raw counts. It normalises the sequencing depth and removes the donor effect.
adata.layers["counts"] = adata.X.copy()
selection = colsift.select(adata, batch="donor", ignore="MT-*")
selection.annotate(adata)
print(selection)

# scanpy's PCA reads the kept genes from var["highly_variable"].
sc.pp.normalize_total(adata)
sc.pp.log1p(adata)
sc.pp.pca(adata, n_comps=30)

# The labels are written to obs["cluster"], for scanpy's plots and marker tests.
clustering = colsift.cluster(adata, layer="counts", batch="donor", ignore="MT-*")
clustering.annotate(adata)
print(clustering)
print(pd.crosstab(adata.obs["cluster"], cell_type, colnames=["cell type"]))

is_kept = adata.var["highly_variable"].to_numpy()
assert is_marker[is_kept].mean() > 0.8
assert is_donor_gene[is_kept].mean() < 0.05
assert not adata.varm["PCs"][~is_kept].any()
assert adjusted_rand_score(cell_type, adata.obs["cluster"]) > 0.95
