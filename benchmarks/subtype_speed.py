"""The time of `tl.subtypes`, beside release 0.1.0 from this repository's history."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Table, duration, show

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


def seconds(checkout, values):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return float(
        subprocess.check_output([sys.executable, "-c", TIMING, values], cwd=checkout, env=environment)
    )


def run():
    rows = []
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=REPOSITORY)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for name, (sizes, options) in INPUTS.items():
            values = Path(release) / "counts.npy"
            np.save(values, expression_cohort(sizes, as_counts=True, n_genes=20_000, **options).X)
            now, before = seconds(REPOSITORY, values), seconds(release, values)
            times = {"`tl.subtypes`": duration(now), "Release 0.1.0": duration(before)}
            rows.append({"Counts": name, **times, "Speed-up": f"{before / now:.1f}x"})
    yield Table(
        "The time of a call", "Default settings, the median of three calls. The release grows no tree.", rows
    )


if __name__ == "__main__":
    show(run())
