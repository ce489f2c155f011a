"""Every decision on which rows and columns of a plain table are annotations, and not genes or samples.

A format such as GCT declares its annotations, and needs none of this. For a plain table or a data frame, the decisions
are made in two rounds. The first comes before the numbers are parsed, when it is not yet known where the genes are:

`rows`
    Rows of text under the header, and totals or footnotes at the end.
`columns`
    The ID column, and the columns that hold text or have an annotation's name.

The second looks at the numbers, once the table is samples x genes, to find what the first took for expression:

`among_values`
    Runs the round, or applies the user's ``annotations=`` in its place, and moves what is found to obs and var.
`among_genes`, `among_samples`
    Find a supposed gene that is an age, say, and a supposed sample that is the genes' lengths.

Both rounds take their lists of words from `names`.
"""
