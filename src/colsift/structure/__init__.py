"""Detect whether a table has clusters, and in which variables. `analysis` is the entry point."""
