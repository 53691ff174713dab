"""The stages of a run, from a prepared table to a `Selection` or a `Clustering`."""
