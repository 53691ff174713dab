"""Score new rows against statistics that were saved at the fit.

In reading order:

1. `rows` samples encoded rows, and finds those without a usable cell.
2. `outliers` measures each row's distance from the nearest group of fitted rows.
3. `statistics` summarises a sample of encoded rows, and defines the saved `Baseline`.
4. `changes` compares two summaries, and lists the differences that are large and significant.
5. `drift` reports those changes, and `input_checks` turns the gross ones into warnings.
"""
