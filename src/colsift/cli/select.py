"""``colsift select``"""

from typing import Any

import click

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_result, show_progress


@click.command()
@parameters.files_argument
@parameters.method_option
@parameters.table_options
@parameters.profile_option
@parameters.weight_option
@click.option(
    "-o", "--output", metavar="FILE", help="Write the kept columns: CSV, TSV, Parquet, xlsx, h5ad."
)
@click.option("--save", metavar="FILE.json", help="Save the selection, for 'colsift apply'.")
@click.option("--evidence", is_flag=True, help="Score the kept columns beside all and random ones.")
@parameters.scheduler_option
@click.option("--report", metavar="FILE.html", help="Write a page that explains the result.")
@click.option("--json", "as_json", is_flag=True, help="Print the selection as JSON.")
@parameters.method_options
@parameters.reading_options
def select(
    files: tuple[str, ...], output: str | None, save: str | None, as_json: bool, **arguments: Any
) -> None:
    """Choose the columns to keep for clustering.

    Several files with the same columns are one table, and - is standard input.
    """
    from colsift import api
    from colsift.export.plain import to_json
    from colsift.reporting.origin import Origin
    from colsift.reporting.selection_text import format_selection
    from colsift.utils.dask_cluster import connect_scheduler

    report = arguments["report"]
    parameters.check_outputs(files, output=output, save=save, report=report)
    with connect_scheduler(arguments.pop("scheduler")), show_progress():
        read_options = parameters.pop_read_options(arguments)
        origin = Origin.from_data(files, read_options, arguments.pop("layer"))
        print_notes(origin.table.notes)
        selection = api.select(origin, **parameters.build_api_arguments(arguments))
        if output:
            selection.apply(origin.table, output)
    if save:
        selection.save(save)
    if as_json:
        print_result(to_json(selection.to_dict()), end="")
    else:
        print_result(format_selection(selection, with_notes=False))
    print_notes(selection.notes[len(origin.table.notes) :])
    print_notes(f"Wrote {path}." for path in (output, save, report) if path)
