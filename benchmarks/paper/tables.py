"""Format the results as Markdown tables, numbered as in the paper."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import stats

from benchmarks.paper.experiment import (
    ALL_COLUMNS,
    PAPER_COLUMNS,
    PAPER_SELECTORS,
    PROPOSED,
    Result,
)
from benchmarks.paper.significance import (
    Purities,
    compute_mean_ranks,
    count_wins_draws_losses,
    run_friedman_test,
    run_paired_t_test,
)


def format_sections(results: Sequence[Result], published: Purities | None) -> Iterator[str]:
    measured = {name: np.array([r.purity[name] for r in results]) for name in results[0].purity}
    yield _format_purities(results, measured)
    yield from _format_statistics(measured, "")
    yield _format_table(
        "Table 4. Seconds to select",
        ["Table", *results[0].seconds],
        ([r.name, *(f"{seconds:.4f}" for seconds in r.seconds.values())] for r in results),
    )
    yield _format_variability(results)
    if published:
        yield _format_differences(measured, published)
        yield from _format_statistics(published, ", from the published figures of the same tables")


def _format_purities(results: Sequence[Result], measured: Purities) -> str:
    rows = [(r.name, r.reduction, *r.purity.values()) for r in results]
    rows.append(("Mean", np.mean([r.reduction for r in results]), *map(np.mean, measured.values())))
    return _format_table(
        "Table 2. Purity, %",
        ["Table", "Reduction, %", *measured],
        ([name, *(f"{value:.1f}" for value in values)] for name, *values in rows),
    )


def _format_statistics(purities: Purities, title_suffix: str) -> Iterator[str]:
    yield _format_table(
        f"Table 2a. Paired t-tests against all columns{title_suffix}",
        ["Method", "t", "p"],
        (
            [name, *_format_test(*run_paired_t_test(values, purities[ALL_COLUMNS]))]
            for name, values in purities.items()
            if name != ALL_COLUMNS
        ),
    )
    # The paper's mean ranks sum to less than 1 + … + 7, so it gives ties their minimum rank.
    paper_ranks = compute_mean_ranks({name: purities[name] for name in PAPER_COLUMNS}, "min")
    overall_ranks = compute_mean_ranks(purities, "average")
    yield _format_table(
        f"Table 3a. Means{title_suffix}",
        ["Method", "Purity, %", "Rank of seven, ties at best", "Rank of all, ties averaged"],
        (
            [
                name,
                f"{values.mean():.2f}",
                f"{paper_ranks[name]:.2f}" if name in paper_ranks else "",
                f"{overall_ranks[name]:.2f}",
            ]
            for name, values in purities.items()
        ),
    )
    yield _format_pairwise_counts(purities, title_suffix)
    # PROPOSED is the maximum of two other columns, so it would be significant by construction.
    label_free = tuple(name for name in purities if name != PROPOSED)
    rows = []
    for group in dict.fromkeys([PAPER_SELECTORS, (*PAPER_SELECTORS, ALL_COLUMNS), label_free]):
        statistic, p_value = run_friedman_test({name: purities[name] for name in group})
        rows.append([", ".join(group), *_format_test(statistic, p_value)])
    yield _format_table(f"Friedman test{title_suffix}", ["Among", "χ²", "p"], rows)


def _format_pairwise_counts(purities: Purities, title_suffix: str) -> str:
    names, rows = list(purities), []
    for index, name in enumerate(names[:-1]):
        cells = [
            " / ".join(map(str, count_wins_draws_losses(purities[name], purities[other])))
            for other in names[index + 1 :]
        ]
        rows.append([name, *[""] * index, *cells])
    title = f"Table 3b. Wins / draws / losses of each row{title_suffix}"
    return _format_table(title, ["", *names[1:]], rows)


def _format_variability(results: Sequence[Result]) -> str:
    scores = np.concatenate([result.variability for result in results])
    statistics = {
        "Mean": np.mean,
        "Median": np.median,
        "Standard deviation": np.std,
        "Skewness": stats.skew,
        "Excess kurtosis": stats.kurtosis,
        "Maximum": np.max,
    }
    return _format_table(
        "Figure 2. The variability score of every column",
        ["Columns", *statistics],
        [[f"{len(scores):,}", *(f"{compute(scores):.2f}" for compute in statistics.values())]],
    )


def _format_differences(measured: Purities, published: Purities) -> str:
    return _format_table(
        "Differences from the published Table 2, in points of purity",
        ["Method", "Measured", "Published", "Mean difference", "Mean absolute difference"],
        (
            [
                name,
                f"{measured[name].mean():.2f}",
                f"{expected.mean():.2f}",
                f"{(measured[name] - expected).mean():+.2f}",
                f"{np.abs(measured[name] - expected).mean():.2f}",
            ]
            for name, expected in published.items()
        ),
    )


def _format_test(statistic: float, p_value: float) -> list[str]:
    return [f"{statistic:.2f}", f"{p_value:.3f}"]


def _format_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
    return "\n".join([f"## {title}\n", *lines])
