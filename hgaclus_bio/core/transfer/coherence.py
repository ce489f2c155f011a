"""Whether marker genes rise and fall together in a cohort as they do between the reference's classes."""

import numpy as np

from ..runtime.arrays import Floats

N_PERMUTATIONS = 499


def coherence_p_value(centred: Floats, effects: Floats) -> float:
    """A permutation test of whether the samples vary more along the classes' `effects` than by chance.

    `centred` is samples x markers, and `effects` classes x markers. Each permutation shuffles the effects among the
    markers and gives them random signs. Scrambled or wrongly matched genes give a uniform p-value. The seed is fixed.
    """
    rng, n_genes = np.random.default_rng(0), centred.shape[1]
    orders = rng.permuted(np.tile(np.arange(n_genes), (N_PERMUTATIONS, 1)), axis=1)
    signs = rng.choice([-1, 1], orders.shape)
    scatter = centred.T @ centred
    # The first entry is for the effects as they are.
    variances = np.zeros(N_PERMUTATIONS + 1)
    for effect in effects:
        directions = np.vstack([effect, effect[orders] * signs])
        variances += ((directions @ scatter) * directions).sum(axis=1)
    return float((variances >= variances[0]).mean())


def item_rest_correlations(standardised: Floats, signs: Floats) -> Floats:
    """Each marker's correlation with the sum of the others, all multiplied by their `signs`. It needs no labels."""
    signed = standardised * signs
    rest = signed.sum(axis=1, keepdims=True) - signed
    lengths = np.linalg.norm(signed, axis=0) * np.linalg.norm(rest, axis=0)
    return (signed * rest).sum(axis=0) / np.maximum(lengths, 1e-12)
