"""`tl.subtypes` on sparse counts of single cells, beside scanpy's usual pipeline."""

import sys
import tempfile
import warnings
from pathlib import Path

import anndata as ad
import h5py
import pandas as pd
import scanpy as sc
from harness import Table, duration, peak_bytes, show, timed
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from populations import single_cells

SEED = 100
"""Not one that the draw of rare cells was designed on."""


def leiden(cells):
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000)
    sc.pp.pca(cells, 50)
    sc.pp.neighbors(cells)
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2, directed=False)
    return cells.obs["leiden"]


def subtypes(cells):
    hb.tl.subtypes(cells)
    return cells.obs["subtype"]


def scores(truth, labels):
    counts = pd.crosstab(truth, labels)
    rare = counts.loc[counts.sum(axis=1).idxmin()]
    f1 = (2 * rare / (rare.sum() + counts.sum())).max()
    return {"ARI": f"{adjusted_rand_score(truth, labels):.3f}", "F1 of the rare type": f"{f1:.2f}"}


def measure(n):
    cells, rows = single_cells(n, seed=SEED), []
    for name, method in (("`tl.subtypes`", subtypes), ("scanpy", leiden)):
        labels, seconds = timed(lambda method=method, own=cells.copy(): method(own))  # noqa: B008
        rows.append(
            {
                "Cells": f"{n:,}",
                "Method": name,
                "Time": duration(seconds),
                **scores(cells.obs["label"], labels),
            }
        )
    with tempfile.TemporaryDirectory() as folder:
        cells.write_h5ad(path := Path(folder, "cells.h5ad"))
        lazy = ad.AnnData(ad.experimental.read_elem_lazy(h5py.File(path)["X"], chunks=(5000, -1)))
        peak, seconds = timed(lambda: peak_bytes(lambda: subtypes(lazy)))
    name = f"`tl.subtypes` on Dask, tracing memory: peak {peak / 2**30:.1f} GiB"
    return [
        *rows,
        {
            "Cells": f"{n:,}",
            "Method": name,
            "Time": duration(seconds),
            **scores(cells.obs["label"], lazy.obs["subtype"]),
        },
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for method in (subtypes, leiden):
        method(single_cells(9000, 2500))
    how = (
        "Simulated counts of 15,000 genes, about 1,600 of them non-zero in a cell, in seven types from 35% "
        "down to 0.2%. scanpy normalises, takes 2,000 variable genes and 50 components, finds neighbours and "
        "runs igraph's Leiden. Both have compiled beforehand."
    )
    show([Table("Single cells", how, [row for n in (50_000, 200_000) for row in measure(n)])])
