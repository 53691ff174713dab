"""A survey with three known segments, which has every kind of encoding."""

import numpy as np
import polars as pl

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def make_survey(row_count=600, seed=0):
    rng, segment = np.random.default_rng(seed), np.arange(row_count) % 3

    def draw_levels(levels):
        codes = np.where(rng.random(row_count) < 0.7, segment, rng.integers(3, size=row_count))
        return np.array(levels)[codes]

    def draw_numbers(means):
        return np.array(means)[segment] + rng.normal(size=row_count)

    ticks = rng.random((row_count, 6)) < np.where(np.arange(6) // 2 == segment[:, None], 0.8, 0.15)
    options, colors = (
        np.array(["Art", "Golf", "Jazz", "Tea", "Yoga", "Zoo"]),
        draw_levels([0, 1, 2]),
    )
    return pl.DataFrame(
        {
            "age": np.where(rng.random(row_count) < 0.05, -99, 40 + draw_numbers([0, 2, 4])),
            "spend": np.exp(draw_numbers([3, 5, 4])).round(2),
            "debt": -np.exp(draw_numbers([5, 3, 4])).round(2),
            "owns_car": np.where(segment > 0, "Yes", "No"),
            "distance": pl.Series(draw_numbers([np.nan, 10, 13])).fill_nan(None),
            "brand": np.where(segment > 0, draw_levels(["Fiat", "Kia", "Škoda"]), None).tolist(),
            "opinion": np.array(AGREEMENT)[segment + rng.integers(3, size=row_count)],
            "hobbies": [";".join(options[row]) or None for row in ticks],
            "newsletter": np.where(draw_levels([True, False, False]), "Subscribed", None).tolist(),
            "loyal": np.where(draw_levels([False, True, False]), 1, None).tolist(),
            "autopay": draw_levels([False, False, True]),
            "zone": draw_levels([10, 20, 30]),
            "city": draw_levels(["New York", "L'Aquila", "Москва"]),
            **{f"color_{name}": 1 * (colors == code) for code, name in enumerate("rgb")},
        }
    )
