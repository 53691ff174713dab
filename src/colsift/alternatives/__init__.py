"""Find several nearly independent groupings of the same rows.

1. `product_model` fits a mixture whose components are the cells of two groupings.
2. `criteria` holds the tests that a grouping must pass. One of them is `bimodality`.
3. `proposals` fits many products, some from `grids`. `factors` chooses the best one that passes.
4. `search` does so from the engine's candidates, and then clusters the residuals for more.
5. `columns` selects the variables of one grouping, and fits its scorer on them.
"""

MAX_GROUPING_COUNT = 3
