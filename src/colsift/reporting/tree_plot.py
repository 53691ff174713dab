"""`plot_tree`, which draws levels of a clustering's tree."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from colsift.errors import InputError
from colsift.reporting.figures.tree import compute_figure_size, draw_tree
from colsift.results.clustering import Clustering


def plot_tree(
    clustering: Clustering, ax: Axes | None = None, *, levels: Iterable[int] | None = None
) -> Axes:
    """Plot levels of the tree side by side, with each cluster's number, name and size.

    A line's width shows its cluster's share of the rows. The clustering's own level is blue.

    Parameters
    ----------
    clustering : Clustering
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new pyplot figure of a size that fits the names.
    levels : list of int, optional
        The cluster counts to draw. By default, ``clustering.suggested_n_clusters``.

    Returns
    -------
    matplotlib Axes

    Raises
    ------
    InputError
        If the tree lacks one of the levels.

    Examples
    --------
    >>> import colsift
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_wine
    >>> clustering = colsift.cluster(load_wine().data)
    >>> ax = colsift.plot_tree(clustering, Figure().add_subplot(), levels=[2, 3])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['2 clusters', '3 clusters']
    """
    cuts = _cut_levels(clustering, levels)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=compute_figure_size(cuts), layout="constrained").add_subplot()
    return draw_tree(ax, cuts, clustering)


def build_tree_figure(clustering: Clustering) -> Figure:
    """Draw the suggested levels without pyplot, which may need a display."""
    cuts = _cut_levels(clustering, None)
    figure = Figure(compute_figure_size(cuts), layout="constrained")
    draw_tree(figure.add_subplot(), cuts, clustering)
    return figure


def _cut_levels(clustering: Clustering, levels: Iterable[int] | None) -> list[Clustering]:
    if not isinstance(clustering, Clustering):
        raise InputError(f"plot_tree takes a Clustering, not a {type(clustering).__name__}.")
    if not (counts := set(clustering.suggested_n_clusters if levels is None else levels)):
        raise InputError(f"levels is empty. Give some, such as {clustering.suggested_n_clusters}.")
    return [clustering.cut_tree(count) for count in sorted(counts)]
