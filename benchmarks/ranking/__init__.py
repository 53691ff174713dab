"""Fit and cross-validate the model that ranks candidate partitions."""
