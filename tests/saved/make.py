"""Write a small result in the current format. Run it once when the format changes, and keep the older files."""

import sys
from pathlib import Path

import numpy as np

import hgaclus_bio as hb
from hgaclus_bio._anndata import FORMAT_VERSION

sys.path.insert(0, str(Path(__file__).parents[1]))
from populations import counts, planted

if __name__ == "__main__":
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
    cohort.write_h5ad(Path(__file__).with_name(f"format{FORMAT_VERSION}.h5ad"))
