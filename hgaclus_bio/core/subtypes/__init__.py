"""Subtype discovery on arrays. Read the modules in this order.

The samples
    rare        draws from a large cohort the samples that shape the tree
    members     prepares those, without `batches` and with `outliers` set aside
    layers      joins several layers; `sharing` finds what they have in common, and `support` which show a split
The tree
    finder      one cohort's tree and its groupings, with `merging` for a given number of groups
    embedding   the genes (`spaces`) and principal components of one node's samples
    split       the best HGACLUS division of one node; `guides` places patients who lack a layer
    separation  the test for "distinct": is there a gap between the parts?
    recurrence  the test for "graded": is the division found again in other samples and genes?
    technical   tells a split that depth alone would produce
    tree        splits the cohort, and then its parts
    grouping    the recommended cut of the tree
The result
    stability   what `resampling` says of each split
    fitting     turns a grouping into a model, and rates every sample
    model       what is kept for new samples, which the `classifier` places by `assignment` to nearest centres
    envelope    tells a new sample that is unlike every group
    criteria    the customary table over k, with `consensus` and `gap`
"""
