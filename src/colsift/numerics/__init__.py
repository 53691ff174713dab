"""Numerical routines on plain arrays, independent of tables, column metadata and selectors."""
