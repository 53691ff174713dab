"""Mergeable summaries of row blocks, and the statistics derived from them. Sums are float64."""
