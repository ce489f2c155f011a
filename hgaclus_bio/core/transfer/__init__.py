"""Carry known classes to another cohort: learn them on the shared genes, align the cohort, and test that they recur."""
