"""Rerun the FSELECT paper's experiment, and write its tables and figures."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.labelled import encode_labels, get_table_name, read_frame
from benchmarks.paper.experiment import PAPER_COLUMNS, Result, run_table
from benchmarks.paper.figures import write_figures
from benchmarks.paper.tables import format_sections


def run_file(path: Path, label: str, run_count: int) -> Result:
    print(f"Running {path.name}", file=sys.stderr)
    frame = read_frame(path)
    if label not in frame.columns:
        raise SystemExit(f"{path} has no column {label!r}. Name the class column with --label.")
    values = frame.drop(label).select(pl.selectors.numeric()).drop_nulls().to_numpy().astype(float)
    if len(values) < frame.height or not np.isfinite(values).all():
        raise SystemExit(f"{path} must have numeric columns without missing values.")
    non_constant, classes = values[:, np.ptp(values, axis=0) > 0], frame[label].to_numpy()
    return run_table(get_table_name(path), non_constant, encode_labels(classes), run_count)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("data_directory", type=Path, help="contains labelled CSV or Parquet tables")
    parser.add_argument("--output", type=Path, required=True, help="the output directory")
    parser.add_argument("--label", default="class", help="the class column")
    parser.add_argument("--runs", type=int, default=100, help="k-means runs for each subset")
    parser.add_argument(
        "--published",
        type=Path,
        help="the paper's Table 2 as CSV, with columns table, fselect_vs, fselect_en, pfa, mitra, "
        "laplacian, proposed and all_columns; only the tables that it lists are run",
    )
    arguments = parser.parse_args(argv)
    directory, patterns = arguments.data_directory, ("*.csv", "*.csv.gz", "*.parquet")
    paths = sorted(path for pattern in patterns for path in directory.glob(pattern))
    published = None
    if arguments.published:
        rows = pl.read_csv(arguments.published).rows_by_key("table", named=True, unique=True)
        paths = [path for path in paths if get_table_name(path) in rows]
        headers = {name: name.replace("-", "_").replace(" ", "_") for name in PAPER_COLUMNS}
        published = {
            name: np.array([rows[get_table_name(path)][header] for path in paths])
            for name, header in headers.items()
        }
    if len(paths) < 2:
        parser.error(f"the significance tests require 2 tables, but {directory} has {len(paths)}")
    arguments.output.mkdir(parents=True, exist_ok=True)
    results = [run_file(path, arguments.label, arguments.runs) for path in paths]
    text = "\n\n".join(format_sections(results, published))
    (arguments.output / "tables.md").write_text(text + "\n", encoding="utf-8")
    write_figures(results, arguments.output)
    print(text)


if __name__ == "__main__":
    main()
