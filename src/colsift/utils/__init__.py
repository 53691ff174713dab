"""Shared infrastructure: arrays, threads, Dask, resource limits, progress and output files."""
