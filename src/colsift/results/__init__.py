"""The objects that `select`, `cluster` and `compare` return. None holds the table's rows."""
