"""Favour what the layers of a cohort have in common.

Side by side, a strong programme of one layer alone, such as a microRNA cluster or a batch, outweighs a subtype that
shows moderately in all. So the search sees each layer mostly as the others predict it.
"""

import numpy as np

from ..runtime.arrays import Floats

OWN_SHARE = 0.3
"""Of a layer's scores, that is kept beside their prediction. Else layers that share nothing would show nothing."""
RIDGE = 0.1
"""Of the variance of the other layers' first component. Their weaker ones would predict anything, by chance."""


def shared_scores(layers: list[Floats]) -> Floats:
    """From each layer's centred scores, the same samples in coordinates that stress what the layers share."""
    parts = []
    for number, own in enumerate(layers):
        others = np.hstack(layers[:number] + layers[number + 1 :])
        scatter = others.T @ others
        ridge = RIDGE * np.linalg.eigvalsh(scatter)[-1] + 1e-30
        parts.append(
            OWN_SHARE * own + others @ np.linalg.solve(scatter + ridge * np.eye(len(scatter)), others.T @ own)
        )
    return np.hstack(parts)
