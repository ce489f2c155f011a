"""Searches for inputs too large for a distance matrix: on a sample or a summary, then refined on all rows."""
