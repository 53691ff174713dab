"""A mixed table with three known segments, for the tests of every stage."""

import numpy as np
import polars as pl

#: The columns that depend on the segment.
TELLING = {"age", "spend", "plan", "channel", "autopay"}


def segments(n_rows):
    return np.arange(n_rows) % 3


def customers(n_rows=600, seed=0):
    # Each column has a separate random stream, so that the first rows are the same at any length.
    streams = iter(np.random.default_rng(seed).spawn(16))
    segment = segments(n_rows)

    def draw_levels(levels):
        """Draw the segment's level in 90% of the rows, and a random level in the rest."""
        random_codes = next(streams).integers(3, size=n_rows)
        return np.array(levels)[np.where(next(streams).random(n_rows) < 0.9, segment, random_codes)]

    age = np.array([25, 45, 70])[segment] + 4 * next(streams).normal(size=n_rows)
    spend = np.exp(np.array([3, 7, 5])[segment] + 0.35 * next(streams).normal(size=n_rows))
    return pl.DataFrame(
        {
            "customer": [f"C{row:06}" for row in range(n_rows)],
            "age": age.round(1),
            "spend": spend.round(2),
            "plan": draw_levels(["Basic", "Family", "Senior"]),
            "channel": draw_levels(["app", "web", "shop"]),
            "autopay": draw_levels([False, True, True]),
            "region": next(streams).choice(["North", "South", "East", "West"], n_rows),
            "height": next(streams).normal(170, 9, n_rows).round(1),
            "remark": [f"called about order {row}" for row in range(n_rows)],
        }
    )
