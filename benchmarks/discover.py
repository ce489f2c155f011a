"""The two report commands from start to finish, on large inputs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from anndata import AnnData
from harness import Table, duration, show

SURVIVAL = ["--samples", "sheet.csv", "--time", "months", "--event", "died", "--covariates", "age"]


def write_cohort(folder, name, n_samples, n_genes):
    """Four subtypes, each with its own raised genes, with a sample sheet and gene sets."""
    rng = np.random.default_rng(0)
    subtype, block = rng.integers(4, size=n_samples), min(100, n_genes // 8)
    values = rng.normal(rng.uniform(6, 10, n_genes), 1, (n_samples, n_genes))
    values += 2 * (np.arange(n_genes) // block == subtype[:, None])
    samples, genes = [f"S{i}" for i in range(n_samples)], [f"G{i}" for i in range(n_genes)]
    if name.endswith(".csv"):
        pd.DataFrame(values.T.round(3), pd.Index(genes, name="gene"), samples).to_csv(folder / name)
    else:
        AnnData(pd.DataFrame(values.astype(np.float32), samples, genes)).write_h5ad(folder / name)
    sheet = {
        "months": rng.exponential(40 + 20 * subtype).round(1),
        "died": rng.integers(2, size=n_samples),
        "age": rng.integers(30, 90, n_samples),
        "batch": rng.integers(8, size=n_samples),
    }
    pd.DataFrame(sheet, pd.Index(samples, name="sample")).to_csv(folder / "sheet.csv")
    sets = ["\t".join([f"set {start}", "", *genes[start : start + block]]) for start in range(0, n_genes, 10)]
    (folder / "sets.gmt").write_text("\n".join(sets))


def memory(process):
    """Pages that forked processes share count once, where the system tells."""
    used = process.memory_full_info()
    return getattr(used, "pss", used.rss)


def measure(folder, arguments):
    """The seconds and the peak memory of the command together with its kernel."""
    start, peak = time.perf_counter(), 0
    command = [
        sys.executable,
        "-c",
        "from hgaclus_bio.cli import main; main()",
        *arguments,
        "--gene-sets",
        "sets.gmt",
    ]
    job = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while job.poll() is None:
        try:
            peak = max(peak, sum(map(memory, [job, *job.children(recursive=True)])))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.5)
    if job.returncode:
        raise RuntimeError(f"hgaclus {' '.join(arguments)} failed")
    return {"Time": duration(time.perf_counter() - start), "Peak memory": f"{peak / 2**30:.1f} GiB"}


def run():
    rows = []
    for name, n_samples, n_genes, commands in (
        ("wide.csv", 1000, 20_000, ("discover", "genes")),
        ("long.h5ad", 100_000, 100, ("discover",)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            write_cohort(Path(folder), name, n_samples, n_genes)
            for command in commands:
                figures = measure(folder, [command, name, *(SURVIVAL if command == "discover" else [])])
                rows.append(
                    {"Command": command, "Samples": f"{n_samples:,}", "Genes": f"{n_genes:,}", **figures}
                )
    yield Table(
        "Whole reports",
        "From the start of the command to its last file, with gene sets, and for `discover` with survival and k "
        "left to the data. The 20,000 genes are read from CSV, and the 100,000 samples from h5ad.",
        rows,
    )


if __name__ == "__main__":
    show(run())
