"""Test data with known clusters, and helpers that extract text from a report."""

import html
import re

import numpy as np


def make_blobs(sizes, column_count):
    """Return three well-separated Gaussian clusters of the given sizes, in label order."""
    centres = np.array([[0, 0, 0], [30, 10, 30], [10, 30, -30]])[:, :column_count]
    return np.random.default_rng(0).normal(np.repeat(centres, sizes, axis=0))


def read_page(path):
    return html.unescape(path.read_text(encoding="utf-8"))


def read_displayed(path):
    """Return the page without the panels that a switch would display."""
    page, count = path.read_text(encoding="utf-8"), 1
    while count:  # from the innermost
        page, count = re.subn("<template>(?:(?!<template>).)*?</template>", "", page, flags=re.S)
    return html.unescape(page)


def strip_tags(markup):
    return " ".join(re.sub("<.*?>", "", markup).split())


def read_section(path, section_id):
    """Return the text of a section, with a space between table cells."""
    (markup,) = re.findall(f'<section id="{section_id}".*?</section>', read_displayed(path), re.S)
    return strip_tags(re.sub("<t[dh]|<br", r" \g<0>", markup))


def read_command(path, section_id="repeat"):
    return re.search(
        f'<section id="{section_id}".*?<pre><code>(.*?)</code>', read_displayed(path), re.S
    )[1]
