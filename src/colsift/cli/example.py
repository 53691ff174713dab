"""``colsift example``"""

from pathlib import Path

import click

from colsift.cli.console import print_notes, print_result

_DESCRIPTIONS = {
    "wine": "The Wine table of M. Forina et al., from the UCI Machine Learning Repository.",
    "customers": "Made-up customers in three segments, with numbers, categories and missing cells.",
}


@click.command()
@click.argument("name", type=click.Choice(list(_DESCRIPTIONS)), default="wine")
def example(name: str) -> None:
    """Print a table to try colsift on: wine, unless you name another.

    For instance: colsift example customers | colsift cluster -
    """
    print_notes([_DESCRIPTIONS[name]])
    print_result((Path(__file__).parents[1] / "data" / f"{name}.csv").read_text("utf-8"), end="")
