"""The cluster tree: nested partitions of the rows, of which a `Clustering` is one level.

In reading order:

1. `router` assigns each row to a leaf, through nested scorers.
2. `statistics` sums the rows of each leaf, so that any level is described without data.
3. `model` holds both, with the order in which leaves merge and the gaps between them.
4. `suggestions` chooses the levels that `growth` builds the tree through.
5. `editing` joins and replaces subtrees, and `matching` numbers clusters after a reference.
"""
