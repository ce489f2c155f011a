"""The paper's two simulations."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ._manifest import manifest

Seed = int | np.random.Generator | None


def model1(*, rng: Seed = 0) -> AnnData:
    """Simulate the paper's Model 1: three well separated groups, 40 samples x 60 genes.

    Parameters
    ----------
    rng
        A seed, a Generator, or None for a fresh draw.

    Returns
    -------
    An AnnData with the groups in ``obs["label"]`` and a description in ``uns["dataset"]``.
    """
    return _simulate("model1", np.random.default_rng(rng))


def model2(*, rng: Seed = 0) -> AnnData:
    """Simulate the paper's Model 2: five overlapping groups, 40 samples x 50 genes, a tenth of it noise.

    Parameters
    ----------
    rng
        A seed, a Generator, or None for a fresh draw.

    Returns
    -------
    An AnnData with the groups in ``obs["label"]`` and a description in ``uns["dataset"]``.
    """
    return _simulate("model2", np.random.default_rng(rng))


def _simulate(name: str, rng: np.random.Generator) -> AnnData:
    about = manifest(name)
    design = about.settings
    groups = np.repeat(np.arange(len(design["group_sizes"])), design["group_sizes"])
    means = np.repeat(design["block_means"], design["genes_per_block"], axis=1)
    values = rng.normal(means[groups], design["standard_deviation"])
    noisy = rng.choice(values.size, round(design["noise_share"] * values.size), replace=False)
    values.flat[noisy] = rng.uniform(values.min(), values.max(), len(noisy))

    labels = pd.Categorical([f"group {group + 1}" for group in groups])
    obs = pd.DataFrame({"label": labels}, [f"sample{row + 1:02}" for row in range(len(values))])
    var = pd.DataFrame(index=[f"gene{column + 1:02}" for column in range(values.shape[1])])
    return about.finish(AnnData(values, obs, var), prepared=True)
