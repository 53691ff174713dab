"""``colsift drift``"""

from typing import Any

import click

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_result, print_warnings, show_progress
from colsift.errors import InputError

#: 1 is an unexpected failure, and 2 is bad input.
DRIFT_EXIT_CODE = 3


@click.command()
@click.argument("saved_file", metavar="SAVED.json")
@parameters.files_argument
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@parameters.layer_option
@parameters.reading_options
def drift(saved_file: str, files: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Compare a table with the rows that a saved clustering was fitted on.

    The exit code is 3 if a kept column, a cluster's share or the share of outliers changed.
    """
    from colsift.api import load
    from colsift.export.plain import to_json
    from colsift.results.clustering import Clustering

    if not isinstance(clustering := load(saved_file), Clustering):
        raise InputError(
            f"{saved_file} holds a selection. Save a clustering with 'colsift cluster --save'."
        )
    with print_warnings(), show_progress():
        read_options = parameters.pop_read_options(arguments)
        table = clustering.selection.open_table(
            files, read_options, arguments["layer"], warn_skipped=False
        )
        print_notes(table.notes)
        report = clustering.check_drift(table)
    print_result(to_json(report.to_dict()).rstrip() if as_json else str(report))
    if report.has_drift:
        raise click.exceptions.Exit(DRIFT_EXIT_CODE)
