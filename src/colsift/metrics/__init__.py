"""Quality metrics for a selection: label scores, label-free evidence and method comparison."""
