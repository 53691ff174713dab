"""Write a result into an AnnData object, under the keys that scanpy reads."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from colsift.errors import InputError
from colsift.io.containers import is_anndata, open_table
from colsift.results.column_lookup import find_absent_names, find_column_indices

if TYPE_CHECKING:
    from colsift.results.selection import Selection


def annotate_genes(adata: Any, selection: Selection) -> None:
    """Write the selection to ``adata.var``. A gene absent from it gets no score and no reason."""
    check_anndata(adata)
    import pandas as pd

    from colsift.io.files.annotated import build_cell_table

    no_cells = open_table(np.empty((0, adata.n_vars)))
    schema = build_cell_table(no_cells, adata.var_names.tolist(), []).schema
    ranks = np.full(adata.n_vars, np.nan)
    kept_ranks = {name: rank for rank, name in enumerate(selection.kept_names)}
    if selection.parameters.get("layer") == "raw":  # raw may have genes that var lacks
        kept_ranks = {
            name: rank for name, rank in kept_ranks.items() if schema.find(name) is not None
        }
    elif selection.encoding:
        for name in find_absent_names(selection, selection.encoding, schema):
            kept_ranks.pop(name, None)
    ranks[find_column_indices(selection, list(kept_ranks), schema)] = list(kept_ranks.values())
    scores, reasons = np.full(adata.n_vars, np.nan), np.full(adata.n_vars, None)
    for fitted_index, column in enumerate(selection.columns):
        gene_index = schema.find(column.name) if selection.named else fitted_index
        if gene_index is not None:
            scores[gene_index] = np.nan if column.score is None else column.score
            reasons[gene_index] = column.reason.value
    if "highly_variable" in adata.var and "colsift_reason" not in adata.var:
        warnings.warn("Replaced var['highly_variable'], which colsift didn't write.", stacklevel=3)
    adata.var["highly_variable"] = ~np.isnan(ranks)
    adata.var["highly_variable_rank"] = ranks
    adata.var["colsift_score"] = scores
    adata.var["colsift_reason"] = pd.Categorical(reasons)


def check_anndata(adata: Any) -> None:
    if not is_anndata(adata):
        raise InputError(f"annotate needs an AnnData object, not a {type(adata).__name__}.")
