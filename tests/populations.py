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


def expression_cohort(sizes, seed=0, *, gradient=None, factors=5, as_counts=False, n_genes=None):
    """Log2 expression with gene levels, noise and Gaussian factors; the truth is in ``obs["label"]``.

    Each of several groups moves 100 to 150 genes of its own by 2. A gradient, "flat" or "strong", moves 500 genes along
    a uniform or a normal position. Counts are Poisson at ten million reads.
    """
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    n, p = len(truth), n_genes or rng.integers(3000, 6001)
    logs = rng.normal(7, 2.5, p) + rng.normal(0, 0.5, (n, p))
    logs += rng.normal(size=(n, factors)) @ (
        rng.normal(0, 0.35, (factors, p)) * (rng.random((factors, p)) < 0.2)
    )
    if len(sizes) > 1:
        markers = np.split(rng.permutation(p), np.cumsum(rng.integers(100, 151, len(sizes))))
        for group, genes in enumerate(markers[:-1]):
            logs[np.ix_(truth == group, genes)] += 2
    if gradient:
        position = rng.uniform(-2, 2, n) if gradient == "flat" else rng.normal(0, 1.4, n)
        logs[:, rng.permutation(p)[:500]] += np.outer(position, rng.normal(size=500))
    adata = AnnData(rng.poisson(1e7 * 2**logs / (2**logs).sum(axis=1, keepdims=True)) if as_counts else logs)
    adata.obs["label"] = truth.astype(str)
    adata.var_names = [f"gene{j}" for j in range(p)]
    return adata


def at_two_depths(adata, seed=0, *, reads=1e6, logged=False):
    """Log2 expression as counts: the first half of the samples at `reads`, and the others at ten times that."""
    linear, depths = 2**adata.X, np.where(np.arange(adata.n_obs) < adata.n_obs / 2, reads, 10 * reads)
    values = np.random.default_rng(seed).poisson(depths[:, None] * linear / linear.sum(axis=1, keepdims=True))
    return AnnData(np.log2(values + 1) if logged else values, adata.obs.copy(), adata.var.copy())


def with_sex(adata):
    """Make every second sample male, in XIST and ten Y genes."""
    names = ["XIST", "RPS4Y1", "DDX3Y", "KDM5D", "UTY", "EIF1AY", "USP9Y", "ZFY", "NLGN4Y", "TXLNGY", "PRKY"]
    is_on = (np.arange(adata.n_obs)[:, None] % 2 == 0) == (np.arange(11) == 0)
    adata.X[:, :11] += 4 + 8 * is_on - adata.X[:, :11].mean(axis=0)
    adata.var_names = [*names, *adata.var_names[11:]]
    return adata


def in_triplicate(adata, seed=0):
    """Three samples of each patient, named in ``obs["patient"]``."""
    rows = np.repeat(np.arange(adata.n_obs), 3)
    values = adata.X[rows] + np.random.default_rng(seed).normal(0, 0.25, (len(rows), adata.n_vars))
    obs = (
        adata.obs.iloc[rows]
        .assign(patient=[f"P{row}" for row in rows])
        .reset_index(drop=True)
        .rename(index=str)
    )
    return AnnData(values, obs, adata.var.copy())


def in_batches(adata, shares, seed=0):
    """Deal each class to batches in its row of `shares`, and add each batch's own effect on every gene."""
    rng, batches = np.random.default_rng([seed, 1]), np.zeros(adata.n_obs, int)
    for label, share in enumerate(shares):
        members = np.flatnonzero(adata.obs["label"] == str(label))
        batches[members] = np.searchsorted(
            np.cumsum(share) / sum(share), np.arange(len(members)) / len(members), "right"
        )
    adata.X = adata.X + rng.normal(0, rng.uniform(0.5, 1.5), (len(shares[0]), adata.n_vars))[batches]
    adata.obs["batch"] = batches
    return adata


def in_uneven_batches(adata, unevenness, seed=0):
    """Two batches. As with degradation, the effect on the second has a strength of 1 ± `unevenness` in each sample."""
    rng, batches = np.random.default_rng([seed, 1]), np.arange(adata.n_obs) % 2
    strengths = batches * rng.normal(1, unevenness, adata.n_obs)
    adata.X = adata.X + np.outer(strengths, rng.normal(0, 0.7, adata.n_vars))
    adata.obs["batch"] = batches
    return adata


def on_another_platform(adata, form="log", seed=1):
    """Log2 expression with another offset and gain for each gene, and more noise, in one of five forms."""
    rng, p = np.random.default_rng([seed, 2]), adata.n_vars
    logs = (
        7 + rng.normal(0, 1.5, p) + (adata.X - 7) * rng.uniform(0.6, 1.1, p) + rng.normal(0, 0.2, adata.shape)
    )
    values = {
        "log": logs,
        "counts": rng.poisson(2**logs * rng.uniform(1, 4, (adata.n_obs, 1))),
        "linear": 2**logs,
        "ratios": (logs - np.median(logs, axis=0)) / np.log2(10),
        "z-scores": (logs - logs.mean(axis=0)) / np.maximum(logs.std(axis=0), 1e-9),
    }[form]
    return AnnData(values, adata.obs.copy(), adata.var[[]].copy())


def layered_cohort(sizes, views, seed=0, *, n_genes=1500, factors=5):
    """A MuData object. Each of the `views` is a layer, and says which group of that layer each class falls in.

    The layers take turns to be counts, beta values and log values. The truth is in ``obs["label"]``.
    """
    from mudata import MuData

    truth, layers = np.repeat(np.arange(len(sizes)), sizes), {}
    for number, view in enumerate(views):
        groups = np.array(view)[truth]
        own = expression_cohort(
            np.bincount(groups), [seed, number], factors=factors, n_genes=n_genes, as_counts=number % 3 == 0
        )
        values = own.X[np.argsort(np.argsort(groups, kind="stable"))]
        layers[f"layer{number}"] = AnnData(1 / (1 + 2 ** (7 - values)) if number % 3 == 1 else values)
        layers[f"layer{number}"].var_names = f"layer{number}_" + own.var_names
    cohort = MuData(layers)
    cohort.obs["label"] = truth.astype(str)
    return cohort


def with_layers(cohort, **layers):
    """The same patients, with some layers added or replaced."""
    from mudata import MuData

    changed = MuData(
        {name: layer.copy() for name, layer in (dict(cohort.mod) | layers).items() if layer is not None}
    )
    changed.obs["label"] = cohort.obs["label"]
    return changed


def with_noise_layer(cohort, seed=0):
    """Add independent noise with ten times the features of the first layer."""
    noise = AnnData(
        np.random.default_rng([seed, 3]).normal(size=(cohort.n_obs, 10 * cohort["layer0"].n_vars))
    )
    noise.var_names = "noise" + noise.var_names
    return with_layers(cohort, noise=noise)


def with_gaps(cohort, seed=0, layers=("layer0",)):
    """Drop each of these layers for a fifth of the patients."""
    rng = np.random.default_rng([seed, 4])
    return with_layers(
        cohort, **{name: cohort[name][rng.permutation(cohort.n_obs) >= cohort.n_obs / 5] for name in layers}
    )


def single_cells(
    n_cells, n_genes=15_000, seed=0, *, shares=(0.35, 0.25, 0.15, 0.12, 0.08, 0.048, 0.002), fold=8
):
    """Sparse counts of about 2,500 reads a cell. Each type has 1% of the genes raised `fold` times."""
    from scipy import sparse

    rng = np.random.default_rng([seed, 5])
    types = rng.permutation(
        np.searchsorted(np.cumsum(shares), (np.arange(n_cells) + 0.5) / n_cells * sum(shares))
    )
    levels, blocks = rng.lognormal(0, 1.7, n_genes), []
    for kind in range(len(shares)):
        profile = levels * np.where(rng.random(n_genes) < 0.01, fold, 1)
        # Reads are drawn from a table in which each gene has its share of the entries.
        table = np.searchsorted(np.cumsum(profile / profile.sum()), (np.arange(2**22) + 0.5) / 2**22).astype(
            np.int32
        )
        depths = rng.lognormal(np.log(2500), 0.35, (types == kind).sum()).astype(int)
        for part in filter(len, np.array_split(depths, 1 + len(depths) // 5000)):
            genes, starts = table[rng.integers(len(table), size=part.sum())], np.r_[0, part.cumsum()]
            block = sparse.csr_matrix((np.ones(len(genes), np.float32), genes, starts), (len(part), n_genes))
            block.sum_duplicates()
            blocks.append(block.copy())
    cells = AnnData(sparse.vstack(blocks, "csr")[np.argsort(np.argsort(types, kind="stable"))])
    cells.obs["label"] = types.astype(str)
    return cells
