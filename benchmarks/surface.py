"""Time and memory of every public function and command, on a small, a usual and a ten times larger cohort."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from harness import Table, duration, peak_bytes, show, timed

import hgaclus_bio as hb

SIZES = {"small": (40, 500), "usual": (100, 5000), "large": (1000, 5000)}
K = 4
FEW = {"n_runs": 2}
SURVIVAL = {"time": "time", "event": "event", "gene_sets": "none"}
NOT_DRAWN = ("save", "plotted", "layers")
"""The first two are no plots, and the last needs another cohort."""

# Each call gets a copy of a cohort that already holds every result, and the path of its CSV file.
CALLS = {
    "read": lambda a, path: hb.read(path),
    "io.write": lambda a, path: hb.io.write(a, path.with_name("written.h5ad")),
    "HGAClus": lambda a, _: hb.HGAClus(K).fit(a.X).predict(a.X),
    "pp.clip": lambda a, _: hb.pp.clip(a, 5, 12),
    "pp.filter_variation": lambda a, _: hb.pp.filter_variation(a, min_range=3),
    "pp.impute": lambda a, _: hb.pp.impute(a, layer="gaps"),
    "pp.log_transform": lambda a, _: hb.pp.log_transform(a),
    "pp.select_most_variable": lambda a, _: hb.pp.select_most_variable(a, 100),
    "pp.select_signal_to_noise": lambda a, _: hb.pp.select_signal_to_noise(a, "label", 100),
    "pp.standardize_rows": lambda a, _: hb.pp.standardize_rows(a),
    "tl.hgaclus": lambda a, _: hb.tl.hgaclus(a, K),
    "tl.hgaclus, paper": lambda a, _: hb.tl.hgaclus(a, K, flavor="paper"),
    **{
        f"tl.hgaclus, {objective}": lambda a, _, objective=objective: hb.tl.hgaclus(a, K, objective=objective)
        for objective in ("distance", "silhouette", "radius")
    },
    **{
        f"{space}.{name}": lambda a, _, space=space, name=name, args=args: getattr(getattr(hb, space), name)(
            a, *args
        )
        for space, names, args in (
            ("tl", "pam kmeans kgaclus cowclus", [K]),
            ("tl", "som consensus choose_k subtypes prepared markers associations", []),
            ("tl", "survival", ["time", "event"]),
            ("metrics", "vrc silhouette homogeneity separation", []),
            ("r", "pam kmeans", [K]),
            ("r", "crosscheck", []),
        )
        for name in names.split()
    },
    "r.from_anndata and back": lambda a, _: hb.r.to_anndata(hb.r.from_anndata(AnnData(a.X, a.obs, a.var))),
    "tl.compare, 2 runs": lambda a, _: hb.tl.compare(a, K, **FEW),
    "tl.predict": lambda a, _: hb.tl.predict(AnnData(a.X, var=a.var[[]]), a),
    "tl.enrichment": lambda a, _: hb.tl.enrichment(a, gene_sets(a)),
    "tl.panel": lambda a, _: hb.tl.panel(a),
    "tl.validate": lambda a, _: hb.tl.validate(AnnData(a.X, var=a.var[[]]), a),
    "tl.subtypes, batch": lambda a, _: hb.tl.subtypes(a, batch="plate"),
    "tl.subtypes, two layers": lambda a, _: hb.tl.subtypes(halves(a)),
    "discover": lambda a, _: hb.discover(AnnData(a.X, a.obs[["time", "event"]], a.var[[]]), **SURVIVAL),
    "pl.save": lambda a, path: hb.pl.save(hb.pl.overview(a, show=False), path.with_name("figure")),
    **{
        f"pl.{name}": lambda a, _, name=name: draw(name, a) for name in hb.pl.__all__ if name not in NOT_DRAWN
    },
}
COMMANDS = {
    "cluster": f"cluster {{data}} -k {K}",
    "discover": "discover {data} --samples {sheet} --time time --event event -o {folder}/discover",
    "predict": "predict {folder}/cohort.h5ad {data}",
    "panel": "panel {folder}/cohort.h5ad",
    "validate": "validate {folder}/cohort.h5ad {data} -o {folder}/validate",
    "genes": "genes {data} -o {folder}/genes",
    "compare --runs 2": f"compare {{data}} -k {K} --runs 2 -o {{folder}}/compare",
}


def gene_sets(adata):
    return {f"set {start}": list(adata.var_names[start : start + 50]) for start in range(0, adata.n_vars, 25)}


def halves(adata):
    from mudata import MuData

    middle, table = adata.n_vars // 2, adata.to_df()
    return MuData({"first": AnnData(table.iloc[:, :middle]), "second": AnnData(table.iloc[:, middle:])})


def draw(name, adata):
    import matplotlib.pyplot as plt

    keys = {"consensus": {"key": "subtype"}, "criteria": {"key": "subtype"}, "tracking": {"key": "subtype"}}
    getattr(hb.pl, name)(adata, show=False, **keys.get(name, {}))
    plt.gcf().canvas.draw()
    plt.close("all")


def write_cohort(n, d, folder):
    """Log intensities with four subtypes and correlated genes, as files and with every result stored."""
    rng = np.random.default_rng(11)
    label = rng.choice(K, n, p=[0.4, 0.3, 0.2, 0.1])
    shifts = rng.normal(0, 1.5, (K, d)) * (rng.random((K, d)) < 0.1)
    noise = rng.normal(size=(n, 5)) @ rng.normal(0, 0.2, (5, d)) + rng.normal(0, 0.7, (n, d))
    obs = pd.DataFrame(
        {
            "label": pd.Categorical(label.astype(str)),
            "time": rng.exponential(1 + label),
            "event": rng.integers(0, 2, n),
            "plate": pd.Categorical(np.arange(n) % 2),
        },
        index=[f"s{i}" for i in range(n)],
    )
    adata = AnnData((rng.uniform(7, 11, d) + shifts[label] + noise).clip(0.1).round(3), obs)
    adata.var_names = [f"g{j}" for j in range(d)]
    folder.mkdir()
    adata.to_df().T.to_csv(folder / "cohort.csv", index_label="gene")
    obs.to_csv(folder / "sheet.csv", index_label="sample")
    hb.tl.subtypes(adata, K)
    for name in ("tl.hgaclus", "tl.som", "tl.associations", "tl.survival", "tl.enrichment", "tl.panel"):
        CALLS[name](adata, None)
    hb.tl.validate(new := AnnData(adata.X, var=adata.var[[]]), adata)
    adata.uns["subtype_validation"] = new.uns["subtype_validation"]
    hb.tl.compare(adata, K, methods=["kmeans", "pam", "hgaclus_paper", "hgaclus"], **FEW)
    adata.write_h5ad(folder / "cohort.h5ad")
    adata.layers["gaps"] = np.where(rng.random((n, d)) < 0.01, np.nan, adata.X)
    (folder / "cohort.pickle").write_bytes(pickle.dumps(adata))


def measure_function(name, root):
    """In a new process: the first call, which imports and loads kernels, then a warm call at each size."""

    def call(size):
        adata = pickle.loads((root / size / "cohort.pickle").read_bytes())
        return partial(CALLS[name], adata, root / size / "cohort.csv")

    row = {"Function": f"`{name}`", "Cold, small": duration(timed(call("small"))[1])}
    timed(call("usual"))
    seconds = {size: timed(call(size))[1] for size in SIZES}
    row |= {size.title(): duration(time) for size, time in seconds.items()}
    row["Growth"] = f"{seconds['large'] / seconds['usual']:.0f}x"
    return row | {"Peak MB": " / ".join(f"{peak_bytes(call(size)) / 1e6:.0f}" for size in SIZES)}


def measure_command(name, root):
    row, peaks = {"Command": f"`hgaclus {name}`"}, []
    for size in SIZES:
        folder = root / size
        words = (
            COMMANDS[name]
            .format(data=folder / "cohort.csv", sheet=folder / "sheet.csv", folder=folder)
            .split()
        )
        command = [sys.executable, "-c", "from hgaclus_bio.cli import main; main()", *words]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        (_, status, usage), seconds = timed(partial(os.wait4, child.pid, 0))
        assert status == 0, words
        row[size.title()] = duration(seconds)
        peaks.append(f"{usage.ru_maxrss / 1e3:.0f}")
    return row | {"Peak resident MB": " / ".join(peaks)}


def in_new_process(*words):
    return subprocess.run(
        [sys.executable, __file__, *words], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def run():
    shapes = ", ".join(f"{size} {n:,} x {d:,}" for size, (n, d) in SIZES.items())
    with tempfile.TemporaryDirectory() as root:
        in_new_process("cohorts", root)
        method = (
            f"Simulated cohorts, samples x genes: {shapes}; k = {K}. Cold is a process's first call, with its imports "
            "and with kernels on disk. Growth is from usual to large. Memory is what Python and numpy allocate."
        )
        yield Table("Every function", method, [json.loads(in_new_process(name, root)) for name in CALLS])
        rows = [measure_command(name, Path(root)) for name in COMMANDS]
        yield Table("Every command", "The same cohorts as CSV files; whole processes, so always cold.", rows)


if __name__ == "__main__":
    os.environ["MPLBACKEND"] = "Agg"
    if len(sys.argv) == 1:
        show(run())
    elif sys.argv[1] == "cohorts":
        for size, shape in SIZES.items():
            write_cohort(*shape, Path(sys.argv[2]) / size)
    else:
        print(json.dumps(measure_function(sys.argv[1], Path(sys.argv[2]))))
