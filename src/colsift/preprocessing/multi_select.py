"""Recognise cells that list several options, such as ``a;c;d`` or ``["a", "c"]``."""

from collections import Counter

from colsift.preprocessing.levels import merge_spellings, normalise_level

#: In order of preference, since an option may itself contain a comma.
_DELIMITERS = (";", "|", "\n", ",")
#: The delimiters of a printed JSON or Python list. Its options lie between pairs of them.
_QUOTES = ('"', "'")
#: The minimum fraction of non-empty cells that list more than one option.
_MIN_LIST_FRACTION = 0.05
#: Options in a smaller fraction of the cells, and those beyond the count, are not encoded.
_MIN_OPTION_FRACTION = 0.01
_MAX_OPTION_COUNT = 50
#: The minimum fraction of all listed items that are encoded options. Free text has fewer.
_MIN_COVERED_FRACTION = 0.7
#: The minimum fraction of options that occur both first and later in a cell. The parts of
#: "Paris, France" or "Yes, often" keep their positions.
_MIN_MOVABLE_FRACTION = 1 / 3


def find_options(level_counts: dict[str, int]) -> tuple[str, list[str]] | None:
    """Return the delimiter and the frequent options of a multi-select column, or None."""
    n_cells = sum(level_counts.values())
    are_printed_lists = all(level[0] + level[-1] == "[]" for level in level_counts)
    for delimiter in _QUOTES * are_printed_lists + _DELIMITERS:
        item_slice = slice(1, None, 2) if delimiter in _QUOTES else slice(None)
        lists = [(level.split(delimiter)[item_slice], n) for level, n in level_counts.items()]
        n_lists = sum(count for items, count in lists if len(items) > 1)
        if n_lists < _MIN_LIST_FRACTION * n_cells:
            continue
        item_counts: Counter[str | None] = Counter()
        first_items, later_items, max_length = set[str | None](), set[str | None](), 0
        for items, count in lists:
            item_counts.update(dict.fromkeys(items, count))
            first_items.update(map(normalise_level, items[:1]))
            later_items.update(map(normalise_level, items[1:]))
            max_length = max(max_length, len(items))
        counts = merge_spellings(item_counts)
        min_count = max(_MIN_OPTION_FRACTION * n_cells, 2)
        options = [item for item, count in counts.items() if count >= min_count][:_MAX_OPTION_COUNT]
        n_movable = len(first_items & later_items & set(map(normalise_level, options)))
        is_decimal_comma = delimiter == "," and max_length == 2 and "".join(options).isdecimal()
        if (
            len(level_counts) > len(options)
            and sum(map(counts.__getitem__, options))
            >= _MIN_COVERED_FRACTION * sum(counts.values())
            and n_movable >= max(_MIN_MOVABLE_FRACTION * len(options), 2)
            and not is_decimal_comma
        ):
            return delimiter, options
    return None
