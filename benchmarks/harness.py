"""What the benchmark modules share. Each module has ``run()``, which yields `Table` objects."""

import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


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


def show(tables):
    for table in tables:
        print(table, flush=True)
