"""``structure``, and optionally FSELECT, on arrays, against the floor and the fastest peer."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import colsift
from benchmarks.markdown import Row
from benchmarks.peers import Task, select_with_skfeature
from benchmarks.speed.measure import (
    Settings,
    format_shape,
    measure_allocated_bytes,
    run_floor,
    time_interleaved,
)
from benchmarks.speed.tables import make_low_rank
from colsift.utils.arrays import Floats

SHAPES = ((2000, 500), (1_000_000, 100), (20_000, 2000), (200, 10_000))
FSELECT_METHODS = ("fselect-vs", "fselect-en", "fselect")
#: The peer is skipped on longer tables, since its memory is quadratic in the row count.
MAX_PEER_ROWS = 5000


def run_fselect_recipe(values: Floats) -> list[list[int]]:
    """Compute both FSELECT scores and selections directly with scikit-learn and NumPy."""
    z_scores = StandardScaler().fit_transform(values)
    pca, correlations = PCA().fit(z_scores), np.abs(np.corrcoef(z_scores, rowvar=False))
    size = int(np.searchsorted(pca.explained_variance_ratio_.cumsum(), 0.9)) + 1
    variability = pca.explained_variance_[:size] ** 1.5 @ np.abs(pca.components_[:size])
    frequencies = np.array([np.histogram(column, 10)[0] for column in z_scores.T]) / len(values)
    entropy = -(frequencies * np.log2(np.maximum(frequencies, 1e-300))).sum(axis=1)
    subsets: list[list[int]] = [[], []]
    for kept, scores in zip(subsets, (variability, entropy), strict=True):
        for column in np.argsort(-scores):
            if len(kept) < size and (correlations[column, kept] <= 0.9).all():
                kept.append(column)
    return subsets


def measure_arrays(settings: Settings) -> Iterator[Row]:
    methods = (*FSELECT_METHODS, "structure") if settings.with_peers else ("structure",)
    for shape in SHAPES:
        values = make_low_rank(*settings.scale_shape(*shape))
        calls = {method: partial(colsift.select, values, method) for method in methods}
        references = {"floor": partial(run_floor, values)}
        if settings.with_peers:
            references["recipe"] = partial(run_fselect_recipe, values)
        if shape[0] <= MAX_PEER_ROWS:
            task = Task("laplacian", values, n_features=50, n_clusters=5)
            references["peer's Laplacian Score"] = partial(select_with_skfeature, task)
        seconds = time_interleaved(calls | references)
        for method in methods:
            yield {
                "table": format_shape(values.shape),
                "method": method,
                "seconds": seconds[method],
                **{f"× {name}": seconds[method] / seconds[name] for name in references},
                "extra memory / input": measure_allocated_bytes(calls[method]) / values.nbytes,
            }
