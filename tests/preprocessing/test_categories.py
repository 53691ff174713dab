"""Categories mixed with numbers, from every container type."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import colsift
from colsift.preprocessing.levels import LevelCounts, merge_spellings
from colsift.utils.arrays import merge_all
from tests.customers import TELLING, customers, segments


def index_columns(selection):
    return {column.name: column for column in selection.columns}


def test_informative_categories_are_kept_and_other_text_is_excluded():
    selection = colsift.select(customers())
    columns = index_columns(selection)
    assert set(selection.kept) == TELLING
    assert selection.has_structure
    assert [
        (columns[name].kind, columns[name].reason) for name in ("customer", "region", "remark")
    ] == [
        ("text", "identifier"),
        ("category", "low-score"),
        ("text", "free-text"),
    ]
    assert (columns["age"].kind, columns["autopay"].kind) == ("number", "category")


def test_select_accepts_a_table_without_numbers():
    assert set(colsift.select(customers().select("plan", "channel", "region")).kept) == {
        "plan",
        "channel",
    }


def write_csv(frame, directory):
    frame.write_csv(directory / "t.csv")
    return directory / "t.csv"


def write_parquet(frame, directory):
    frame.write_parquet(directory / "t.parquet", row_group_size=1000)
    return directory / "t.parquet"


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame, _: frame.to_pandas(),
        lambda frame, _: frame.to_pandas().astype({"plan": "category", "region": object}),
        lambda frame, _: frame.lazy(),
        lambda frame, _: frame.to_arrow(),
        lambda frame, _: frame.with_columns(pl.col("plan").cast(pl.Categorical)),
        lambda frame, _: dd.from_pandas(frame.to_pandas(), npartitions=5),
        write_csv,
        write_parquet,
    ],
)
def test_every_container_gives_the_same_selection_and_encoding(convert, tmp_path):
    frame = customers(12_000)
    expected, table = colsift.select(frame), convert(frame, tmp_path)
    actual = colsift.select(table)
    assert actual.kept == expected.kept
    assert [(column.kind, column.reason) for column in actual.columns] == [
        (column.kind, column.reason) for column in expected.columns
    ]
    np.testing.assert_allclose(actual.encode(table), expected.encode(frame), atol=1e-9)


@given(
    st.lists(st.sampled_from(["a", "A ", "b", None, "NA", "1", "1.0"]), min_size=2),
    st.integers(1, 9),
)
def test_level_counts_dont_depend_on_the_batches(cells, size):
    frame, positions = pl.DataFrame({"v": cells}, {"v": pl.String}), np.arange(0, len(cells), 2)
    parts = (
        LevelCounts.from_block(positions, frame[start : start + size], start)
        for start in range(0, len(cells), size)
    )
    merged = merge_all(parts)
    expected = [
        sum(cell in spellings for cell in cells)
        for spellings in (("a", "A "), ("b",), ("1", "1.0"))
    ]
    assert list(merge_spellings(merged.get_spelling_counts(0)).values()) == sorted(
        filter(None, expected), reverse=True
    )
    assert merged.sampled_cells == [cells[::2]]


def test_case_and_padding_make_no_new_levels():
    frame = customers()
    respelled = [
        f" {cell.upper()}  " if row % 4 == 0 else cell for row, cell in enumerate(frame["plan"])
    ]
    assert colsift.select(frame.with_columns(plan=pl.Series(respelled))) == colsift.select(frame)


def test_rare_levels_are_pooled_and_unseen_ones_join_them():
    frame = customers(1200)
    plan = [f"typo {row}" if row % 20 == 0 else cell for row, cell in enumerate(frame["plan"])]
    frame = frame.with_columns(plan=pl.Series(plan))
    selection = colsift.select(frame)
    assert "plan=(other)" in selection.feature_names
    new = frame[:1].with_columns(plan=pl.lit("never seen"))
    np.testing.assert_array_equal(selection.encode(new), selection.encode(frame[:1]))


def test_memory_does_not_grow_with_distinct_strings():
    def measure_peak_bytes(n_rows):
        frame = pl.DataFrame({"x": np.sin(np.arange(n_rows))}).with_columns(
            key=pl.format("k{}", pl.int_range(n_rows))
        )
        tracemalloc.start()
        try:
            assert index_columns(colsift.select(frame))["key"].reason == "identifier"
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_bytes(1_000_000) < measure_peak_bytes(200_000) + 10e6


def test_every_kind_survives_saving(tmp_path):
    selection = colsift.select(customers().with_columns(day=pl.date(2024, 1, 1)))
    selection.save(tmp_path / "s.json")
    kinds = {column.kind for column in colsift.load(tmp_path / "s.json").columns}
    assert kinds == {"number", "category", "text", "other"}


def test_dates_written_as_text_are_not_categories():
    frame = customers().with_columns(
        month=pl.Series([f"2024-0{segment + 1}-01" for segment in segments(600)])
    )
    assert index_columns(colsift.select(frame))["month"].reason == "not-numeric"


@pytest.mark.parametrize(
    "spelling",
    [
        "2024.0{}",
        "0{} 01 2024",
        "0{}/Jan/2024",
        "0{}/Jan/24",
        "0{}.Jan.2024",
        "{} Dezember 2024",
        "0{}-Okt-24",
        "Enero {}, 2024",
        "2024-01-0{} 09:30 EST",
        "2024-01-0{} 09:30:00+01",
        "2024-01-0{}T09",
        "2024-01-0{} (Wed)",
        "0{}/01/2024 9h30",
    ],
)
def test_dates_in_other_spellings_are_not_categories(spelling):
    frame = customers().with_columns(
        when=pl.Series([spelling.format(segment + 1) for segment in segments(600)])
    )
    assert index_columns(colsift.select(frame))["when"].reason == "not-numeric"


@pytest.mark.parametrize("spelling", ["{} pack 330 ml", "{} pack 12", "{}-9"])
def test_sizes_and_ranges_are_not_dates(spelling):
    frame = customers().with_columns(
        size=pl.Series([spelling.format(segment + 1) for segment in segments(600)])
    )
    assert index_columns(colsift.select(frame))["size"].kind == "category"


def test_numbers_can_be_declared_codes_and_categories_turned_off():
    frame = customers().with_columns(
        pl.col("plan").replace_strict({"Basic": 7, "Family": 1, "Senior": 3})
    )
    coded = colsift.select(frame, categorical=["plan"])
    assert (index_columns(coded)["plan"].kind, index_columns(coded)["plan"].kept) == (
        "category",
        True,
    )
    assert {"plan=7", "plan=1", "plan=3"} <= set(coded.feature_names)
    assert (
        index_columns(colsift.select(frame, categorical=False))["channel"].reason == "not-numeric"
    )


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("n_features", [None, 2, 5])
def test_dummies_are_kept_or_dropped_together(drop_first, named, n_features):
    frame = customers().select("age", "spend", "plan", "region", "height").to_pandas()
    frame = pd.get_dummies(frame, drop_first=drop_first)
    selection = colsift.select(frame if named else frame.to_numpy(float), n_features=n_features)
    kept = set(frame.columns[selection.indices])
    for stem in ("plan", "region"):
        dummies = {name for name in frame if name.startswith(stem)}
        assert dummies <= kept or not dummies & kept
    assert len(kept) <= (n_features or 9)
    if n_features is None:
        assert {name.split("_")[0] for name in kept} == {"age", "spend", "plan"}


@pytest.mark.parametrize(
    ("original", "derived"),
    [
        ("plan", pl.col("plan").replace_strict({"Basic": 20, "Family": 10, "Senior": 30})),
        ("plan", pl.col("plan").str.slice(0, 1)),
        (
            "age",
            pl.when(pl.col("age") < 40)
            .then(pl.lit("young"))
            .when(pl.col("age") < 68)
            .then(pl.lit("mid"))
            .otherwise(pl.lit("old")),
        ),
    ],
)
def test_redundancy_is_detected_across_kinds(original, derived):
    columns = index_columns(
        colsift.select(customers().with_columns(derived=derived), keep=original)
    )
    assert (columns["derived"].reason, columns["derived"].partner) == ("redundant", original)


def test_a_published_method_notes_the_omitted_categories():
    selection = colsift.select(customers(), "fselect")
    assert index_columns(selection)["plan"].reason == "not-numeric"
    assert "left out the categories 'plan', 'channel', 'region'" in " ".join(selection.notes)
    with pytest.raises(colsift.InputError, match="ranks only numbers"):
        colsift.select(customers().select("plan", "channel"), "fselect")


@pytest.mark.parametrize(
    "columns", [["plan", "channel", "autopay", "region"], ["plan", "channel", "height", "age"]]
)
def test_labels_evidence_compare_and_the_report_take_categories(columns, tmp_path):
    frame, label = customers().select(columns), segments(600)
    selection = colsift.select(frame, label=label, evidence=True, report=tmp_path / "r.html")
    assert selection.label_scores["kept"]["nmi"] > 0.7
    assert selection.evidence["picked_again"]["plan"] == 1
    assert "channel" in (tmp_path / "r.html").read_text()
    comparison = colsift.compare(frame, ["structure", "variance"], label=label, n_features=2)
    scores = {entry.name: entry.label_scores["nmi"].mean for entry in comparison.entries}
    assert scores["structure"] > scores["variance"] + 0.1


def test_a_number_is_kept_rather_than_its_bins():
    frame = customers().drop("plan")
    bands = np.array(["young", "middle", "old"])[np.digitize(frame["age"], [35, 55])]
    kept = colsift.select(frame.with_columns(band=bands)).kept
    assert "age" in kept
    assert "band" not in kept


def get_levels(frame, name):
    categories = colsift.select(frame, keep=name).encoding.categories
    return set(next(category.levels for category in categories if category.name == name))


def test_genotypes_keep_their_case():
    rng = np.random.default_rng(0)
    alleles = rng.binomial(2, np.where(np.arange(300) % 2, 0.9, 0.1)[:, None], (300, 8))
    frame = pl.DataFrame(np.array(["aa", "Aa", "AA"])[alleles])
    assert get_levels(frame, "column_0") == {"aa", "Aa", "AA"}
    labels = colsift.cluster(frame).labels
    assert len(set(zip(labels, np.arange(300) % 2, strict=True))) == 2


@pytest.mark.parametrize(
    ("spellings", "follows_segments", "level_count"),
    [
        (["mW", "MW", "kW"], True, 3),
        (["us", "US", "de"], False, 2),
        (["Yes", "yes", "No"], True, 2),
        (["M", "m", "F"], True, 2),
        (["North", "NORTH", "South"], True, 2),
    ],
)
def test_case_counts_only_in_codes_whose_rows_differ(spellings, follows_segments, level_count):
    codes = segments(600) if follows_segments else np.arange(600) // 200
    frame = customers().with_columns(code=np.array(spellings)[codes])
    assert len(get_levels(frame, "code")) == level_count


def test_a_mostly_unique_title_is_free_text():
    indices = np.r_[np.arange(200), np.arange(100) % 30]
    frame = customers(300).with_columns(title=pl.Series([f"Song no {index}" for index in indices]))
    assert index_columns(colsift.select(frame))["title"].reason == "free-text"


@pytest.mark.parametrize("name", ["cluster", "cluster.1"])
@pytest.mark.parametrize("labels", [[0, 1, 2], ["Savers", "Spenders", "Retired"]])
def test_the_labels_of_an_earlier_run_are_ignored_unless_kept(name, labels):
    frame = customers().with_columns(pl.Series(name, np.array(labels)[segments(600)]))
    selection = colsift.select(frame)
    assert index_columns(selection)[name].reason == "ignored"
    assert selection.kept == colsift.select(customers()).kept
    assert index_columns(colsift.select(frame, keep=name))[name].score > 0
