import json

import pandas as pd
import pytest

from colsift import InputError
from tests.io.support import NAN, get_cells, get_numbers, read

RECORDS = [
    {"name": "NaN Li", "day": "2024-01-31", "size": {"a": 1, "b": 7}, "v": [1, 2], "ok": True},
    {"name": "Bo", "day": "2024-02-01", "size": {"a": NAN}, "v": [3, 5], "ok": False},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("name", ["table.jsonl", "table.txt"])
@pytest.mark.parametrize(
    "text", [LINES, "\ufeff" + LINES.replace("\n", "\r\n\r\n"), json.dumps(RECORDS, indent=2)]
)
def test_records_with_missing_values_nested_fields_and_lists(save, text, name):
    table = read(save(text, name))
    assert get_numbers(table) == {
        "size.a": [1, None],
        "size.b": [7, None],
        "v_0": [1, 3],
        "v_1": [2, 5],
        "ok": [1, 0],
    }
    assert get_cells(table, "name") == ["NaN Li", "Bo"]
    assert table.schema.text.nonzero()[0].tolist() == [0]


def test_types_and_keys_come_from_every_line(save):
    table = read(save('{"a": 1}\n' * 500 + '{"a": 2.5, "b": 3}\n'))
    assert [values[-1] for values in get_numbers(table).values()] == [2.5, 3]


def test_quoted_numbers_are_numeric_and_string_lists_are_not_text(save):
    table = read(save('{"a": "1.5", "tags": ["p"]}\n{"a": "n/a", "tags": []}\n{"a": 4}\n'))
    assert get_numbers(table) == {"a": [1.5, None, 4]}
    assert not table.schema.text.any()


def test_truncated_line_is_rejected(save):
    with pytest.raises(InputError, match="Line 2 is not valid JSON"):
        read(save(LINES[:-9]))


@pytest.mark.parametrize("orient", ["columns", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_single_object_is_rejected_with_a_working_hint(save, orient, indent):
    frame = pd.DataFrame({"a": [1.5, 2], "b": [7, 3]})
    with pytest.raises(InputError, match="orient='records', lines=True"):
        read(save(frame.to_json(orient=orient, indent=indent)))
    assert get_numbers(read(save(frame.to_json(orient="records", lines=True)))) == frame.to_dict(
        "list"
    )
