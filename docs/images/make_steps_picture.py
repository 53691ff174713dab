"""Make steps.png: each step of `structure` and `cluster`, computed by the library's code.

The table has three clusters in five columns, one of which duplicates another. Three more columns
are correlated but unimodal, and two are noise.
"""

from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle
from PIL import Image

import colsift
from colsift.io.containers import open_table
from colsift.numerics.components import compute_principal_components
from colsift.numerics.kmeans import fit_divisive_kmeans
from colsift.preprocessing.column_types import prepare_table
from colsift.preprocessing.dataset import Dataset
from colsift.reporting.figures import style
from colsift.structure import gap_test
from colsift.structure.analysis import StructureAnalysis, detect_structure
from colsift.structure.association import compute_association
from colsift.structure.dependence_graph import find_dependent_groups
from colsift.structure.screening import compute_shared_signal
from colsift.structure.separation import get_required_z_score
from colsift.utils.arrays import Floats, Ints

CLUSTER_SIZES = (260, 200, 140)
#: The cluster counts of the four partitions that are drawn.
PARTITION_CLUSTER_COUNTS = (2, 3, 4, 6)
#: Colours in the PNG's palette, which limits the file size.
PALETTE_SIZE = 256


def make_table() -> pl.DataFrame:
    rng, classes = np.random.default_rng(0), np.repeat(range(3), CLUSTER_SIZES)

    def draw_normal(*means: float) -> Floats:
        return rng.normal(np.array(means)[classes])

    weather, height = draw_normal(0, 0, 0), 160 + 4 * draw_normal(0, 5, 0)
    plans = np.where(rng.random(len(classes)) < 0.8, classes, rng.integers(3, size=len(classes)))
    return pl.DataFrame(
        {
            "height": height,
            "inches": (height / 2.54).round(1),
            "age": 30 + 4 * draw_normal(0, 5, 5),
            "income": 9000 * np.exp(0.4 * draw_normal(0, 2, 6)),
            "plan": np.array(["basic", "family", "gold"])[plans],
            **{name: weather + 0.7 * draw_normal(0, 0, 0) for name in ("heat", "sun", "pollen")},
            **{f"noise {number}": draw_normal(0, 0, 0) for number in (1, 2)},
        }
    )


def draw_scales(panel: SubFigure, dataset: Dataset) -> None:
    income = np.array([dataset.names.index("income")])
    assert dataset.scales.log_sign[income].all(), "income is no longer taken on a log scale"
    views = {
        "income, as given": dataset.get_raw_values,
        "as judged: z-scores of its logarithm": dataset.get_z_scores,
    }
    for ax, (title, get_values) in zip(panel.subplots(2), views.items(), strict=True):
        ax.hist(get_values(income)[0], bins=40, color=style.BLUE)
        ax.set(xlabel=title, yticks=[])
        ax.locator_params(axis="x", nbins=4)
        style.open_frame(ax)


def draw_associations(ax: Axes, dataset: Dataset) -> list[Ints]:
    """Draw the association matrix, and return the groups of dependent variables."""
    groups = find_dependent_groups(dataset, compute_shared_signal(dataset))
    linked = np.concatenate(groups)
    order = np.concatenate([linked, np.setdiff1d(range(dataset.n_variables), linked)])
    ax.imshow(compute_association(dataset, order, order), "Blues", vmin=0, vmax=1, aspect="auto")
    for start, group in zip(np.cumsum([0, *map(len, groups)]), groups, strict=False):
        corner, side = (start - 0.5, start - 0.5), len(group)
        ax.add_patch(
            Rectangle(corner, side, side, fill=False, ec=style.ORANGE, lw=3, clip_on=False)
        )
    names = [dataset.names[index] for index in order]
    style.name_ticks(ax.yaxis, names)
    style.name_ticks(ax.xaxis, names, rotation=90)
    ax.spines[:].set_visible(False)
    return groups


def compute_points(dataset: Dataset, variables: Ints) -> Floats:
    values = dataset.get_z_scores(dataset.get_feature_indices(variables))
    return compute_principal_components(values, len(values), np.random.default_rng(0))


def draw_gaps(panel: SubFigure, dataset: Dataset, groups: list[Ints]) -> None:
    """Draw the histogram that the gap test evaluates for each group's two-cluster partition."""
    for ax, group in zip(panel.subplots(len(groups)), groups, strict=True):
        points = compute_points(dataset, group)
        (labels,) = fit_divisive_kmeans(lambda _, points=points: points, [2])
        with patch.object(
            gap_test, "compute_antimode_depth", wraps=gap_test.compute_antimode_depth
        ) as spy:
            test = gap_test.GapTest(points, labels, np.random.default_rng(0))
            (z_score,) = test.compute_z_scores([(0, 1)])
        (counts,), *_, bin_range = spy.call_args.args
        is_gap = z_score >= get_required_z_score(len(points))
        ax.stairs(counts, fill=True, color=style.BLUE if is_gap else style.GREY)
        ax.set_xticks([bin_range.start, bin_range.stop], ["one centre", "the other"])
        names = ", ".join(dataset.names[index] for index in group[:2])
        ax.set_title(f"{names}, …: {'a' if is_gap else 'no'} gap (z = {z_score:.1f})", size=10)
        ax.set_yticks([])
        style.open_frame(ax)


def draw_partitions(panel: SubFigure, analysis: StructureAnalysis) -> None:
    points = compute_points(analysis.features, analysis.signal.ensemble.variables)
    by_count = {
        int(labels.max()) + 1: labels for labels in analysis.signal.ensemble.gap_test_partitions
    }
    for ax, count in zip(panel.subplots(2, 2).flat, PARTITION_CLUSTER_COUNTS, strict=True):
        colours = list(map(style.colour_of, by_count[count]))
        ax.scatter(points[:, 0], points[:, 1], 4, colours, linewidth=0)
        ax.set(xticks=[], yticks=[], xlabel=f"{count} parts")
        ax.spines[:].set_color(style.GREY)


def main() -> None:
    table = make_table()
    analysis = detect_structure(prepare_table(open_table(table)).dataset)
    clustering = colsift.cluster(table)
    dataset = analysis.features
    figure = Figure(figsize=(11, 11), layout="constrained")
    top, middle, bottom = figure.subfigures(3, hspace=0.04)
    panels = [*top.subfigures(1, 3), *middle.subfigures(1, 3), bottom]
    draw_scales(panels[0], dataset)
    groups = draw_associations(panels[1].subplots(), dataset)
    draw_gaps(panels[2], dataset, groups)
    draw_partitions(panels[3], analysis)
    colsift.plot_scores(clustering, panels[4].subplots())
    colsift.plot_curve(clustering, panels[5].subplots())
    left, right = panels[6].subfigures(1, 2)
    colsift.plot_rows(table, clustering, left.subplots())
    profile = colsift.plot_clusters(table, clustering, right.subplots())
    profile.set_xticks(
        range(clustering.n_clusters + 1),
        [*map(str, range(clustering.n_clusters)), "all"],
        rotation=0,
        ha="center",
    )
    titles = (
        "Scales",
        "Links between columns",
        "The gap test",
        "Cuts of the rows",
        "Relevance",
        "Kernel-target alignment",
        "The clusters",
    )
    for number, (panel, title) in enumerate(zip(panels, titles, strict=True), 1):
        panel.suptitle(f"{number}. {title}", x=0.02, ha="left", size=13, weight="bold")
    figure.savefig(png := BytesIO(), dpi=100)
    quantised = Image.open(png).convert("RGB").quantize(PALETTE_SIZE, Image.Quantize.MAXCOVERAGE)
    quantised.save(Path(__file__).with_name("steps.png"), optimize=True)


if __name__ == "__main__":
    main()
