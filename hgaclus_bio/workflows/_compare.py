"""`compare`: the paper's comparison of methods on one data set, and its overview over several."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import datasets, io, pl, pp, r, tl
from .._anndata.naming import Naming
from ..datasets._manifest import dataset_name
from ..tl._compare import GENETIC, METHODS
from . import claims
from ._input import input_files, input_hashes, load, origin, title
from ._result import Figures, Plot, Result

_MOST_CLASSES = 12
_DOTS = "Each dot is a run and each bar the mean; higher is better. The methods below the dotted line are additions."


@dataclass(repr=False, eq=False)
class Comparison(Result):
    """What `compare` found. As in a `Study`, there are ``verdict``, ``tables``, ``figures`` and ``write``.

    Attributes
    ----------
    adata
        The samples that were clustered, with the best run of each flavor of HGACLUS under "hgaclus" and "paper".
    runs
        The table of `tl.compare`.
    """

    NOTEBOOK = "compare"

    dataset: str | None
    origin: str
    loaded_shape: list[int]
    is_imputed: bool
    r_version: str = ""

    @property
    def runs(self) -> pd.DataFrame:
        return self.adata.uns["compare"]["table"]

    @property
    def label(self) -> str | None:
        return self.adata.uns["compare"]["params"].get("label_key")

    @property
    def verdict(self) -> str:
        best = self.runs.groupby("method", sort=False, observed=True)["vrc"].mean()
        return f"{METHODS[str(best.idxmax())].title} has the highest mean VRC, {best.max():.3f}."

    def save(self, folder: Path) -> None:
        super().save(folder)
        io.write_csv(self.runs, folder / f"{self.name}.csv", index=False)

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        runs = self.runs.groupby("method", sort=False, observed=True)
        scores = runs.agg(
            runs=("vrc", "size"),
            mean_vrc=("vrc", "mean"),
            worst_vrc=("vrc", "min"),
            best_vrc=("vrc", "max"),
            silhouette=("silhouette", "mean"),
            ari=("ari", "mean"),
            seconds=("seconds", "median"),
        )
        return {
            "scores": scores.reset_index(),
            "claims": judged(self.runs, self.dataset),
            "clusters": self._clusters(),
            "crosscheck": self.adata.uns.get("crosscheck"),
        }

    def _clusters(self) -> pd.DataFrame:
        clusters = self.adata.obs["hgaclus"]
        rows = {
            "Cluster": clusters.cat.categories,
            "Samples": np.bincount(clusters.cat.codes),
            "Medoid": self.adata.uns["hgaclus"]["medoids"],
        }
        if self.label is not None:
            classes = self.adata.obs[self.label]
            counts = [
                classes[(clusters == name).to_numpy()].value_counts() for name in clusters.cat.categories
            ]
            rows["Known classes"] = [
                ", ".join(f"{name} ({n})" for name, n in each.head(_MOST_CLASSES).items() if n)
                for each in counts
            ]
        return pd.DataFrame(rows)

    def _plots(self) -> dict[str, Plot]:
        adata, flavors = self.adata, {"paper": "HGACLUS", "hgaclus": "HGACLUS, memetic"}
        plots = {
            "scores": Plot(
                partial(pl.comparison, self.runs), f"After the paper's figures 2A and 3A. {_DOTS}"
            ),
            "runs": Plot(
                partial(pl.runs, self.runs),
                "The genetic algorithms run by run, as in the paper's figures 2B and 3B. A flat line is a "
                "steady method.",
            ),
            "clusters": Plot(partial(pl.pca, adata, "hgaclus"), "The clusters on two principal components."),
            "silhouettes": Plot(
                partial(pl.silhouettes, adata, "hgaclus"),
                "Each sample's silhouette width. One below zero is nearer, on average, to another cluster.",
            ),
            "convergence": Plot(
                partial(pl.convergence, adata, flavors),
                "How the best run of each flavor converged. The memetic one stops by itself.",
            ),
        }
        caption = "The known classes on two principal components, as in the paper's figure 1."
        return plots | ({"classes": Plot(partial(pl.pca, adata, self.label), caption)} if self.label else {})


def compare(
    data: Any,
    n_clusters: int | None = None,
    *,
    label: str | None = None,
    impute: bool = False,
    n_genes: int | None = None,
    metric: Any = "euclidean",
    n_runs: int = 50,
    max_samples: int = 2000,
    samples: Any = None,
    reading: dict[str, Any] | None = None,
    name: str = "compare",
    rng: int = 0,
) -> Comparison:
    """Compare HGACLUS with k-means, PAM, KGACLUS and COWCLUS, as `hgaclus compare` does.

    Parameters
    ----------
    data, samples, reading, rng
        As in `discover`. A data set comes prepared.
    n_clusters, label
        By default, the number of known classes; and their column, by default "label".
    impute, n_genes
        Fill missing values, and keep this many of the most variable genes.
    metric, n_runs
        As in `tl.compare`.
    max_samples
        Compare on a random part of larger data.
    name
        The start of the names of the files that ``write`` makes.

    Returns
    -------
    A `Comparison`.
    """
    loaded = load(data, samples=samples, **(reading or {}))
    label, k = classes_and_k(loaded, label, n_clusters)
    adata = loaded[np.sort(np.random.default_rng(rng).permutation(loaded.n_obs)[:max_samples])].copy()
    if impute:
        pp.impute(adata)
    if n_genes is not None:
        pp.select_most_variable(adata, n_genes)
    runs = tl.compare(adata, k, n_runs=n_runs, label_key=label, metric=metric, rng=rng)
    tl.hgaclus(adata, k, metric=metric, rng=best_seed(runs, "hgaclus"))
    settings = {option: adata.uns["compare"]["params"][option] for option in GENETIC}
    tl.hgaclus(
        adata,
        k,
        flavor="paper",
        metric=metric,
        rng=best_seed(runs, "hgaclus_paper"),
        key_added="paper",
        **settings,
    )

    Naming.called("cluster", {}).store(adata, "hgaclus")
    if label and "/" not in label:  # h5ad cannot store such a key.
        Naming.called("known class", {}).store(adata, label)

    about = datasets.manifest(dataset) if (dataset := dataset_name(data)) else None
    source = f"{about.description} Source: {about.citation}" if about else origin(loaded)
    inputs = input_hashes(loaded), input_files(data, samples)
    found = Comparison(adata, name, title(loaded), rng, *inputs, dataset, source, list(loaded.shape), impute)
    if r.available():
        checked = r.crosscheck(adata, "hgaclus")
        adata.uns["crosscheck"] = checked.reset_index(names="clusters")
        found.r_version = checked.attrs["r_version"]
    return found


def judged(runs: pd.DataFrame, dataset: str | None) -> pd.DataFrame:
    return claims.judge(runs, claims.with_general(datasets.manifest(dataset).claims if dataset else []))


@dataclass(frozen=True)
class Overview:
    """The `runs` of several of the paper's data sets, by name, side by side."""

    runs: Mapping[str, pd.DataFrame]
    name = "overview"

    @property
    def stacked(self) -> pd.DataFrame:
        parts = [
            runs.assign(dataset=datasets.manifest(name).title, best=claims.reaching(runs))
            for name, runs in self.runs.items()
        ]
        return pd.concat(parts, ignore_index=True)

    @property
    def claims(self) -> pd.DataFrame:
        return pd.concat(judged(runs, name) for name, runs in self.runs.items())

    @property
    def hashes(self) -> dict[str, str]:
        hashes = {name: input_hashes(datasets.load(name)) for name in self.runs}
        return {f"{what} ({name})": digest for name in hashes for what, digest in hashes[name].items()}

    @property
    def figures(self) -> Figures:
        draw = partial(pl.comparison, self.stacked)
        return Figures(
            {
                "scores": Plot(draw, _DOTS),
                "classes": Plot(partial(draw, scores=["ari"]), "The same runs, against the known classes."),
            }
        )


def classes_and_k(adata: AnnData, label: str | None, k: int | None) -> tuple[str | None, int]:
    """Fill in the column of known classes, and the number of clusters."""
    if label is not None and label not in adata.obs:
        raise ValueError(f"There is no column {label!r} of classes. The samples have {list(adata.obs)}.")
    if k is None and label is None:
        k = adata.uns.get("dataset", {}).get("n_clusters")
    label = label or ("label" if "label" in adata.obs else None)
    if k is None and label is None:
        raise ValueError("Give the number of clusters (-k), or a column of known classes (--label).")
    return label, int(k or adata.obs[label].nunique())


def best_seed(runs: pd.DataFrame, method: str) -> int:
    own = runs[runs["method"] == method]
    return int(own.loc[own["vrc"].idxmax(), "seed"])
