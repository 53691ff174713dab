"""The size that the published rankings keep when none is given."""

import numpy as np
from scipy import sparse

import colsift
from colsift.selection.published import ranking
from colsift.summaries.candidates import Candidates


def test_default_size_uses_a_sample_if_both_dimensions_are_large(monkeypatch):
    monkeypatch.setattr(ranking, "_MAX_EXACT_SPECTRUM_SIZE", 50)
    monkeypatch.setattr(ranking, "MIN_SAMPLE_ROWS", 100)
    monkeypatch.delattr(Candidates, "spectrum")
    rng = np.random.default_rng(0)
    four_factors = np.repeat(rng.normal(size=(400, 4)), 20, axis=1)
    values = four_factors + 0.05 * rng.normal(size=four_factors.shape)
    for form in (np.asarray, sparse.csr_array):
        assert len(colsift.select(form(values), "laplacian").kept) == 4
