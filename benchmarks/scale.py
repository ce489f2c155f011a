"""VRC on up to a million rows in memory, and on a lazy matrix that the workers cannot hold."""

import tempfile
from functools import partial
from pathlib import Path

import anndata
import faiss
import numpy as np
import simulations
from distributed import Client, LocalCluster, get_task_stream
from harness import Table, duration, fit, kmeans, peak_bytes, settle, show, timed, typical_fit

import hgaclus_bio as hb

K = 30


def by_faiss(values):
    model = faiss.Kmeans(values.shape[1], K)
    model.train(values)
    return model.assign(values)[1]


def in_memory():
    rows = []
    for generator in (simulations.cells, simulations.lineages):
        for n in (10_000, 100_000, 1_000_000):
            values = generator(n, seed=7)
            (ours, seconds), (starts, one) = typical_fit(values, K), kmeans(values, K, 1, 10)
            ten = kmeans(values, K, 10) if n < 1_000_000 else None
            settle()
            labels, faiss_seconds = timed(partial(by_faiss, values))
            settle()
            product = timed(partial(np.matmul, values, values[:K].T), 3)[1]
            adata, best = anndata.AnnData(values), max([*starts, *(ten[0] if ten else [])])
            rows.append(
                {
                    "Data": f"{generator.__name__}, {n:,}",
                    "Time": duration(seconds),
                    "Extra memory / input": f"{peak_bytes(partial(hb.tl.hgaclus, adata, K)) / values.nbytes:.2f}",
                    "VRC over the best of ten starts": f"{ours.min() / best - 1:+.2%}",
                    "One start": f"{duration(one)} ({one / seconds:.1f}x)",
                    "Ten starts": f"{duration(ten[1])} ({ten[1] / seconds:.1f}x)" if ten else "",
                    "faiss": duration(faiss_seconds),
                    "VRC over faiss": f"{ours.min() / hb.metrics.vrc(values, labels) - 1:+.1%}",
                    "One matrix product": duration(product),
                }
            )
    method = (
        f"50 float32 columns, k = {K}, from coordinates to labels; our lowest VRC of three seeds. Starts are "
        "scikit-learn's `KMeans`, with our speed-up in brackets. `lineages` is the held-out generator."
    )
    return Table("Many rows", method, rows)


def lazily(n=8_000_000, worker_bytes=700e6):
    values = np.concatenate([simulations.cells(n // 8, seed=7)] * 8)
    values += np.random.default_rng(0).standard_normal(values.shape, np.float32) / 4
    whole, seconds = fit(values, K)
    options = dict(
        n_workers=2, threads_per_worker=1, memory_limit=worker_bytes, host="127.0.0.1", dashboard_address=None
    )
    with tempfile.TemporaryDirectory() as folder, LocalCluster(**options) as cluster, Client(cluster):
        anndata.AnnData(values).write_zarr(Path(folder) / "cells.zarr", chunks=(100_000, 50))
        lazy = anndata.experimental.read_lazy(Path(folder) / "cells.zarr")
        hb.tl.hgaclus(anndata.AnnData(lazy.X[:400_000]), K)
        with get_task_stream() as stream:
            lazy_seconds = timed(lambda: hb.tl.hgaclus(lazy, K))[1]
        passes = sum(str(task["key"]).startswith("_run") for task in stream.data) / lazy.X.numblocks[0]
    row = {
        "Input": f"{n:,} x 50, {values.nbytes / 1e9:.1f} GB",
        "Workers' memory": f"2 x {worker_bytes / 1e9:.1f} GB",
        "VRC against in memory": f"{lazy.uns['hgaclus']['score'] / whole.uns['hgaclus']['score'] - 1:+.4%}",
        "Passes": f"{passes:.1f}",
        "Time": duration(lazy_seconds),
        "In memory": duration(seconds),
        "100 million rows, projected": f"{lazy_seconds * 1e8 / n / 60:.1f} min, {passes * 20:.0f} GB read",
    }
    method = f"A zarr store through `read_lazy` on a two-worker `LocalCluster`, k = {K}. Projected linearly."
    return Table("Dask", method, [row])


def run():
    fit(simulations.cells(50_000), 3), kmeans(simulations.cells(5000), 3, 1)
    yield in_memory()
    yield lazily()


if __name__ == "__main__":
    show(run())
