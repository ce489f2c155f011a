"""Whether marker genes rise and fall together in a cohort as they do between the reference's classes."""

import numpy as np

from ..runtime.arrays import Floats

N_SHUFFLES = 499


def coherence_p_value(centred: Floats, effects: Floats) -> float:
    """Test the variance of the samples along the classes' `effects` against that of effects dealt to other genes.

    `centred` is samples x markers. Scrambled or wrongly matched genes give an even p-value. The shuffles are fixed.
    """
    rng, products, n_genes = np.random.default_rng(0), centred.T @ centred, centred.shape[1]
    orders = rng.permuted(np.tile(np.arange(n_genes), (N_SHUFFLES, 1)), axis=1)
    signs = rng.choice([-1, 1], orders.shape)
    variances = np.zeros(N_SHUFFLES + 1)
    for effect in effects:
        directions = np.vstack([effect, effect[orders] * signs])
        variances += ((directions @ products) * directions).sum(axis=1)
    return float((variances >= variances[0]).mean())


def item_rest_correlations(standardised: Floats, signs: Floats) -> Floats:
    """Each marker's correlation with the sum of the others, all turned by their `signs`. It needs no labels."""
    turned = standardised * signs
    rest = turned.sum(axis=1, keepdims=True) - turned
    lengths = np.linalg.norm(turned, axis=0) * np.linalg.norm(rest, axis=0)
    return (turned * rest).sum(axis=0) / np.maximum(lengths, 1e-12)
