"""A table together with its paths and read options, from which a report builds commands."""

from dataclasses import dataclass
from typing import Any, Self

from colsift.io.containers import get_paths, open_table
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.selection import Selection


@dataclass(frozen=True, eq=False)
class Origin:
    """An open table, and the arguments that it was opened with."""

    table: Table
    #: The paths as the user passed them. Empty for a table in memory.
    files: tuple[str, ...]
    read: ReadOptions

    @classmethod
    def from_data(
        cls, data: Any, read: ReadOptions | None = None, layer: str | None = None
    ) -> Self:
        if isinstance(data, cls):
            return data
        return cls(open_table(data, read, layer), get_paths(data), read or ReadOptions())

    @classmethod
    def from_result(
        cls, result: object, data: Any, read: ReadOptions | None, layer: str | None
    ) -> Self:
        """Open the table of ``result``. ``layer`` defaults to the layer that it was computed on."""
        if isinstance(result, list | tuple) and result:
            result = result[0]
        if isinstance(result, Comparison):
            result = next(iter(result.selections.values()), None)
        elif isinstance(result, Clustering):
            result = result.selection
        if layer is None and isinstance(result, Selection) and not (read and read.sheet):
            layer = result.parameters.get("layer")
        return cls.from_data(data, read, layer)
