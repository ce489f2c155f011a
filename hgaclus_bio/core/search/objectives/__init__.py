"""One module for each objective, with its score and the local search that improves a child.

Besides what `genetic.loop.Objective` asks for, each objective's class has:

squared
    Whether it takes a matrix of squared distances.
sign
    1 if the score is maximised, and -1 if it is minimised. The fitness is the score times the sign.
effort(n, k)
    The default population size and stopping rule for n rows and k clusters.
labels(slot)
    Only if the local search moves single rows: the partition in a slot. Otherwise rows join their nearest medoid.
"""
