"""Passages that the subtype report and the gene-cluster report share."""

from collections.abc import Iterable

import pandas as pd
from anndata import AnnData

from .. import datasets, io
from ._blocks import Escaped, escape, say, table
from ._provenance import output

FDR = 0.05
P_VALUES = {"p": ".2g", "FDR": ".2g"}


def origin(loaded: AnnData) -> None:
    """Where the data come from, and how they were read."""
    if "read" in loaded.uns:
        say("{notes}", notes=" ".join(loaded.uns["read"]["notes"]))
    elif "dataset" in loaded.uns:
        about = datasets.manifest(loaded.uns["dataset"]["name"])
        text = about.description.partition(" Prepared:")[0]  # Each report lists its own steps.
        say(
            "{text} Source: {source} Citation: {citation}",
            text=text,
            source=about.source,
            citation=about.citation,
        )


def numbered(steps: Iterable[str]) -> None:
    say(
        "{steps}",
        steps=Escaped("\n".join(f"{number}. {escape(step)}" for number, step in enumerate(steps, 1))),
    )


def enriched(found: pd.DataFrame, noun: str, each: int, order: Iterable[str]) -> None:
    """The table of each cluster's best gene sets."""
    best = found[found["fdr"] < FDR].groupby("cluster").head(each)
    best = best.sort_values("cluster", key=lambda names: pd.Index(order).get_indexer(names), kind="stable")
    shown = {
        noun: best["cluster"],
        "Gene set": best["gene_set"],
        "Shared genes": [f"{row.overlap} of {row.n_genes}" for row in best.itertuples()],
        "Set size": best["set_size"],
        "Fold": best["fold"],
        "FDR": best["fdr"],
    }
    table(pd.DataFrame(shown), formats=P_VALUES | {"Fold": ".1f"})


def save_table(name: str, frame: pd.DataFrame) -> None:
    path = output(f"tables/{name}.csv")
    path.parent.mkdir(exist_ok=True)
    io.write_csv(frame, path, index=False)
