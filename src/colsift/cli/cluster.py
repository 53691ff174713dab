"""``colsift cluster``"""

from typing import Any

import click

from colsift.cli import parameters
from colsift.cli.alternatives import run_alternatives_command
from colsift.cli.console import print_notes, print_result, print_warnings, show_progress
from colsift.cli.tree import levels_option, names_option


@click.command()
@parameters.files_argument
@parameters.method_option
@parameters.table_options
@parameters.profile_option
@parameters.weight_option
@click.option("-o", "--output", metavar="FILE", help="Write every column, and one more: cluster.")
@levels_option
@names_option
@parameters.score_options
@click.option("--save", metavar="FILE.json", help="Save the clustering, for 'colsift apply'.")
@click.option(
    "--min-cluster-size",
    type=parameters.parse_count_or_fraction,
    metavar="N",
    help="The least rows in a cluster, or a fraction such as 0.05.",
)
@click.option(
    "--alternatives",
    is_flag=True,
    help="Find up to three independent clusterings. --output writes a column for each.",
)
@click.option("--reference", metavar="SAVED.json", help="Keep this clustering's numbers and names.")
@click.option("--stability", is_flag=True, help="Check each cluster on resampled rows.")
@parameters.scheduler_option
@click.option("--report", metavar="FILE.html", help="Write a page that explains the result.")
@click.option("--json", "as_json", is_flag=True, help="Print the clustering as JSON.")
@parameters.method_options
@parameters.reading_options
def cluster(
    files: tuple[str, ...], output: str | None, save: str | None, as_json: bool, **arguments: Any
) -> None:
    """Choose the columns, find the clusters, and describe them.

    The number of clusters is found too, unless --n-clusters sets it.
    """
    from colsift import api
    from colsift.export.plain import to_json
    from colsift.reporting.clustering_text import format_clustering
    from colsift.reporting.origin import Origin
    from colsift.results.labelling import (
        cut_levels,
        describe_renamed_labels,
        make_label_columns,
        write_labelled,
    )
    from colsift.results.scoring import add_score_columns
    from colsift.utils.dask_cluster import connect_scheduler

    levels, names = arguments.pop("levels"), arguments.pop("names")
    scores = {name: arguments.pop(name) for name in ("probabilities", "outlier_scores")}
    if any(scores.values()) and (arguments["alternatives"] or not output):
        raise click.UsageError(
            "--probabilities and --outlier-scores need --output, and exclude --alternatives."
        )
    if arguments.pop("alternatives"):
        if levels or names or arguments["reference"]:
            raise click.UsageError("--alternatives takes no --levels, --names or --reference.")
        run_alternatives_command(files, output, save, as_json, arguments)
        return
    report = arguments["report"]
    if (levels or names) and not output:
        raise click.UsageError("--levels and --names add columns to --output, which is missing.")
    inputs = [*files, *filter(None, [arguments["reference"]])]
    parameters.check_outputs(inputs, output=output, save=save, report=report)
    with connect_scheduler(arguments.pop("scheduler")), print_warnings(), show_progress():
        read_options = parameters.pop_read_options(arguments)
        origin = Origin.from_data(files, read_options, arguments.pop("layer"))
        print_notes(origin.table.notes)
        clustering = api.cluster(origin, **parameters.build_api_arguments(arguments))
        if output:
            assert clustering.row_leaves is not None
            columns = make_label_columns(
                cut_levels(clustering, levels), clustering.row_leaves, names
            )
            columns = add_score_columns(columns, clustering, origin.table, None, **scores)
            write_labelled(origin.table, columns, output)
            print_notes(describe_renamed_labels(origin.table))
    if save:
        clustering.save(save)
    if as_json:
        print_result(to_json(clustering.to_dict()), end="")
    else:
        print_result(format_clustering(clustering, with_notes=False))
    print_notes([*clustering.selection.notes[len(origin.table.notes) :], *clustering.notes])
    print_notes(f"Wrote {path}." for path in (output, save, report) if path)
