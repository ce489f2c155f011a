"""Write small results in the current format, each with new samples and what it predicts for them.

Run it once when the format changes. It leaves existing files alone: they are what later versions must still read.
"""

import sys
from pathlib import Path

import numpy as np
from anndata import AnnData
from mudata import MuData

import hgaclus_bio as hb
from hgaclus_bio._anndata import FORMAT_VERSION

sys.path.insert(0, str(Path(__file__).parents[1]))
from populations import counts, layered_cohort, planted, with_gaps, with_layers


def write_one_layer(path):
    both = planted([24, 16, 12], effect=3, p=60, markers=12)
    both.layers["counts"] = counts(np.random.default_rng(0), 0.6 * both.X).astype(np.int32)
    both.X = both.X.astype(np.float32)
    new = np.arange(both.n_obs) % 4 == 0
    cohort = both[~new].copy()
    hb.tl.subtypes(cohort, 3, layer="counts", floor=True)
    hb.tl.hgaclus(cohort, 3)

    # The new samples, and what this version predicts for them, travel in the same file.
    for key in ("subtype", "hgaclus"):
        rated = hb.tl.predict(both[new], cohort, key, copy=True).obs
        cohort.uns[f"expected_{key}"] = rated[[key, f"{key}_confidence"]]
    cohort.uns["new"] = {"X": both.X[new], "counts": both.layers["counts"][new]}
    cohort.write_h5ad(path)


def write_two_layers(path):
    """Counts and beta values. A fifth of the reference's patients lack the counts."""
    both = layered_cohort([24, 16], [[0, 1], [0, 1]], n_genes=300)
    small = {name: layer[:, :40].copy() for name, layer in both.mod.items()}
    for layer, dtype in zip(small.values(), (np.int32, np.float32), strict=True):
        layer.X = layer.X.astype(dtype)
    both = with_layers(both, **small)
    cohort = with_gaps(with_layers(both[1:-1]))
    hb.tl.subtypes(cohort, 2)

    # The new patients are blends of one from each class, so that their confidence depends on the model's numbers.
    shares = np.array([0, 0.3, 0.45, 0.6, 1])[:, None]
    new = {
        name: AnnData(
            ((1 - shares) * layer.X[0] + shares * layer.X[-1]).astype(layer.X.dtype), var=layer.var[[]]
        )
        for name, layer in both.mod.items()
    }
    cohort.uns["new"] = {name: layer.X for name, layer in new.items()}
    for case, names in {"both": list(new), "layer0": ["layer0"], "layer1": ["layer1"]}.items():
        rated = hb.tl.predict(MuData({name: new[name].copy() for name in names}), cohort, copy=True).obs
        cohort.uns[f"expected_{case}"] = rated[["subtype", "subtype_confidence"]]
    cohort.write(path)


if __name__ == "__main__":
    for suffix, write in ((".h5ad", write_one_layer), (".h5mu", write_two_layers)):
        if not (path := Path(__file__).with_name(f"format{FORMAT_VERSION}{suffix}")).exists():
            write(path)
