"""Reports in Chromium: at a phone's viewport size, and printed."""

import csv
import io
import re
from contextlib import chdir

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from sklearn.datasets import load_wine

import colsift
from colsift.cli import main

SPECIAL_NAMES = [
    "cost $^$ x",
    "</script><script>alert(1)</script>",
    "</textarea>",
    "[bold]",
    "=1+1",
    "a\x1bb",
    "漢字",
]
FORMULA_NAMES = ["=1+1", '"=2+2"', "-a, b", " @SUM(A1)"]
WINE = load_wine()
#: In CSS pixels, without the 12 mm side margins of print.css.
PRINTABLE_WIDTHS = {"A4": 703, "Letter": 725}


def make_wine_frame(names):
    return pl.DataFrame(WINE.data, schema=list(names), orient="row")


@pytest.fixture(scope="module")
def variance_report(tmp_path_factory):
    """A selection with special names, a constant column and names that contain "ash"."""
    frame = make_wine_frame([*SPECIAL_NAMES, "Ash", "ash_weight", *"klm", "potash"])
    path = tmp_path_factory.mktemp("variance") / "r.html"
    options = {"keep": SPECIAL_NAMES[:3], "n_features": 5, "report": path}
    return colsift.select(frame.with_columns(same=1), "variance", **options), path


@pytest.fixture(scope="module")
def grid_report(tmp_path_factory):
    """Sixteen clusters, whose means span several magnitudes, in columns named like formulas."""
    centres = np.indices((2, 2, 2, 2)).reshape(4, -1).T * [20, 20, 20, -20]
    values = np.random.default_rng(0).normal(np.repeat(centres, 20, axis=0)) * [1, 0.01, 1e5, 1]
    frame = pl.DataFrame(values, FORMULA_NAMES, orient="row")
    path = tmp_path_factory.mktemp("grid") / "r.html"
    clustering = colsift.cluster(
        frame.with_columns(same=1), n_clusters=16, n_features=4, report=path
    )
    return clustering, frame, path


def get_listing_cells(page, column_number):
    return page.locator(f"#listing td:nth-child({column_number})").all_inner_texts()


def read_clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")


def test_column_names_are_escaped(open_report, variance_report):
    selection, path = variance_report
    assert "<script>" not in selection._repr_html_()
    page = open_report(path)
    expected = [name.replace("\x1b", r"\x1b") for name in SPECIAL_NAMES]
    assert get_listing_cells(page, 2)[: len(expected)] == expected
    assert page.input_value("#kept-python") == repr(selection.kept)


def test_only_the_last_copy_button_says_copied_and_only_briefly(open_report, variance_report):
    selection, path = variance_report
    page = open_report(path)
    page.clock.install()
    buttons = page.locator("#kept button")
    buttons.first.click()
    assert read_clipboard(page).splitlines() == selection.kept
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    buttons.first.dispatch_event("click")
    buttons.last.dispatch_event("click")
    assert buttons.all_inner_texts() == ["Copy", "Copied"]
    assert read_clipboard(page) == repr(selection.kept)
    page.clock.run_for(2500)
    assert buttons.all_inner_texts() == ["Copy", "Copy"]


def test_search_matches_names_statuses_and_reasons(open_report, variance_report):
    selection, path = variance_report
    page = open_report(path)
    page.fill("#search", "ash")
    assert get_listing_cells(page, 2) == ["Ash", "ash_weight", "potash"]
    page.fill("#search", "kept")
    assert set(get_listing_cells(page, 2)) == set(selection.kept)
    page.fill("#search", "Dropped")
    assert len(get_listing_cells(page, 2)) == 14 - 5
    page.fill("#search", "low score")
    assert get_listing_cells(page, 3) == ["low-score"] * 8


def test_sorting_applies_to_all_search_results(open_report, variance_report):
    selection, path = variance_report
    page = open_report(path)
    page.fill("#search", "ash")
    columns = [column for column in selection.columns if "ash" in column.name.lower()]
    expected = [column.name for column in sorted(columns, key=lambda column: -column.score)]
    assert expected[0] != "Ash"
    page.get_by_role("button", name="Score").click()
    assert get_listing_cells(page, 2) == expected
    page.get_by_role("button", name="Score").click()
    assert get_listing_cells(page, 2) == expected[::-1]


def test_back_restores_the_search_and_its_results(open_report, variance_report):
    page = open_report(variance_report[1])
    page.fill("#search", "potash")
    page.locator("header").get_by_role("link", name="constant").click()
    assert get_listing_cells(page, 2) == ["same"]
    expect(page.locator("#search")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#search")).to_have_value("potash")
    assert get_listing_cells(page, 2) == ["potash"]
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#search")).to_have_value("potash")
    assert get_listing_cells(page, 2) == ["potash"]


def test_touch_targets_are_44_pixels_high(open_report, variance_report):
    targets = open_report(variance_report[1]).locator(
        "a:visible, button:visible, #search, #tree label"
    )
    heights = targets.evaluate_all("all => all.map(one => one.getBoundingClientRect().height)")
    assert len(heights) > 15
    assert min(heights) >= 44


def test_phone_layout_keeps_names_whole_and_sorts_low_scores_first(open_report, tmp_path):
    path = tmp_path / "r.html"
    selection = colsift.select(make_wine_frame(WINE.feature_names), "laplacian", report=path)
    page = open_report(path)
    count_lines = "cell => cell.offsetHeight / parseFloat(getComputedStyle(cell).lineHeight)"
    names = page.locator("td.main.name:not(#clusters *, #rules *)").all()
    wrapped = {cell.inner_text() for cell in names if round(cell.evaluate(count_lines)) != 1}
    assert len(names) > 13
    assert wrapped <= {max(WINE.feature_names, key=len)}
    for table in page.locator(".scrolls:has(.stacks)").all():
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
    page.get_by_role("button", name="Score").click()
    scores = sorted(column.score for column in selection.columns)
    assert list(map(float, get_listing_cells(page, 4))) == pytest.approx(scores, rel=1e-3)


def test_long_names_wrap_at_word_boundaries_and_numbers_stay_aligned(open_report, tmp_path):
    names = [f"{name.upper()}_OF_THE_SAMPLE".replace("/", "_") for name in WINE.feature_names]
    colsift.cluster(make_wine_frame(names), report=tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    broken_words = page.evaluate("""[...document.querySelectorAll(".name")].flatMap((cell) =>
        [...cell.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).flatMap((text) =>
            [...text.data.matchAll(/[A-Z]+/g)].filter((word) => {
                const range = new Range();
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                return range.getClientRects().length > 1;
            }).map(String)))""")
    assert broken_words == []
    for section in "#clusters", "#kept":
        edges = page.evaluate(f"""[...document.querySelectorAll("{section} tr")].map((row) =>
            [...row.querySelectorAll(".number")].map((td) => td.offsetLeft + td.offsetWidth))""")
        assert edges[0]
        assert edges[1:] == [pytest.approx(edges[0], abs=8)] * (len(edges) - 1)


def test_clustering_page_counts_its_columns_and_hints_at_overflow(open_report, grid_report):
    page = open_report(grid_report[2])
    expect(page.get_by_text("Found in 4 of 5 columns")).to_be_in_viewport()
    expect(page.locator("#profile .scroll-hint")).to_be_visible()
    assert page.locator(".scroll-hint:visible:not([data-exports] *)").count() == 0


def test_profile_exports_named_cells_without_formulas(open_report, grid_report):
    clustering, frame, path = grid_report
    page = open_report(path)
    page.get_by_role("button", name="Copy table").first.click()
    copied = read_clipboard(page)
    header, sizes, *rows = cells = list(csv.reader(io.StringIO(copied), delimiter="\t"))
    names = [
        f"Cluster {label}: {cluster.name}" for label, cluster in enumerate(clustering.clusters)
    ]
    assert header == ["Column", "Whole table", *names]
    assert sizes == ["Rows", "320", *["20"] * 16]
    assert {row[0] for row in rows} == {"'=1+1", '"=2+2"', "'-a, b", "' @SUM(A1)"}
    for title, *texts in rows:
        values = frame[title.removeprefix("'")].to_numpy()
        means = [values.mean(), *(values[clustering.labels == label].mean() for label in range(16))]
        assert list(map(float, texts)) == pytest.approx(means, abs=np.ptp(values) / 200)
        assert len({len(text.partition(".")[2]) for text in texts}) == 1

    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").first.click()
    assert list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines())) == cells

    page.locator("#kept button").first.click()  # replace the clipboard's contents
    page.locator("#profile .scrolls table").select_text()
    page.keyboard.press("Control+C")
    assert read_clipboard(page) == copied


@pytest.mark.parametrize("paper", PRINTABLE_WIDTHS)
def test_every_cluster_prints_in_colour_within_the_page(open_report, grid_report, paper):
    page = open_report(grid_report[2])
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTABLE_WIDTHS[paper], "height": 1000})
    headings = page.locator("#profile thead .name:visible").all_inner_texts()
    assert [int(heading.split(":")[0]) for heading in headings] == list(range(16))
    boxes = page.locator(":is(th, td, img, svg, pre):visible")
    right_edge = boxes.evaluate_all(
        "all => Math.max(...all.map(one => one.getBoundingClientRect().right))"
    )
    assert right_edge <= PRINTABLE_WIDTHS[paper]
    expect(page.locator(".profile td[class]:visible").first).to_have_css(
        "print-color-adjust", "exact"
    )
    for figure in page.locator("img, svg, .profile:visible").all():
        expect(figure).to_have_css("break-inside", "avoid")


def test_wide_selection_opens_with_the_cluster_count_and_a_caution(open_report, tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 200))
    values[:, :20] += 4 * (np.arange(60) % 2)[:, None]
    colsift.select(values, report=tmp_path / "r.html")
    lead = open_report(tmp_path / "r.html").locator(".lead")
    expect(lead).to_be_in_viewport(ratio=1)
    assert "the rows form 2 clusters" in lead.inner_text()
    assert "caution: the columns were chosen from 200 on only 60 rows" in lead.inner_text()


def test_noise_page_of_the_command_names_no_python_argument(open_report, tmp_path):
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 5))).write_csv()
    with chdir(tmp_path):
        CliRunner().invoke(main, ["cluster", "-", "--report", "r.html"], input=noise)
    page = open_report(tmp_path / "r.html")
    assert page.inner_text("h1") == "No clusters found"
    assert "--n-clusters" in page.inner_text("header")
    assert not re.search(r"n_clusters|n_features|\w\(\)", page.inner_text("body"))
    count_lines = "options => options.map(option => option.getClientRects().length)"
    assert set(page.locator("code .option").evaluate_all(count_lines)) == {1}
    page.locator("#repeat button").click()
    assert re.fullmatch(r"colsift cluster - .*--report r\.html", read_clipboard(page))


def test_comparison_does_not_recommend_the_label(open_report, tmp_path):
    frame = make_wine_frame(WINE.feature_names).with_columns(cultivar=WINE.target)
    options = {"label": "cultivar", "keep": "cultivar", "report": tmp_path / "r.html"}
    comparison = colsift.compare(frame, ["pfa", "variance"], n_features=4, **options)
    page = open_report(tmp_path / "r.html")
    kept = comparison.selections[comparison.recommended].kept
    assert page.input_value("#kept-lines").split() == [name for name in kept if name != "cultivar"]
    assert "cultivar" not in page.inner_text("#votes") + page.inner_text("#each")
    method, columns = (page.locator("#each td").nth(index).bounding_box() for index in (0, 1))
    assert method["y"] + method["height"] <= columns["y"] + 1
