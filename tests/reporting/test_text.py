"""The terminal text of results."""

import pickle
import re
import subprocess
import sys
from unicodedata import east_asian_width

import numpy as np
import polars as pl
import pytest

import colsift
from colsift.reporting.text_layout import format_wrapped_table, shorten_name
from tests.reporting.support import make_blobs

QUESTIONS = [
    "Thinking about your most recent purchase, how satisfied were you with the delivery time?",
    "Compared with other retailers that you have used, how would you describe our prices overall?",
    "How likely are you to recommend our company to a friend, colleague or family member " * 2,
]


@pytest.fixture(scope="module")
def survey_clustering():
    frame = pl.DataFrame(make_blobs([100, 60, 40], 3), QUESTIONS, orient="row")
    frame = frame.with_columns(pl.nth(0).alias(f"Again: {QUESTIONS[0]}"))
    return colsift.cluster(frame, n_features=3, stability=True, evidence=True)


def test_long_questions_wrap_between_words(survey_clustering):
    vocabulary = set(re.findall(r"\w+", " ".join(["Again", *QUESTIONS])))
    for text in repr(survey_clustering), repr(survey_clustering.selection):
        assert max(map(len, text.splitlines())) <= 100
        assert {"satisfied", "retailers", "recommend"} <= set(text.split())
        adjacent_words = re.findall(r"(\w+) ?…", text) + re.findall(r"… ?(\w+)", text)
        assert adjacent_words
        assert set(adjacent_words) <= vocabulary


@pytest.mark.parametrize("alphabet", ["abc  _", "abcdefgh", "漢字a "])
def test_wrapped_table_fits_and_loses_no_character(alphabet):
    rng = np.random.default_rng(0)
    for length in rng.integers(1, 400, 30):
        name = "x" + "".join(rng.choice(list(alphabet), length))
        lines = format_wrapped_table([["N", "Name"], ["1", name]], wrapped=[1]).splitlines()
        for line in lines:
            assert sum(1 + (east_asian_width(character) == "W") for character in line) <= 100
        assert "".join(lines[1:]).replace(" ", "") == "1" + name.replace(" ", "")
        assert len(shorten_name(name, 24)) <= 24


def test_unpickled_result_keeps_its_display(survey_clustering):
    script = """
import pickle, sys
result = pickle.load(sys.stdin.buffer)
pickle.dump((result._repr_html_(), repr(result)), sys.stdout.buffer)
"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps(survey_clustering)
    )
    assert pickle.loads(output) == (survey_clustering._repr_html_(), repr(survey_clustering))
