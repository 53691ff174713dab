"""Text representations of dates and missing values, in both files and frames."""

import re
from collections.abc import Collection

#: Texts that denote a missing value in a column of any type.
MISSING_MARKERS = ["NA", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
#: May be a month in another language. It counts only beside a year or matching separators.
_WORD = r"[a-z]{3,9}"
_YEAR = r"(?:19|20)\d\d"
_YEAR_MONTH = r"\d{4}[-/.](?:0?[1-9]|1[0-2])"
_DATE = (
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){1,2}"
    rf"|\d\d?[-. ]+{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
    rf"|\d\d?[-/. ]+(?:\d\d?|{_WORD})[-/. ]{_YEAR}|\d\d?([-/.]){_WORD}\3\d\d"
    rf"|{_WORD} \d\d?, {_YEAR}"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d:?\d\d))?"
# Any suffix may follow a date: times, zones and weekdays have too many formats to list.
_DATE_OR_TIME = re.compile(rf"(?:{_DATE})(?:[t ,].*)?|{_YEAR_MONTH}|{_TIME}", re.IGNORECASE)


def are_dates(texts: Collection[str]) -> bool:
    """Test whether most of a column's texts are dates or times of day.

    >>> are_dates(["2024-01-31", "31/1/24 9:30", "unknown"]), are_dates(["1-5", "6-10"])
    (True, False)
    """
    return 2 * sum(bool(_DATE_OR_TIME.fullmatch(text)) for text in texts) > len(texts)
