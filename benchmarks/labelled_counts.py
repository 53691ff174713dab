"""Labelled single-cell count matrices."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from benchmarks.labelled import (
    Labelled,
    compute_kmeans_nmi,
    compute_z_scores,
    encode_labels,
    iter_table_files,
)
from colsift.utils.arrays import Floats, Ints

_COMPONENT_COUNT = 30
#: A gene's z-scores are clipped to this absolute value.
_MAX_Z_SCORE = 10


def reduce_dimensions(points: Floats) -> Floats:
    """Project onto the leading principal components, if there are more columns than those."""
    if points.shape[1] <= _COMPONENT_COUNT:
        return points
    # The default solver is randomised, and its seed changes a table's NMI by several points.
    pca = PCA(min(_COMPONENT_COUNT, len(points) - 1), svd_solver="arpack", random_state=0)
    return pca.fit_transform(points)


@dataclass(frozen=True, eq=False)
class LabelledCounts(Labelled):
    values: sparse.csr_matrix
    genes: np.ndarray
    #: Each cell's class as text, which is comparable between tables.
    class_names: np.ndarray
    batches: Ints | None

    @cached_property
    def log_normalised(self) -> sparse.csc_matrix:
        """log1p of the counts, after scaling each row to the median row total."""
        totals = np.asarray(self.values.sum(axis=1))
        return self.values.multiply(np.median(totals) / totals).tocsc().log1p()

    def encode_columns(self, columns: Sequence[int] | Ints) -> Floats:
        z_scores = compute_z_scores(self.log_normalised[:, columns].toarray())
        return reduce_dimensions(z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE))

    def _score_points(self, points: Floats) -> float:
        return compute_kmeans_nmi(points, self.classes, seeds=range(5), n_init=10)


def concatenate_tables(tables: Sequence[LabelledCounts]) -> LabelledCounts:
    """Stack the cells of `tables` on their shared genes, with each table as one batch."""
    genes = np.array(sorted(set.intersection(*(set(table.genes) for table in tables))))
    matrices = []
    for table in tables:
        order = np.argsort(table.genes)
        matrices.append(table.values[:, order[np.searchsorted(table.genes, genes, sorter=order)]])
    class_names = np.concatenate([table.class_names for table in tables])
    return LabelledCounts(
        " + ".join(table.name for table in tables),
        "counts",
        sparse.vstack(matrices, format="csr"),
        encode_labels(class_names),
        genes,
        class_names,
        batches=np.repeat(np.arange(len(tables)), [matrix.shape[0] for matrix in matrices]),
    )


def iter_count_tables(
    data_directory: Path, names: Collection[str] = ()
) -> Iterator[LabelledCounts]:
    """Yield each ``counts/NAME.h5ad``: a CSR ``X``, with ``class`` and optional ``batch`` in obs.

    h5py reads the files, so that the benchmark is independent of colsift's reader.
    """
    for name, path in iter_table_files(data_directory / "counts", names):
        with h5py.File(path) as file:
            matrix, obs, var = file["X"], file["obs"], file["var"]
            arrays = tuple(matrix[key][:] for key in ("data", "indices", "indptr"))
            values = sparse.csr_matrix(arrays, shape=tuple(matrix.attrs["shape"]))
            class_names = obs["class/categories"].asstr()[:][obs["class/codes"][:]]
            batches = obs["batch/codes"][:] if "batch" in obs else None
            genes = var[var.attrs["_index"]].asstr()[:]
        classes = encode_labels(class_names)
        yield LabelledCounts(name, "counts", values, classes, genes, class_names, batches)
