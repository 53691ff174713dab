"""``colsift compare``"""

from typing import Any

import click

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_result, show_progress


@click.command()
@parameters.files_argument
@click.option(
    "-m",
    "--method",
    "--methods",
    "methods",
    metavar="NAME[,NAME...]",
    multiple=True,
    help="The methods to compare; see 'colsift methods'. Repeatable. By default, nearly all.",
)
@parameters.table_options
@click.option("--report", metavar="FILE.html", help="Write a page that explains the result.")
@click.option("--json", "as_json", is_flag=True, help="Print the comparison as JSON.")
@parameters.method_options
@parameters.reading_options
def compare(
    files: tuple[str, ...], methods: tuple[str, ...], as_json: bool, **arguments: Any
) -> None:
    """Try several methods on one table, beside all columns and random subsets.

    Every method is asked for the same number of columns. An option goes to those that take it.
    """
    from colsift import api
    from colsift.export.plain import to_json
    from colsift.reporting.comparison_text import format_comparison

    report = arguments["report"]
    parameters.check_outputs(files, report=report)
    names = [name.strip() for option in methods for name in option.split(",")] or None
    read_options = parameters.pop_read_options(arguments)
    with show_progress():
        comparison = api.compare(
            files, names, read=read_options, **parameters.build_api_arguments(arguments)
        )
    if as_json:
        print_result(to_json(comparison.to_dict()), end="")
    else:
        print_result(format_comparison(comparison, with_notes=False))
    print_notes(comparison.notes)
    print_notes([f"Wrote {report}."] if report else [])
