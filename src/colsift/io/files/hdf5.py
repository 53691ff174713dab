"""Helpers for the readers of HDF5 files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from colsift.errors import InputError
from colsift.io.files.source import Source, add_file_context, convert_parser_errors
from colsift.utils.memory import require_memory


def import_h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise InputError("HDF5 files need h5py: pip install 'colsift[h5ad]'.") from None
    return h5py


@contextmanager
def open_node(source: Source, path: str = "/") -> Iterator[Any]:
    """Open a group or dataset. The file is closed between reads, so that it doesn't stay locked."""
    h5py = import_h5py()
    description = ".h5ad file" if source.extension == ".h5ad" else "HDF5 file"
    with (
        add_file_context(source.name),
        convert_parser_errors(description),
        h5py.File(source.path) as file,
    ):
        yield file[path]


def read_dataset(dataset: Any) -> Any:
    """Load a dataset: strings as a list, and numbers as an array in native byte order."""
    require_memory(dataset.nbytes, f"Holding {dataset.name!r}", "Save fewer cells in the file.")
    if dataset.dtype.kind in "OS":
        return dataset.asstr("utf-8")[()].tolist()
    return dataset[()].astype(dataset.dtype.newbyteorder("="), copy=False)
