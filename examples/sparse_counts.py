"""Select from a wide sparse count matrix, such as cells × genes, without densifying it."""

import numpy as np
from scipy import sparse

import colsift

# Simulate 1,500 cells of four types. Each type expresses 25 of the first 100 genes.
rng = np.random.default_rng(0)
cell_type = rng.integers(4, size=1500)
is_expressed = cell_type[:, None] == np.arange(100) // 25
markers = sparse.csr_array(rng.poisson(np.where(is_expressed, 2.0, 0.1)))
background = sparse.random_array((1500, 7900), density=0.04, rng=rng).ceil()
counts = sparse.hstack([markers, background], format="csr").log1p()

selection = colsift.select(counts, evidence=True)
print(selection)
kept_counts = selection.apply(counts)
print("Still sparse:", repr(kept_counts))

assert max(selection.indices) < 100
