"""What the benchmark modules share. Each module has ``run()``, which yields `Table` objects."""

import os
import statistics
import time
import tracemalloc
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from joblib import Parallel, delayed

import hgaclus_bio as hb


@dataclass
class Table:
    """One section of the benchmark page: a title, how it was measured, and the figures."""

    title: str
    method: str
    rows: list[dict]

    def __str__(self):
        table = pd.DataFrame(self.rows).fillna("").to_markdown(index=False, disable_numparse=True)
        return f"### {self.title}\n\n{self.method}\n\n{table}\n"


def timed(call, repeats=1):
    """Return the last result of `call` and its median seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def data_dir():
    return Path(os.environ["HGACLUS_DATA_DIR"])


def cohorts():
    """Yield each de Souto cohort's row of reference values, its samples x genes matrix and its classes."""
    folder = data_dir() / "cohorts"
    for reference in pd.read_csv(folder / "reference.tsv", sep="\t").itertuples():
        path = folder / f"{reference.dataset}_database.txt"
        classes = np.array(path.read_text().splitlines()[0].split("\t")[1:])
        values = pd.read_csv(path, sep="\t", index_col=0).to_numpy(float).T
        if values.min() >= 0:
            values = np.log2(np.maximum(values, 0.01))
        yield reference, np.ascontiguousarray(values), classes


def on_all_cores(function, items):
    """``map`` in a process for each core, for measurements of accuracy."""
    return Parallel(-1)(delayed(function)(item) for item in items)


def show(tables):
    for table in tables:
        print(table, flush=True)


def settle():
    """Wait until the last library's idle threads stop spinning, so that they do not slow the next."""
    time.sleep(0.15)


def fit(values, k, **options):
    """Run `tl.hgaclus` on a fresh AnnData object, and return the object and the call's seconds."""
    adata = AnnData(values)
    return adata, timed(lambda: hb.tl.hgaclus(adata, k, **options))[1]


def typical_fit(values, k, seeds=3, **options):
    """Return the score of each of some seeds, and the median seconds."""
    settle()
    runs = [fit(values, k, rng=seed, **options) for seed in range(seeds)]
    return np.array([run[0].uns["hgaclus"]["score"] for run in runs]), statistics.median(
        run[1] for run in runs
    )


def kmeans(values, k, starts, seeds=1):
    """The same for scikit-learn's `KMeans`, scored by VRC."""
    from sklearn.cluster import KMeans

    settle()
    runs = [timed(partial(KMeans(k, n_init=starts, random_state=seed).fit, values)) for seed in range(seeds)]
    return np.array([hb.metrics.vrc(values, run[0].labels_) for run in runs]), statistics.median(
        run[1] for run in runs
    )


def peak_bytes(call):
    """The most memory that `call` has allocated at once, as numpy and Python count it."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))
