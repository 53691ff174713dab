"""The registry of selection methods by name. A method's module is imported on first use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from inspect import unwrap
from typing import TYPE_CHECKING, Any

from colsift.errors import InputError, make_unknown_name_error
from colsift.options import OPTIONS

if TYPE_CHECKING:
    from colsift.selection.protocol import MethodResult

DEFAULT_METHOD = "structure"


@dataclass(frozen=True)
class Method:
    name: str
    #: ``module:function`` within this package.
    location: str
    #: The display name of the values in `MethodResult.scores`.
    score: str
    summary: str
    lower_is_better: bool = False
    #: Whether its function takes a `Dataset`, categories included, instead of numeric `Candidates`.
    takes_categories: bool = False
    #: Whether `colsift.compare` runs it when no methods are named.
    compared_by_default: bool = True

    @property
    def function(self) -> Callable[..., MethodResult]:
        module, name = self.location.split(":")
        function: Callable[..., MethodResult] = getattr(
            import_module(f"colsift.selection.{module}"), name
        )
        return function

    @property
    def defaults(self) -> dict[str, Any]:
        """The default of each option. The options are the function's keyword-only parameters."""
        return dict(unwrap(self.function).__kwdefaults__ or {})

    def filter_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the items of ``options`` that this method accepts."""
        return {name: value for name, value in options.items() if name in self.defaults}

    def resolve_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Validate ``given`` and fill in the defaults. A value of None selects the default."""
        settings = self.defaults
        for name, value in given.items():
            if name in settings and value is not None:
                settings[name] = OPTIONS[name].validate(name, value)
            elif name not in settings:
                accepted = ", ".join(settings) or "none"
                raise InputError(f"{self.name} has no option {name!r}. It takes: {accepted}.")
        return settings


# fmt: off
METHODS: dict[str, Method] = {method.name: method for method in (
    Method("structure", "structure:structure", "relevance",
           "Columns that carry the table's clusters, and as many as that takes.",
           takes_categories=True),
    Method("fselect", "fselect:run_fselect", "winner's score",
           "The paper's method: the better of fselect-vs and fselect-en."),
    Method("fselect-vs", "fselect:run_fselect_vs", "variability",
           "Columns that follow the main principal components, without repeats."),
    Method("fselect-en", "fselect:run_fselect_en", "entropy",
           "Columns whose values spread most evenly, without repeats."),
    Method("pfa", "published.pfa:run_pfa", "distance from centre",
           "One column from each cluster of principal-component loadings.", lower_is_better=True),
    Method("mitra", "published.mitra:run_mitra", "dissimilarity",
           "Columns that stand for their most correlated neighbours."),
    Method("laplacian", "published.laplacian:run_laplacian", "Laplacian score",
           "Columns on which neighbouring rows agree.", lower_is_better=True),
    Method("spec", "published.spec:run_spec", "spectral score",
           "Columns that follow the spectrum of the neighbour graph.", lower_is_better=True,
           compared_by_default=False),
    Method("dash-liu", "published.dash_liu:run_dash_liu", "entropy rise",
           "Columns without which the rows look most disordered."),
    Method("dy-brodley", "published.dy_brodley:run_dy_brodley", "separability",
           "Columns on which a Gaussian mixture is best separated.", compared_by_default=False),
    Method("dense-subgraph", "published.dense_subgraph:run_dense_subgraph",
           "shared information",
           "Columns that share the least information with each other.", lower_is_better=True),
    Method("mcfs", "published.mcfs:run_mcfs", "coefficient",
           "Columns that together predict the neighbour graph's smoothest modes."),
    Method("ndfs", "published.ndfs:run_ndfs", "weight",
           "Columns that predict cluster memberships, learnt along with them."),
    Method("sparse-kmeans", "published.sparse_kmeans:run_sparse_kmeans",
           "between-cluster share",
           "Columns that separate k-means clusters, reweighted in rounds."),
    Method("variance", "published.baselines:select_by_variance", "variance",
           "Columns that vary most in their own units: a baseline."),
    Method("random", "published.baselines:select_randomly", "draw",
           "Columns drawn by the seed: a baseline.", compared_by_default=False),
)}
# fmt: on


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise make_unknown_name_error("method", str(name), METHODS)
    return METHODS[name]
