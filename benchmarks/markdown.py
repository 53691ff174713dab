"""Markdown output for the benchmarks."""

from typing import Any

import polars as pl

#: One row of results, by column name.
type Row = dict[str, Any]


def print_table(title: str, table: pl.DataFrame, decimals: int = 2) -> None:
    def format_cell(cell: Any) -> str:
        if cell is None:
            return ""
        return f"{cell:,.{decimals}f}" if isinstance(cell, float) else str(cell)

    lines = [table.columns, ["---"] * table.width, *table.rows()]
    body = "\n".join(f"| {' | '.join(map(format_cell, line))} |" for line in lines)
    print(f"### {title}\n\n{body}\n", flush=True)
