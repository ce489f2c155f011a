"""Simulated cohorts with a known truth, for tests and benchmarks of subtype discovery."""

import numpy as np
from anndata import AnnData

KINDS = ("Gaussian", "skewed", "log-normal", "heavy-tailed", "negative binomial")


def correlated(rng, n, p, strength, factors=3, draw=None):
    """Unit noise on top of a few shared factors of falling strength."""
    draw = draw or (lambda shape: rng.normal(size=shape))
    loadings = rng.normal(size=(factors, p)) * strength / np.sqrt(np.arange(1, factors + 1))[:, None]
    return draw((n, factors)) @ loadings + draw((n, p))


def single_population(kind, n, seed, p=300):
    """One population. The number and strength of its factors, and whether genes have levels, vary by seed."""
    rng = np.random.default_rng(seed)
    factors, strength = rng.choice([1, 2, 5]), rng.choice([0.4, 1, 2])
    levels = rng.normal(8, 1.5, p) * rng.integers(2)
    draw = {
        "skewed": lambda shape: rng.exponential(size=shape) - 1,
        "heavy-tailed": lambda shape: rng.standard_t(3, shape),
    }.get(kind)
    values = correlated(rng, n, p, strength, factors, draw)
    if kind == "log-normal":
        return AnnData(np.exp(0.7 * values / np.hypot(1, strength)))
    if kind == "negative binomial":
        return AnnData(counts(rng, 0.4 * values))
    return AnnData(levels + values)


def counts(rng, effects):
    """RNA-seq counts with these natural-log effects, unequal gene levels and unequal depths."""
    n, p = effects.shape
    mean = np.exp(rng.normal(3.5, 1.5, p) + effects + rng.normal(0, 0.4, (n, 1)))
    return rng.negative_binomial(5, 5 / (5 + mean))


def planted(sizes, seed=0, *, effect=2.0, strength=0.0, p=300, markers=25):
    """Clusters that each raise their own block of genes; the truth is in ``obs["label"]``."""
    truth = np.repeat(np.arange(len(sizes)), sizes)
    values = effect * (np.arange(p) // markers == truth[:, None])
    adata = AnnData(values + correlated(np.random.default_rng(seed), len(truth), p, strength))
    adata.obs["label"] = truth.astype(str)
    adata.var_names = [f"gene{j}" for j in range(p)]
    return adata
