"""A table over an in-memory, backed or lazily read AnnData object."""

from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from colsift.errors import InputError
from colsift.io.containers import open_table
from colsift.io.files.annotated import build_cell_table, choose_layer
from colsift.io.pandas_frames import convert_to_polars
from colsift.io.stored_matrices import open_stored_matrix
from colsift.io.table import AnnDataSource, Table


def open_anndata(adata: Any, layer: str | None) -> Table:
    """Open one matrix of ``adata``, with ``obs_names`` and ``obs`` as annotations."""
    slot, matrix = _choose_matrix(adata, layer)
    obs_columns = [("obs_names", adata.obs_names.to_series()), *_load_frame(adata.obs).items()]
    table = build_cell_table(
        genes := open_matrix(matrix),
        (adata.raw if slot == "raw" else adata).var_names.tolist(),
        [(name, partial(convert_to_polars, column)) for name, column in obs_columns],
    )
    table.layer = layer
    table.anndata = AnnDataSource(lambda: nullcontext(_get_slots(adata)), slot == "raw")
    table.paths = (adata.filename,) if adata.filename else genes.paths
    return table


def open_matrix(matrix: Any) -> Table:
    """Open an AnnData matrix, which may be in memory, a Dask array, or stored in HDF5."""
    node = getattr(matrix, "group", matrix)  # of a backed sparse matrix
    is_stored = type(node).__module__.startswith("h5py")
    return open_stored_matrix(partial(nullcontext, node)) if is_stored else open_table(matrix)


def subset_genes(adata: Any, columns: list[int], layer: str | None) -> Any:
    """Copy the genes ``columns`` to an in-memory AnnData whose ``X`` is the chosen layer."""
    slot, matrix = _choose_matrix(adata, layer)
    if slot == "X" and not adata.isbacked:
        return adata[:, columns].to_memory(copy=True)
    # anndata can't subset a view of a backed object, nor the genes of raw.
    layers = {} if slot == "raw" else _get_layers(adata)
    return type(adata)(
        X=open_matrix(matrix).to_matrix(np.array(columns)).copy(),
        obs=_load_frame(adata.obs).copy(),
        var=_load_frame((adata.raw if slot == "raw" else adata).var).iloc[columns].copy(),
        uns=deepcopy(dict(adata.uns)),
        obsm={key: values.copy() for key, values in adata.obsm.items()},
        obsp={key: values.copy() for key, values in adata.obsp.items()},
        layers={key: values[:, columns].copy() for key, values in layers.items()},
    )


def _choose_matrix(adata: Any, layer: str | None) -> tuple[str, Any]:
    """Return the slot of ``layer``, which is "X", "layers" or "raw", and its matrix."""
    if adata.isbacked and not adata.file.is_open:
        raise InputError("The file behind this AnnData is closed. Read it again.")
    has_x = "X" in adata.file if adata.isbacked else adata.X is not None
    layers = _get_layers(adata)
    name = choose_layer(["X"] * has_x + [*layers] + ["raw"] * (adata.raw is not None), layer)
    if name in layers and not (layer is None and has_x):
        return "layers", layers[name]
    return name, (adata if name == "X" else adata.raw).X


def _get_layers(adata: Any) -> dict[str, Any]:
    """Return the named layers. ``adata.layers`` also holds ``X``, under None."""
    return {name: adata.layers[name] for name in adata.layers if name is not None}


def _load_frame(frame: Any) -> Any:
    return frame.to_memory() if hasattr(frame, "to_memory") else frame  # lazy after `read_lazy`


def _get_slots(adata: Any) -> dict[str, Any]:
    """Return the slots by their keys in a file. Those that are still on disk are HDF5 nodes."""
    slots = {key: dict(getattr(adata, key)) for key in ("obsm", "obsp", "varm", "varp", "uns")}
    slots |= {key: _load_frame(getattr(adata, key)) for key in ("obs", "var")}
    slots["layers"] = _get_layers(adata)
    if adata.isbacked and not adata.is_view:
        slots |= {key: adata.file[key] for key in ("X", "raw") if key in adata.file}
    elif adata.X is not None:
        slots["X"] = adata.X
    if (raw := adata.raw) is not None and "raw" not in slots:
        slots["raw"] = {"X": raw.X, "var": _load_frame(raw.var), "varm": dict(raw.varm)}
    return slots
