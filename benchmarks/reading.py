"""`hb.read` beside `pandas.read_csv`, on the same files."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import Table, duration, show, timed
from pyarrow import csv

import hgaclus_bio as hb

# What the file is, its rows and columns, its decimals (None for all 17 digits), its separator and decimal mark.
CASES = (
    ("CSV, 4 decimals", 20_000, 1_000, 4, ",", "."),
    ("TSV, whole counts", 20_000, 1_000, 0, "\t", "."),
    ("CSV, 17 digits", 20_000, 1_000, None, ",", "."),
    ("semicolons, decimal commas", 20_000, 1_000, 4, ";", ","),
    ("CSV, samples in rows", 1_000, 20_000, 4, ",", "."),
    ("CSV, 4 decimals", 20_000, 100, 4, ",", "."),
    ("CSV, 4 decimals", 2_000, 40, 4, ",", "."),
)


def write(path, n_rows, n_columns, decimals, separator, mark):
    values = np.random.default_rng(0).lognormal(2, 1, (n_columns, n_rows))
    values = values if decimals is None else values.round(decimals)
    ids = {"gene" if n_rows > n_columns else "sample": [f"r{i}" for i in range(n_rows)]}
    sink = pa.BufferOutputStream()
    table = pa.table(ids | {f"c{j}": column for j, column in enumerate(values)})
    csv.write_csv(table, sink, csv.WriteOptions(delimiter=separator))
    path.write_bytes(sink.getvalue().to_pybytes().replace(b".", mark.encode()))
    return values


def measure(path, name, n_rows, n_columns, decimals, separator, mark):
    values = write(path, n_rows, n_columns, decimals, separator, mark)
    adata, ours = timed(lambda: hb.read(path), 3)
    _, theirs = timed(lambda: pd.read_csv(path, sep=separator, decimal=mark, index_col=0), 3)
    np.testing.assert_array_equal(adata.X, values if n_rows > n_columns else values.T)
    return {
        "File": name,
        "Rows x columns": f"{n_rows:,} x {n_columns:,}",
        "Size": f"{path.stat().st_size / 1e6:.3g} MB",
        "`hb.read`": duration(ours),
        "`pandas.read_csv`": duration(theirs),
        "Speed-up": f"{theirs / ours:.1f}x",
    }


def run():
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder, "table.txt"), *case) for case in CASES]
    yield Table(
        "Reading a table",
        "The median of three reads. pandas is told the separator and the decimal mark. `hb.read` finds them, and "
        "the encoding, header and orientation, and computes the file's checksum. Its values are checked to the bit.",
        rows,
    )


if __name__ == "__main__":
    show(run())
