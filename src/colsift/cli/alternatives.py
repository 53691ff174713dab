"""``colsift cluster --alternatives``"""

from typing import Any

from colsift.cli import parameters
from colsift.cli.console import print_notes, print_result, print_warnings, show_progress


def run_alternatives_command(
    files: tuple[str, ...],
    output: str | None,
    save: str | None,
    as_json: bool,
    arguments: dict[str, Any],
) -> None:
    """Find the independent clusterings, and write and print each of them."""
    from colsift import api
    from colsift.alternatives import MAX_GROUPING_COUNT
    from colsift.export.plain import to_json
    from colsift.reporting.clustering_text import format_clustering
    from colsift.reporting.origin import Origin
    from colsift.results.alternatives import number_paths, write_label_columns
    from colsift.results.labelling import describe_renamed_labels
    from colsift.utils.dask_cluster import connect_scheduler
    from colsift.utils.outputs import SAVED_RESULT, check_destinations

    report = arguments["report"]
    parameters.check_outputs(files, output=output, save=save, report=report)
    check_destinations(
        [(path, SAVED_RESULT) for path in number_paths(save, MAX_GROUPING_COUNT)], files
    )
    with connect_scheduler(arguments.pop("scheduler")), print_warnings(), show_progress():
        read_options = parameters.pop_read_options(arguments)
        origin = Origin.from_data(files, read_options, arguments.pop("layer"))
        print_notes(origin.table.notes)
        clusterings = api.find_clusterings(origin, **parameters.build_api_arguments(arguments))
        if output:
            labellings = [each.labels for each in clusterings if each.labels is not None]
            write_label_columns(origin.table, labellings, output)
            print_notes(describe_renamed_labels(origin.table))
    count = len(clusterings)
    for clustering, path in zip(clusterings, number_paths(save, count), strict=False):
        clustering.save(path)
    if as_json:
        print_result(to_json([clustering.to_dict() for clustering in clusterings]), end="")
    printed_notes = set(origin.table.notes)
    for number, clustering in enumerate(clusterings, 1):
        if not as_json:
            heading = f"Clustering {number} of {count}: " if count > 1 else ""
            print_result("\n" * (number > 1) + heading + format_clustering(clustering, False))
        selection_notes = [note for note in clustering.selection.notes if note not in printed_notes]
        print_notes([*selection_notes, *clustering.notes])
        printed_notes.update(selection_notes)
    if count == 1:
        print_notes(["No second, independent clustering was found."])
    written = [output, *number_paths(save, count), report]
    print_notes(f"Wrote {path}." for path in written if path)
