"""The data behind the tree, tables and pictures of one clustering in a report."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from colsift.inspection.rules import Rule
from colsift.preprocessing.column_types import PreparedTable
from colsift.reporting.clustering_verdict import build_clustering_verdict
from colsift.reporting.clusters import predict_labels, take_sample
from colsift.reporting.command import Command, build_label_command
from colsift.reporting.descriptions import (
    Description,
    Profile,
    build_profile,
    describe_clusters,
    get_cluster_noun,
)
from colsift.reporting.figures.style import COLOURS, MAX_EFFECT, get_shade
from colsift.reporting.level_rules import MAX_RULE_ROWS, find_level_rules
from colsift.reporting.levels import (
    Block,
    Division,
    arrange_blocks,
    assign_colours,
    choose_levels,
    find_divisions,
)
from colsift.reporting.origin import Origin
from colsift.reporting.projection import Projection, project_rows
from colsift.reporting.row_picture import RowPicture, Shape
from colsift.reporting.selection_text import count_candidates
from colsift.reporting.unused_columns import UnusedColumns, get_used_names
from colsift.reporting.verdict import Verdict
from colsift.results.clustering import Clustering
from colsift.tree.labelling import RowSource
from colsift.tree.router import map_labels


@dataclass(frozen=True, eq=False)
class LevelView:
    """One level of the tree. The lists of descriptions, colours and rules are indexed by label."""

    clustering: Clustering
    cluster_count: int
    noun: str
    verdict: Verdict
    descriptions: list[Description]
    #: CSS classes.
    colours: list[str]
    blocks: list[Block]
    #: From the previous, coarser level to this one.
    divisions: list[Division]
    #: For each of `ClusteringView.pictures`.
    shapes: list[list[Shape]]
    #: The profiles are None, and the rules empty, for a single cluster.
    profile: Profile | None
    unused_profile: Profile | None
    rules: list[Rule | None]
    label_command: Command


@dataclass(frozen=True, eq=False)
class ClusteringView:
    """All that ``render`` in clustering_view.html needs."""

    clustering: Clustering
    #: From the coarsest. `initial` is the one of `clustering` itself.
    levels: list[LevelView]
    initial: LevelView
    #: The columns that the clusters were fitted on: the kept ones, less those only carried along.
    column_names: list[str]
    candidate_count: int
    unused_count: int
    #: The columns in ``profile``.
    profiled_names: list[str]
    #: The row counts of the table's sample, and of the sample for the rules at most.
    sample_size: int
    max_rule_rows: int
    full_projection: Projection
    #: The rows on all usable columns, unless they are all kept, and then on the kept ones.
    pictures: list[RowPicture]

    @property
    def has_clusters(self) -> bool:
        return self.initial.cluster_count > 1

    @staticmethod
    def get_effect_shade(effect: float) -> int:
        return get_shade(effect / MAX_EFFECT)


def build_clustering_view(
    clustering: Clustering, prepared: PreparedTable, origin: Origin, page_fraction: float
) -> ClusteringView:
    """The levels get ``page_fraction`` of a page's byte budget."""
    selection, levels = clustering.selection, choose_levels(clustering, page_fraction)
    start = [level.clustering is clustering for level in levels].index(True)
    finest = levels[-1].clustering
    unused, rules = None, [list[Rule | None]()]
    if levels[start].cluster_count > 1:
        row_segments = predict_labels(finest, prepared)
        source = RowSource(
            selection, prepared.table, prepared.roles.external_batches, prepared.weights
        )
        unused = UnusedColumns.from_table(finest, source, prepared, row_segments)
        rules = find_level_rules(levels, start, source, row_segments)
    else:
        row_segments = np.broadcast_to(finest.leaf_labels[0], prepared.table.n_rows)
    segments = take_sample(row_segments, prepared)
    full, kept = project_rows(prepared), project_rows(prepared, selection.indices)
    projections = [kept] if kept.column_count >= full.column_count else [full, kept]
    pictures = [RowPicture.from_projection(projection, segments) for projection in projections]
    # Colours that repeat at the initial level would also repeat among its few coarse unions.
    colours = assign_colours(levels, start if clustering.n_clusters <= len(COLOURS) else 0)
    blocks = arrange_blocks(levels)
    divisions = [[], *(find_divisions(*pair) for pair in pairwise(levels))]
    views = []
    for index, level in enumerate(levels):
        cut, labels = level.clustering, map_labels(level.segment_labels, segments)
        views.append(
            LevelView(
                clustering=cut,
                cluster_count=level.cluster_count,
                noun=get_cluster_noun(cut),
                verdict=build_clustering_verdict(cut),
                descriptions=describe_clusters(cut),
                colours=list(map(_format_colour_classes, colours[index])),
                blocks=blocks[index],
                divisions=divisions[index],
                shapes=[picture.build_shapes(level.segment_labels) for picture in pictures],
                profile=build_profile(cut, prepared, labels) if unused else None,
                unused_profile=unused.build_profile(level) if unused else None,
                rules=rules[index],
                label_command=build_label_command(clustering, origin, level.cluster_count),
            )
        )
    ranks = {name: rank for rank, name in enumerate(selection.kept_names)}
    return ClusteringView(
        clustering=clustering,
        levels=views,
        initial=views[start],
        column_names=sorted(
            get_used_names(clustering), key=lambda name: ranks.get(name, len(ranks))
        ),
        candidate_count=count_candidates(selection),
        unused_count=unused.column_count if unused else 0,
        profiled_names=selection.parameters.get("profile", []),
        sample_size=len(prepared.sampled_rows),
        max_rule_rows=MAX_RULE_ROWS,
        full_projection=full,
        pictures=pictures,
    )


def _format_colour_classes(index: int) -> str:
    """Each second pass through the palette has square markers."""
    cycle, colour = divmod(index, len(COLOURS))
    return f"c{colour}{' square' * (cycle % 2)}"
