"""Translate a clustering's router into one SQL statement. Importing this package imports sqlglot.

The statement computes intermediate columns in a fixed number of steps, whatever the model's size:

1. `cells` reads each column as normalised text and as a number, and matches levels.
2. `features` applies the fitted `Encoding`.
3. `routing` scores the components, and follows the splits to a label.
4. `statement` holds the steps, and nests them in the form that the dialect supports.

`syntax` has the shorthand for sqlglot's nodes, and keeps expressions within the engines' limits.
"""
