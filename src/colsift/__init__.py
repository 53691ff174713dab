"""colsift: which columns of an unlabelled table to keep for clustering, why, and the clusters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from colsift._version import __version__

if TYPE_CHECKING:
    from colsift.api import cluster as cluster
    from colsift.api import compare as compare
    from colsift.api import find_clusterings as find_clusterings
    from colsift.api import load as load
    from colsift.api import method_options as method_options
    from colsift.api import report as report
    from colsift.api import select as select
    from colsift.clustering.records import Cluster as Cluster
    from colsift.errors import InputError as InputError
    from colsift.estimators.clusterer import StructureClusters as StructureClusters
    from colsift.estimators.selectors import FSelect as FSelect
    from colsift.estimators.selectors import MethodSelect as MethodSelect
    from colsift.estimators.selectors import StructureSelect as StructureSelect
    from colsift.io.read_options import ReadOptions as ReadOptions
    from colsift.monitoring.drift import DriftReport as DriftReport
    from colsift.preprocessing.reasons import Column as Column
    from colsift.preprocessing.reasons import Reason as Reason
    from colsift.reporting.plots import plot_clusters as plot_clusters
    from colsift.reporting.plots import plot_comparison as plot_comparison
    from colsift.reporting.plots import plot_correlations as plot_correlations
    from colsift.reporting.plots import plot_curve as plot_curve
    from colsift.reporting.plots import plot_evidence as plot_evidence
    from colsift.reporting.plots import plot_overlap as plot_overlap
    from colsift.reporting.plots import plot_rows as plot_rows
    from colsift.reporting.plots import plot_scores as plot_scores
    from colsift.reporting.tree_plot import plot_tree as plot_tree
    from colsift.results.clustering import Clustering as Clustering
    from colsift.results.comparison import Comparison as Comparison
    from colsift.results.selection import Selection as Selection

# Each module is imported on first use, so that only the estimators pay for importing scikit-learn.
_MODULE_BY_NAME = {
    "select": "api",
    "cluster": "api",
    "find_clusterings": "api",
    "compare": "api",
    "load": "api",
    "method_options": "api",
    "report": "api",
    "plot_scores": "reporting.plots",
    "plot_curve": "reporting.plots",
    "plot_evidence": "reporting.plots",
    "plot_correlations": "reporting.plots",
    "plot_rows": "reporting.plots",
    "plot_clusters": "reporting.plots",
    "plot_comparison": "reporting.plots",
    "plot_overlap": "reporting.plots",
    "plot_tree": "reporting.tree_plot",
    "InputError": "errors",
    "Selection": "results.selection",
    "Clustering": "results.clustering",
    "Cluster": "clustering.records",
    "DriftReport": "monitoring.drift",
    "StructureClusters": "estimators.clusterer",
    "Comparison": "results.comparison",
    "Column": "preprocessing.reasons",
    "Reason": "preprocessing.reasons",
    "ReadOptions": "io.read_options",
    "StructureSelect": "estimators.selectors",
    "FSelect": "estimators.selectors",
    "MethodSelect": "estimators.selectors",
}

__all__ = ["__version__", *_MODULE_BY_NAME]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'colsift' has no attribute {name!r}")
    return getattr(import_module(f"colsift.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
