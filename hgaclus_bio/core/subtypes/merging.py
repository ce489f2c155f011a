"""Let a given number of groups differ in size.

A sum of squares would rather cut a large, diffuse class than set a small one apart. Given a part or two more, it does
both, and joining the nearest centres then undoes the cut.
"""

import numpy as np

from ..geometry.components import squared_distances
from ..geometry.scores import Labels, centres_of
from ..runtime.arrays import Floats
from .assignment import nearest_as_if_new

EXTRA_PARTS = (1, 2)


def merged(points: Floats, labels: Labels, k: int) -> Labels:
    """Join the nearest centres until there are `k` parts. Then let each sample, as if new, choose among them."""
    while labels.max() >= k:
        apart = squared_distances(centres_of(points, labels))
        np.fill_diagonal(apart, np.inf)
        kept, joined = np.unravel_index(apart.argmin(), apart.shape)
        labels = np.unique(np.where(labels == joined, kept, labels), return_inverse=True)[1].astype(np.int32)
    return nearest_as_if_new(points, labels).astype(np.int32)
