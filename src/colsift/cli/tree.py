"""``colsift tree``, and the options by which other commands write levels and names."""

from typing import Any, Literal

import click

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_result, print_warnings, show_progress
from colsift.errors import InputError
from colsift.utils.outputs import SAVED_RESULT, FileKind, check_destinations, write_atomically

_PICTURE = FileKind("a picture", (".png", ".svg", ".pdf"))


def _parse_numbers(text: str) -> list[int]:
    if not all(item.strip().isdecimal() for item in text.split(",")):
        raise ValueError(f"{text!r} isn't a list of whole numbers, such as 2,5.")
    return list(map(int, text.split(",")))


def _parse_levels(text: str) -> list[int] | Literal["suggested"]:
    return "suggested" if text == "suggested" else _parse_numbers(text)


def _parse_name(text: str) -> tuple[int, str]:
    number, separator, name = text.partition("=")
    if not (separator and number.isdecimal()):
        raise ValueError(f"{text!r} isn't NUMBER=NAME, such as 0=Savers.")
    return int(number), name


level_option = click.option(
    "--level", type=int, metavar="N", help="Use the tree's level with this many clusters."
)
levels_option = click.option(
    "--levels",
    type=_parse_levels,
    metavar="N,N",
    help="Also write a column for each of these levels, or for the 'suggested' ones.",
)
names_option = click.option(
    "--names", is_flag=True, help="Write the clusters' names beside their numbers."
)


@click.command()
@click.argument("saved_file", metavar="SAVED.json")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@level_option
@click.option(
    "--rename", type=_parse_name, metavar="N=NAME", multiple=True, help="Name it. Repeatable."
)
@click.option("--merge", type=_parse_numbers, metavar="N,N", help="Join these clusters.")
@click.option("--split", type=int, metavar="N", help="Divide this cluster. Needs the fitted FILE.")
@click.option("--parts", type=int, metavar="N", help="With --split: into this many parts.")
@click.option("--save", metavar="FILE.json", help="Save the result, for 'colsift apply'.")
@click.option("--plot", metavar="FILE.png", help="Draw the suggested levels: PNG, SVG or PDF.")
@parameters.layer_option
@parameters.reading_options
def tree(
    saved_file: str, files: tuple[str, ...], save: str | None, plot: str | None, **arguments: Any
) -> None:
    """Show another level of a saved clustering, or rename, merge or split its clusters.

    Cluster numbers are those of the saved clustering, or of its --level.
    """
    from colsift.api import load
    from colsift.reporting.clustering_text import format_clustering
    from colsift.results.clustering import Clustering

    level, merged, divided = arguments["level"], arguments["merge"], arguments["split"]
    if merged and divided is not None:
        raise click.UsageError("--merge changes the numbers, so give --split in a second call.")
    if bool(files) != (divided is not None) or (arguments["parts"] and not files):
        raise click.UsageError("--split needs the FILE that was clustered; --parts needs both.")
    check_destinations([(save, SAVED_RESULT), (plot, _PICTURE)], [saved_file, *files])
    if not isinstance(clustering := load(saved_file), Clustering):
        raise InputError(
            f"{saved_file} holds a selection. Save a clustering with 'colsift cluster'."
        )
    if level is not None:
        clustering = clustering.cut_tree(level)
    if arguments["rename"]:
        clustering = clustering.rename_clusters(dict(arguments["rename"]))
    if merged:
        clustering = clustering.merge_clusters(merged)
    if divided is not None:
        read, layer = parameters.pop_read_options(arguments), arguments["layer"]
        with print_warnings(), show_progress():
            clustering = clustering.split_cluster(
                files, divided, n_clusters=arguments["parts"], layer=layer, read=read
            )
    if plot:
        from colsift.reporting.tree_plot import build_tree_figure

        with write_atomically(plot, _PICTURE) as temp_path:
            build_tree_figure(clustering).savefig(temp_path, format=plot.rpartition(".")[2].lower())
    if save:
        clustering.save(save)
    print_result(format_clustering(clustering, with_notes=False))
    print_notes([*clustering.notes, *(f"Wrote {path}." for path in (save, plot) if path)])
