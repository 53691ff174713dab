"""Read files and in-memory containers as a `Table`, and write a `Table` to a file."""
