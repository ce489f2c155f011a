"""What `tl.predict`, `tl.validate` and `tl.panel` share: the reference, and the two ways to place samples by it.

stored.py applies the model that a result stored, and learned.py learns a classifier from the reference's matrix.
prediction.py chooses between them, and is the place to start reading.
"""
