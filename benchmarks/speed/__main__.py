"""Time colsift against reference computations and other libraries.

Requires a Unix system, 8 GB of memory, 9 GB of disk, and the environment of ``make bench-tools``.
"""

import argparse
import compileall
import tempfile
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

import polars as pl

import colsift
from benchmarks.markdown import print_table
from benchmarks.speed.measure import Settings
from benchmarks.speed.tables import make_clustered

# Each part is imported only when it runs, since some import scanpy, Dask or scikit-feature.
DEFAULT_PARTS = {
    "core": "core:measure_arrays",
    "categories": "ratios:measure_categories",
    "sparse": "ratios:measure_sparse_counts",
    "clusters": "ratios:measure_clustering",
    "calls": "calls:measure_calls",
    "tree": "tree:measure_tree",
    "rare": "rare:measure_rare_search",
    "streaming": "streaming:measure_streaming",
    "interfaces": "interfaces:measure_interfaces",
    "kinds": "kinds:measure_table_kinds",
}
PARTS = DEFAULT_PARTS | {
    "apply": "ratios:measure_wide_apply",
    "scanpy": "single_cell:measure_single_cells",
    "wide": "scale:measure_wide_tables",
    "methods": "methods:measure_methods",
    "frames": "scale:measure_frames",
    "files": "scale:measure_files",
    "memory": "scale:measure_memory",
    "dask": "scale:measure_dask",
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "data_directory", type=Path, nargs="?", help="as for the scoreboard; for the part scanpy"
    )
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        default=list(DEFAULT_PARTS),
        help="default: %(default)s",
    )
    parser.add_argument("--scale", type=float, default=1, help="factor for the tables' sizes")
    parser.add_argument("--peers", action="store_true", help="core and wide: also time FSELECT")
    arguments = parser.parse_args(argv)
    if "scanpy" in arguments.parts and arguments.data_directory is None:
        parser.error("the part scanpy requires data_directory")
    # Write the bytecode as an installation does, or every subprocess may recompile the checkout.
    compileall.compile_dir(Path(colsift.__file__).parent, quiet=1)
    colsift.select(make_clustered(200, 10))  # warm-up, so that no timing includes imports
    for part in arguments.parts:
        measure_part = resolve_name(f"benchmarks.speed.{PARTS[part]}")
        with tempfile.TemporaryDirectory() as temp_directory:
            settings = Settings(
                Path(temp_directory), arguments.scale, arguments.peers, arguments.data_directory
            )
            results = pl.DataFrame(measure_part(settings), infer_schema_length=None)
        print_table(part, results, decimals=3)


if __name__ == "__main__":
    main()
