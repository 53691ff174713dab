"""``colsift profile``, ``colsift rules``, ``colsift reduce`` and ``colsift sql``"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_result, print_warnings, show_progress
from colsift.errors import InputError

if TYPE_CHECKING:
    from colsift.io.table import Table
    from colsift.results.clustering import Clustering

_saved_argument = click.argument("saved_file", metavar="SAVED.json")
_batch_option = click.option(
    "--batch", metavar="COLUMN", help="The batches, if not in the column of the fit."
)
_check_option = click.option(
    "--no-check",
    "check",
    is_flag=True,
    flag_value=False,
    default=True,
    help="Don't compare the values with the fitted ones.",
)
_weight_option = click.option(
    "--sample-weight", metavar="COLUMN", help="The row weights, if not in the column of the fit."
)


def _add_table_parameters(command: Any) -> Any:
    for decorator in (
        parameters.reading_options,
        parameters.layer_option,
        _check_option,
        _batch_option,
        _weight_option,
        parameters.files_argument,
        _saved_argument,
    ):
        command = decorator(command)
    return command


def _load_clustering(path: str) -> Clustering:
    from colsift.api import load
    from colsift.results.clustering import Clustering

    if not isinstance(saved := load(path), Clustering):
        raise InputError(
            f"{path} holds a selection. Save a clustering with 'colsift cluster --save'."
        )
    return saved


@contextmanager
def _open_inputs(arguments: dict[str, Any]) -> Iterator[tuple[Clustering, Table]]:
    """Remove the inputs from a command's ``arguments``, and open them."""
    clustering = _load_clustering(arguments.pop("saved_file"))
    read_options, layer = parameters.pop_read_options(arguments), arguments.pop("layer")
    with print_warnings(), show_progress():
        files = arguments.pop("files")
        table = clustering.selection.open_table(files, read_options, layer, warn_skipped=False)
        print_notes(table.notes)
        yield clustering, table


@click.command("profile")
@click.option("-o", "--output", metavar="FILE.xlsx", required=True, help="The workbook to write.")
@_add_table_parameters
def write_profile(**arguments: Any) -> None:
    """Compare a saved clustering's clusters on every column, in a spreadsheet."""
    with _open_inputs(arguments) as (clustering, table):
        clustering.write_profile(table, **arguments)
    print_notes([f"Wrote {arguments['output']}."])


@click.command("rules")
@click.option(
    "--max-conditions", type=int, default=3, show_default=True, help="The most in one rule."
)
@click.option("--json", "as_json", is_flag=True, help="Print the rules as JSON.")
@_add_table_parameters
def print_rules(as_json: bool, **arguments: Any) -> None:
    """Describe each cluster of a saved clustering by a few conditions."""
    from colsift.export.plain import to_json

    with _open_inputs(arguments) as (clustering, table):
        rules = clustering.extract_rules(table, **arguments)
    if as_json:
        records = [
            rule._asdict() | {"conditions": [condition._asdict() for condition in rule.conditions]}
            for rule in rules
        ]
        print_result(to_json({"rules": records}), end="")
    else:
        print_result(repr(rules))


@click.command("reduce")
@click.option(
    "-n", "--n-features", type=int, default=5, show_default=True, help="The most columns to use."
)
@click.option("--save", metavar="FILE.json", help="Save the reduced clustering.")
@_add_table_parameters
def reduce_columns(save: str | None, **arguments: Any) -> None:
    """Find the few columns that best reproduce a saved clustering."""
    from colsift.reporting.clustering_text import format_clustering
    from colsift.utils.text import format_paragraphs

    parameters.check_outputs([arguments["saved_file"], *arguments["files"]], save=save)
    with _open_inputs(arguments) as (clustering, table):
        reduced = clustering.reduce_columns(table, **arguments)
    if save:
        reduced.save(save)
    print_result(format_clustering(reduced, with_notes=False))
    print_result(format_paragraphs(reduced.notes))
    print_notes([f"Wrote {save}."] if save else [])


@click.command("sql")
@_saved_argument
@click.argument("table_name", metavar="TABLE")
@click.option(
    "--dialect",
    default="duckdb",
    show_default=True,
    help="duckdb, sqlite, postgres, bigquery or snowflake.",
)
@_batch_option
def print_sql(saved_file: str, table_name: str, dialect: str, batch: str | None) -> None:
    """Print one SQL statement that labels the rows of a database table."""
    statement = _load_clustering(saved_file).to_sql(table_name, dialect, batch=batch)
    # As UTF-8 bytes, since an escape for a character that the terminal lacks would change a level.
    click.echo(statement.encode())
