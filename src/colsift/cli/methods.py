"""``colsift methods``"""

import click

from colsift.cli.console import print_result
from colsift.selection.registry import DEFAULT_METHOD, METHODS
from colsift.utils.text import format_table


@click.command()
def methods() -> None:
    """List the selection methods."""
    rows = [
        [name, method.summary + " The default." * (name == DEFAULT_METHOD)]
        for name, method in METHODS.items()
    ]
    print_result(format_table([["Method", "Keeps"], *rows]))
