"""Draw precomputed data on matplotlib Axes. No module here reads a table."""
