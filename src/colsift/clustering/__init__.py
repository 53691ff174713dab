"""The clustering engine: generate many partitions, describe each without labels, and rank them.

In reading order:

1. `fitting` runs the steps below for one `Dataset`.
2. `sample` holds the fitted rows on the `variables`, and `views` their graphs and `communities`.
3. `families` generate partitions, with `hierarchy`, `em` and `naive_bayes`.
4. `candidates` pools the distinct partitions that satisfy the user's constraints, less `slices`.
5. `descriptors` turn each candidate into numbers, and `ranking` chooses one from those.
6. `scorer_fitting` fits a `Scorer` that reproduces the choice, and that labels every row.
   `size_floor` moves its borders if a cluster is too small but their number is given.
7. `separation` and `stability` measure the clusters, which `records` describes.
8. `misfits` collects the rows of the whole table that fit badly. `rare_search` finds groups in
   them, and `rare` adds those to the fit.
"""
