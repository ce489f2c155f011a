"""Consensus clustering: its speed, and what the short search costs."""

from dataclasses import replace

import numpy as np
from anndata import AnnData
from harness import Table, duration, show, timed
from rpy2 import robjects

import hgaclus_bio as hb
from hgaclus_bio.core.geometry import Points
from hgaclus_bio.core.subtypes.consensus import consensus, resample
from hgaclus_bio.core.subtypes.resampling import Pool

R_CONSENSUS = """function(x) {
  pdf(NULL); on.exit(dev.off())
  suppressMessages(ConsensusClusterPlus::ConsensusClusterPlus(
    x, maxK = 6, reps = 1000, pItem = 0.8, clusterAlg = "pam", distance = "euclidean", seed = 1))
  NULL
}"""


def run():
    robjects.r("suppressMessages({library(ALL); library(ConsensusClusterPlus)}); data(ALL)")
    whole = AnnData(np.ascontiguousarray(robjects.r("t(Biobase::exprs(ALL))")))
    top = hb.pp.select_most_variable(whole, 1000, copy=True)
    matrix = robjects.r.matrix(robjects.FloatVector(top.X.ravel()), nrow=1000)
    _, theirs = timed(lambda: robjects.r(R_CONSENSUS)(matrix))
    seconds = {
        "ConsensusClusterPlus with PAM, 128 x 1,000": theirs,
        "`tl.consensus`, the same": timed(lambda: hb.tl.consensus(top), 3)[1],
        "`tl.consensus`, on one thread": timed(lambda: hb.tl.consensus(top, n_jobs=1))[1],
        "All of `tl.subtypes`, 128 x 12,625": timed(lambda: hb.tl.subtypes(whole), 3)[1],
    }
    rows = [
        {"Call": name, "Time": duration(s), "Speed-up": f"{theirs / s:.1f}x"} for name, s in seconds.items()
    ]
    yield Table(
        "Resampling speed",
        "1,000 resamples at each k from 2 to 6 on ALL, Euclidean.",
        rows,
    )

    rows = []
    for name, values in (("ALL", top.X), ("Noise", np.random.default_rng(0).normal(size=top.shape))):
        pool = Pool.of(Points.of(values, n_threads=2), np.arange(len(values)))
        partitions = {k: pool.partition(k, np.random.default_rng(0)) for k in (2, 4, 6)}
        short, full = (
            consensus(
                resample(replace(pool, short=s), list(partitions), 300, rng := np.random.default_rng(0)),
                partitions,
                rng,
                with_matrices=partitions,
            )
            for s in (True, False)
        )
        for k in partitions:
            difference = np.abs(short[k].matrix - full[k].matrix).mean()
            rows.append({"Data": name, "k": k, "Mean difference": f"{difference:.3f}"})
            for measure, title in (("pac", "PAC"), ("stability", "Stability")):
                rows[-1][f"{title}, short / full"] = (
                    f"{getattr(short[k], measure):.2f} / {getattr(full[k], measure):.2f}"
                )
    method = "Consensus matrices from the same 300 resamples. Both searches start cold. Noise is Gaussian, 128 x 1,000."
    yield Table("The short search against the full one", method, rows)


if __name__ == "__main__":
    show(run())
