"""Subtype discovery on arrays. Read the modules in this order.

members     prepares the samples, without `batches` and with `outliers` set aside
finder      one cohort's tree and its groupings, with `merging` for a given number of groups
embedding   the genes and principal components of one node's samples
split       the best HGACLUS division of one node
separation  the test for "distinct": is there a gap between the parts?
recurrence  the test for "graded": is the division found again in other samples and genes?
technical   tells a split that depth alone would produce
tree        splits the cohort, and then its parts
grouping    the recommended cut of the tree
stability   what `resampling` says of each split
fitting     turns a grouping into a model, and rates every sample
model       what is kept for new samples, which the `classifier` places by `assignment` to nearest centres
criteria    the customary table over k, with `consensus` and `gap`
"""
