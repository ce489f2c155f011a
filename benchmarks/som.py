"""tl.som beside R's kohonen and MiniSom, and at the size of the ENCODE map."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from anndata import AnnData
from harness import Table, duration, show, timed
from sklearn.metrics import pairwise_distances_argmin_min

import hgaclus_bio as hb

SHAPE, FEATURES, ROWS, STEPS = (30, 45), 72, 10_000, 50_000
MAP = {"topology": "hexagonal", "toroidal": True, "schedule": "encode"}
KOHONEN = f"""
suppressMessages(library(kohonen)); set.seed(0)
x <- matrix(readBin('rows', 'double', {ROWS * FEATURES}), ncol = {FEATURES}, byrow = TRUE)
grid <- somgrid({SHAPE[1]}, {SHAPE[0]}, 'hexagonal', 'bubble', toroidal = TRUE)
seconds <- system.time(map <- som(x, grid, rlen = {STEPS // ROWS}, alpha = c(0.2, 0.01), radius = c(15, 0.5),
                                  keep.data = FALSE))[['elapsed']]
writeBin(c(seconds, t(map$codes[[1]])), 'codes')
"""


def segments(n):
    """Rows like chromatin marks: mixtures of 12 sparse patterns, with noise."""
    rng = np.random.default_rng(0)
    patterns = rng.gamma(0.5, 2, (12, FEATURES))
    rows = np.empty((n, FEATURES), np.float32)
    for part in np.array_split(rows, -(-n // 20_000)):
        part[:] = rng.dirichlet([0.2] * 12, len(part)) @ patterns + rng.normal(0, 0.2, part.shape)
    return rows


def ours(rows):
    adata = AnnData(rows)
    hb.tl.som(adata[:100].copy(), n_steps=10)
    _, seconds = timed(lambda: hb.tl.som(adata, SHAPE, n_steps=STEPS, n_jobs=1, **MAP), 3)
    return adata.uns["som"]["codebook"], seconds


def kohonen(rows):
    with tempfile.TemporaryDirectory() as folder:
        rows.tofile(Path(folder, "rows"))
        subprocess.run(["Rscript", "-e", KOHONEN], cwd=folder, check=True)
        result = np.fromfile(Path(folder, "codes"))
    return result[1:].reshape(-1, FEATURES), result[0]


def minisom(rows):
    from minisom import MiniSom

    def decay_to(end):
        return lambda start, i, total: start * (end / start) ** (i / total)

    peer = MiniSom(*SHAPE, FEATURES, 15, 0.2, decay_to(0.01), "bubble", "hexagonal", random_seed=0)
    peer._sigma_decay_function = decay_to(0.5)  # Its constructor takes no function for the radius.
    peer.random_weights_init(rows)
    _, seconds = timed(lambda: peer.train(rows, STEPS, random_order=True))
    return peer.get_weights().reshape(-1, FEATURES), seconds


def encode_size():
    """Run in a process of its own, whose peak memory is then this job's."""
    adata = AnnData(segments(1_500_000))
    _, seconds = timed(lambda: hb.tl.som(adata, SHAPE, n_steps=5_000_000, **MAP))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(seconds, peak, adata.uns["som"]["quantization_error"], adata.uns["som"]["topographic_error"])


def run():
    rows = segments(ROWS).astype(float)
    results = {"tl.som": ours(rows), "kohonen": kohonen(rows), "MiniSom": minisom(rows)}
    yield Table(
        "Self-organizing maps",
        f"{STEPS:,} steps on {ROWS:,} x {FEATURES} simulated rows: a 30 x 45 hexagonal torus, a bubble radius from 15 "
        "to 0.5 and a rate from 0.2 to 0.01, on one thread. kohonen can only decay linearly, and MiniSom has no "
        "torus. Only tl.som's time includes placing the rows. The error is the mean distance to the nearest node.",
        [
            {
                "Tool": name,
                "Time": duration(seconds),
                "Times ours": f"{seconds / results['tl.som'][1]:.1f}",
                "Quantisation error": f"{pairwise_distances_argmin_min(rows, codebook)[1].mean():.4f}",
            }
            for name, (codebook, seconds) in results.items()
        ],
    )
    job = subprocess.run([sys.executable, __file__, "encode"], stdout=subprocess.PIPE, check=True)
    seconds, peak, error, folds = map(float, job.stdout.split())
    yield Table(
        "A map of ENCODE's size",
        "5 million steps on 1.5 million x 72 simulated float32 rows (0.40 GiB), on the same map.",
        [
            {
                "Time": duration(seconds),
                "Peak memory of the process": f"{peak:.2f} GiB",
                "Quantisation error": f"{error:.4f}",
                "Topographic error": f"{folds:.3f}",
            }
        ],
    )


if __name__ == "__main__":
    encode_size() if sys.argv[1:] == ["encode"] else show(run())
