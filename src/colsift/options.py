"""The help text and valid values of every method option.

The defaults are in the methods' signatures. The command line reads this module at start-up, so it
must import no heavy library.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from colsift.errors import InputError


@dataclass(frozen=True)
class Option:
    type: type
    help: str
    #: Describes the valid values, in the error message "<name> must be <expected>".
    expected: str
    is_valid: Callable[[Any], bool]

    def validate(self, name: str, value: Any) -> Any:
        """Return ``value`` as a built-in type, or raise `InputError` if it is invalid."""
        accepted_type = {int: Integral, float: Real}.get(self.type, self.type)
        if (
            isinstance(value, bool)
            or not isinstance(value, accepted_type)
            or not self.is_valid(value)
        ):
            raise InputError(f"{name} must be {self.expected}, not {value!r}.")
        return self.type(value)


def _make_fraction_option(help: str) -> Option:
    return Option(float, help, "above 0 and at most 1", lambda value: 0 < value <= 1)


def make_integer_option(help: str, minimum: int, maximum: int) -> Option:
    expected = f"a whole number from {minimum} to {maximum:,}"
    return Option(int, help, expected, lambda value: minimum <= value <= maximum)


def _make_choice_option(help: str, *choices: str) -> Option:
    expected = " or ".join(map(repr, choices))
    return Option(str, f"{help} One of: {', '.join(choices)}.", expected, choices.__contains__)


OPTIONS: dict[str, Option] = {
    "alpha": _make_fraction_option("Columns that correlate above this are redundant."),
    "beta": _make_fraction_option(
        "Keep as many columns as it takes components to hold this share of variance."
    ),
    "bins": make_integer_option("Equal-width bins per column.", 2, 1000),
    "criterion": _make_choice_option("The ranking function of spec.", "phi1", "phi2", "phi3"),
    "dependence": _make_choice_option(
        "Whether a repeat is linear, monotone or any function.", "pearson", "spearman", "xi"
    ),
    "judge": _make_choice_option(
        "How fselect picks its winner; purity needs a label.", "variance", "purity"
    ),
    "n_clusters": make_integer_option("The number of clusters, if you know it.", 2, 1000),
    "n_neighbors": make_integer_option(
        "Nearest rows that each row is joined to in the graph.", 1, 100
    ),
}

SEED = make_integer_option("The seed of every random step.", 0, 2**32 - 1)
