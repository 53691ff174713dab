"""Make tree.png: three levels of the customers example's tree."""

from importlib.resources import files
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

import colsift

customers = pl.read_csv((files("colsift") / "data" / "customers.csv").read_bytes())
figure = Figure(figsize=(11, 3), layout="constrained")
colsift.plot_tree(colsift.cluster(customers), figure.add_subplot(), levels=[2, 3, 5])
figure.savefig(Path(__file__).with_name("tree.png"), dpi=110)
