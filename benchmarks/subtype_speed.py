"""The time of the main calls, beside release 0.1.0 from this repository's history."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import Table, data_dir, duration, show, timed

REPOSITORY = Path(__file__).parents[1]
sys.path.append(str(REPOSITORY / "tests"))
from populations import expression_cohort  # noqa: E402

RELEASE = "c402fbf"
INPUTS = {
    "150 x 20,000, three groups": ([70, 50, 30], {}),
    "1,000 x 20,000, four groups": ([400, 300, 200, 100], {}),
    "1,000 x 20,000, a gradient": ([1000], {"gradient": "flat"}),
}
TIMING = """
import statistics, sys, timeit, anndata, numpy, hgaclus_bio as hb
hb.tl.subtypes(hb.datasets.model1())
adata = anndata.AnnData(numpy.load(sys.argv[1]))
print(statistics.median(timeit.repeat(lambda: hb.tl.subtypes(adata), number=1, repeat=3)))
"""
TILING = """
import sys, timeit, anndata, numpy, hgaclus_bio as hb
adata = anndata.AnnData(numpy.loadtxt(sys.argv[1], skiprows=1))
hb.tl.hgaclus(adata, 8)
print(timeit.timeit(lambda: [hb.tl.hgaclus(adata, k) for k in (2, 5, 10, 15, 20, 25, 30, 50)], number=1))
"""


def report_seconds(checkout):
    """With no compiled kernels, and then again."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": folder}
        command = [sys.executable, "-c", "from hgaclus_bio.cli import main; main()", "discover", "breast"]
        run = partial(subprocess.run, command, cwd=folder, env=environment, capture_output=True, check=True)
        return [timed(run)[1] for _ in range(2)]


def seconds(checkout, values, code=TIMING):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return float(subprocess.check_output([sys.executable, "-c", code, values], cwd=checkout, env=environment))


def run():
    rows = []
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=REPOSITORY)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", release], check=True)
        for name, (sizes, options) in INPUTS.items():
            values = Path(release) / "counts.npy"
            np.save(values, expression_cohort(sizes, as_counts=True, n_genes=20_000, **options).X)
            now, before = seconds(REPOSITORY, values), seconds(release, values)
            times = {"Now": duration(now), "Release 0.1.0": duration(before)}
            rows.append({"Call": name, **times, "Speed-up": f"{before / now:.1f}x"})
        commands = [report_seconds(checkout) for checkout in (REPOSITORY, release)]
        tilings = [
            seconds(checkout, data_dir() / "sum-of-squares" / "tsplib3038.txt", TILING)
            for checkout in (REPOSITORY, release)
        ]
    others = {
        "`hgaclus discover breast`, the first time ever": [each[0] for each in commands],
        "`hgaclus discover breast`, later": [each[1] for each in commands],
        "`tl.hgaclus` on tsplib3038, summed over k = 2 to 50": tilings,
    }
    for name, (now, before) in others.items():
        rows.append(
            {
                "Call": name,
                "Now": duration(now),
                "Release 0.1.0": duration(before),
                "Speed-up": f"{before / now:.1f}x",
            }
        )
    yield Table(
        "The time of a call",
        "Default settings. The first rows are `tl.subtypes` on counts, as the median of three calls. The "
        "release grows no tree, and its report has fewer analyses and saves no vector figures.",
        rows,
    )


if __name__ == "__main__":
    show(run())
