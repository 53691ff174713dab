"""The ``colsift`` command. Each subcommand imports NumPy and the rest only when it runs."""

import atexit
import gc
from typing import Any

import click

from colsift._version import __version__
from colsift.cli.apply import apply
from colsift.cli.cluster import cluster
from colsift.cli.compare import compare
from colsift.cli.drift import drift
from colsift.cli.example import example
from colsift.cli.exit_codes import handle_errors
from colsift.cli.explain import print_rules, print_sql, reduce_columns, write_profile
from colsift.cli.methods import methods
from colsift.cli.select import select
from colsift.cli.tree import tree


class _ErrorHandlingGroup(click.Group):
    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with handle_errors():  # --help and --version print from here
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with handle_errors():
            return super().invoke(ctx)


@click.group(
    cls=_ErrorHandlingGroup,
    commands=[
        cluster,
        select,
        apply,
        drift,
        tree,
        write_profile,
        print_rules,
        reduce_columns,
        print_sql,
        compare,
        methods,
        example,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="colsift")
def main() -> None:
    """Find the columns of an unlabelled table to keep for clustering, and the clusters."""
    atexit.register(gc.freeze)  # the final garbage collection costs about 15% of a short run
