"""Choose the table in a file that has several sheets or variables."""

from collections.abc import Sequence

from colsift.errors import InputError, format_names, make_unknown_name_error
from colsift.io.read_options import SHEET_OPTION
from colsift.io.schema import normalize_name


def find_name(noun: str, names: Sequence[str], requested: str) -> str:
    """Find ``requested`` in ``names``, ignoring letter case unless there is an exact match."""
    matches = [name for name in names if normalize_name(name) == normalize_name(requested)]
    if not matches:
        raise make_unknown_name_error(noun, requested, names)
    return requested if requested in matches else matches[0]


def choose_table(noun: str, names: Sequence[str], tables: list[str], requested: str | None) -> str:
    """Return the requested name, or else the only one that holds a table."""
    if requested is not None:
        return find_name(noun, names, requested)
    if len(tables) == 1 or len(names) == 1:
        return (tables or names)[0]
    if not names:
        raise InputError(f"It has no {noun} with data.")
    problem = f"several {noun}s with tables" if tables else f"no {noun} with a table of numbers"
    choices = format_names(tables or names, 20)
    raise InputError(t"It has {problem}. Choose from {choices} with {SHEET_OPTION}.")
