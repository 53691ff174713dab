"""Make cells.png: the clusters of the cells that examples/single_cell.py simulates."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure
from scipy import sparse

import colsift

CELL_COUNT, GENE_COUNT = 1200, 3000


def simulate_cells() -> AnnData:
    """Each of four types over-expresses 40 genes, and the second of two donors 200 others."""
    rng, gene = np.random.default_rng(0), np.arange(GENE_COUNT)
    cell_type, donor = rng.integers(4, size=CELL_COUNT), rng.integers(2, size=CELL_COUNT)
    is_donor_gene = (gene >= 160) & (gene < 360)
    is_expressed = (cell_type[:, None] == gene // 40) | ((donor[:, None] == 1) & is_donor_gene)
    rates = rng.lognormal(0, 0.4, (CELL_COUNT, 1)) * rng.lognormal(-1.2, 1, GENE_COUNT)
    counts = rng.poisson(rates * np.where(is_expressed, 5, 1))
    adata = AnnData(sparse.csr_matrix(counts, dtype=np.float32))
    adata.var_names = [f"MT-{i}" if i >= GENE_COUNT - 10 else f"gene{i}" for i in gene]
    adata.obs["donor"] = pd.Categorical.from_codes(donor, ["A", "B"])
    return adata


cells = simulate_cells()
clustering = colsift.cluster(cells, batch="donor", ignore="MT-*")
figure = Figure(figsize=(11, 6), layout="constrained")
left, right = (panel.add_subplot() for panel in figure.subfigures(1, 2))
colsift.plot_rows(cells, clustering, left)
colsift.plot_clusters(cells, clustering, right)
labels = [*map(str, range(clustering.n_clusters)), "all cells"]
right.set_xticks(range(len(labels)), labels, rotation=0, ha="center")
figure.savefig(Path(__file__).with_name("cells.png"), dpi=100)
