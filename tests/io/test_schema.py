import numpy as np
import pytest

from colsift import InputError
from colsift.io.schema import Schema, make_unique_names


def build_schema(*names):
    return Schema(names, np.ones(len(names), bool), *np.zeros((3, len(names)), bool))


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["a", "a", "a"], ("a", "a.1", "a.2")),
        ([None, " ", "x0"], ("x0.1", "x1", "x0")),
        ([1, "1", 2.5], ("1", "1.1", "2.5")),
    ],
)
def test_unique_names_changes_only_blank_and_duplicate_names(given, names):
    assert make_unique_names(given) == names


def test_normalized_name_matches_unless_ambiguous():
    schema = build_schema("Class ", "caf\u00e9", "ph", "pH")
    assert list(map(schema.get_position, ["CLASS", "cafe\u0301", "ph", "pH", 1])) == [0, 1, 2, 3, 1]
    with pytest.raises(InputError, match="no column 'PH'"):
        schema.get_position("PH")
