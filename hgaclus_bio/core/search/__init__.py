"""HGACLUS: the generation loop, its objectives, and its forms for large inputs. `hgaclus.search` is the way in.

Words used throughout:

string
    The paper's name for an individual of the genetic algorithm: k row numbers, the medoids. A medoid's index in its
    string is its position.
slot
    Where an individual is stored. Every array of per-individual state is indexed by slot.
memetic
    The default flavor, which improves each child by local search.
weight
    How many rows of the input a row stands for, when the search runs on a sample or on group means.
work
    A rough count of processor cycles. It sets how tasks are cut for threads, and when a long search ends.
"""
