"""Select columns from a CSV file with a title, decimal commas and missing values, unedited."""

from pathlib import Path

import numpy as np

import colsift

# Generate the file: three soil types that differ in pH, clay and carbon.
rng = np.random.default_rng(0)
soil = np.array([[5.2, 12, 4.5], [6.6, 38, 2.4], [7.9, 18, 1.2]])[rng.integers(3, size=240)]
ph, clay, carbon = (soil + rng.normal(0, [0.25, 3, 0.35], soil.shape)).T
lines = ["Soil survey, spring", "", "Sample ID;Date;pH;Clay;Carbon;Humus;Air temp;Wind;Lab"]
for row in range(len(soil)):
    humus = 1.72 * carbon[row]  # a rescaled copy of carbon
    numbers = [ph[row], clay[row], carbon[row], humus, rng.normal(14, 4), rng.gamma(2, 2)]
    cells = ["n/a" if rng.random() < 0.03 else f"{x:.2f}".replace(".", ",") for x in numbers]
    lines.append(";".join([f"{row + 1:04}", f"{row % 28 + 1:02}.04.2026", *cells, "3"]))
Path("soil.csv").write_text("\r\n".join(lines), encoding="cp1252")

# Equivalent to: colsift select soil.csv --keep "Sample ID" --output kept.xlsx --report soil.html
selection = colsift.select("soil.csv", keep="Sample ID")
print(selection)
selection.apply("soil.csv", output="kept.xlsx")
colsift.report("soil.csv", selection, "soil.html")

assert {"pH", "Clay"} < set(selection.kept)
assert not {"Air temp", "Wind"} & set(selection.kept)
