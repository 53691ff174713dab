"""``colsift apply``"""

from typing import Any

import click

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_warnings, show_progress
from colsift.cli.tree import level_option, levels_option, names_option
from colsift.errors import InputError, format_count


@click.command()
@click.argument("saved_file", metavar="SAVED.json")
@parameters.files_argument
@click.option(
    "-o", "--output", metavar="FILE", required=True, help="CSV, TSV, Parquet, xlsx, h5ad."
)
@click.option("--keep", metavar="COLUMN", multiple=True, help="Also write it. Repeatable.")
@level_option
@levels_option
@names_option
@parameters.score_options
@click.option("--no-check", is_flag=True, help="Don't compare the values with the fitted ones.")
@parameters.layer_option
@parameters.reading_options
def apply(saved_file: str, files: tuple[str, ...], output: str, **arguments: Any) -> None:
    """Use a saved selection or clustering on any table that has its columns.

    A selection writes the kept columns. A clustering writes every column, and one more: cluster.
    """
    from colsift.api import load
    from colsift.io.containers import open_table
    from colsift.results.clustering import Clustering
    from colsift.results.labelling import describe_renamed_labels

    parameters.check_outputs([saved_file, *files], output=output)
    saved, layer = load(saved_file), arguments["layer"]
    level, levels, names = arguments["level"], arguments["levels"], arguments["names"]
    if isinstance(saved, Clustering):
        saved = saved if level is None else saved.cut_tree(level)
    elif level is not None or levels or names:
        raise InputError(f"--level, --levels and --names need a clustering, not {saved_file}.")
    scores = {name: arguments[name] for name in ("probabilities", "outlier_scores")}
    if any(scores.values()) and not isinstance(saved, Clustering):
        raise InputError("--probabilities and --outlier-scores need a clustering, not a selection.")
    with print_warnings(), show_progress():
        open_files = saved.selection.open_table if isinstance(saved, Clustering) else open_table
        table = open_files(files, parameters.pop_read_options(arguments), layer, warn_skipped=False)
        print_notes(table.notes)
        if isinstance(saved, Clustering):
            check = not arguments["no_check"]
            saved.apply(table, output, levels=levels, names=names, check=check, **scores)
            print_notes(describe_renamed_labels(table))
            contents = "with labels"
        else:
            saved.apply(table, output, keep=arguments["keep"])
            column_count = len(saved.find_positions(table.schema, arguments["keep"]))
            contents = f"of {format_count(column_count, 'column')}"
    print_notes([f"Wrote {format_count(table.n_rows, 'row')} {contents} to {output}."])
