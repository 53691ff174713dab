"""Segment a raw customer file, explain the segments, and check next month's file for drift."""

from importlib.resources import files

import polars as pl

import colsift

path = str(files("colsift") / "data" / "customers.csv")  # has IDs, text and missing cells
segments = colsift.cluster(path, min_cluster_size=0.05)
segments = segments.rename_clusters({0: "Regulars", 1: "Families", 2: "Seniors"})
print(segments, segments.extract_rules(path), sep="\n\n")
segments.write_profile(path, "profile.xlsx")
segments.apply(path, "labelled.csv", names=True, probabilities=True)
segments.save("segments.json")

# Simulate next month's file, in which the channel "web" was renamed.
pl.read_csv(path).with_columns(pl.col("channel").replace("web", "online")).write_csv("next.csv")

drift = colsift.load("segments.json").check_drift("next.csv")
print(drift)
