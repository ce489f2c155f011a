"""Simulated inputs for the benchmarks. The VRC search was developed without `lineages`."""

import numpy as np


def cells(n, d=50, types=30, seed=0):
    """Uneven, elongated cell types, as in a PCA: a few long axes each, and variance that falls by column."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(types, 0.7))
    decay = np.linspace(1, 0.25, d, dtype=np.float32)
    labels = rng.choice(types, n, p=shares)
    values = rng.standard_normal((n, d), np.float32)
    for kind in range(types):
        rows = np.flatnonzero(labels == kind)
        axes = rng.normal(size=(3, d)) * rng.uniform(0.1, 0.7, (3, 1))
        values[rows] += (rng.normal(0, 2.0, d) + rng.normal(size=(len(rows), 3)) @ axes).astype(np.float32)
    return values * decay


def lineages(n, d=50, types=40, seed=0):
    """Cells along the branches of a random tree, with heavy-tailed noise and Zipf-distributed branch sizes."""
    rng = np.random.default_rng(seed)
    nodes, parents = np.zeros((types + 1, d), np.float32), np.zeros(types + 1, int)
    for node in range(1, types + 1):
        parents[node] = rng.integers(node)
        nodes[node] = nodes[parents[node]] + rng.normal(size=d) * rng.lognormal(0.3, 0.4)
    shares = rng.permutation(1 / np.arange(1, types + 1))
    branch = 1 + rng.choice(types, n, p=shares / shares.sum())
    along = rng.beta(2, 0.8, (n, 1)).astype(np.float32)
    values = rng.standard_normal((n, d), np.float32)
    values *= np.sqrt(8 / rng.chisquare(8, (n, 1))).astype(np.float32)
    values += along * nodes[branch]
    values += (1 - along) * nodes[parents[branch]]
    return values


def overlapping(n=1000, d=5000, groups=8, seed=0):
    """Groups whose means differ by far less than the noise in any one gene."""
    rng = np.random.default_rng(seed)
    return rng.normal(0, 0.08, (groups, d))[rng.integers(groups, size=n)] + rng.normal(size=(n, d))
