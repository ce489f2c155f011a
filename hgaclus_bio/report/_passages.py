"""Passages that several reports share."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ._blocks import Escaped, escape, say, table, without_options

P_VALUES = {"p": ".2g", "FDR": ".2g"}


def numbered(steps: Iterable[str]) -> None:
    say(
        "{steps}",
        steps=Escaped("\n".join(f"{number}. {escape(step)}" for number, step in enumerate(steps, 1))),
    )


def enriched(best: pd.DataFrame, title: str, labels: Mapping[str, str]) -> None:
    """The table of some gene sets, in the order of the clusters' `labels`."""
    best = best.sort_values("cluster", key=lambda names: pd.Index(labels).get_indexer(names), kind="stable")
    shown = {
        title: [labels[name] for name in best["cluster"]],
        "Gene set": best["gene_set"],
        "Genes in the set": [f"{row.overlap} of {row.n_genes}" for row in best.itertuples()],
        "Set size": best["set_size"],
        "Fold": best["fold"],
        "FDR": best["fdr"],
    }
    table(pd.DataFrame(shown), formats=P_VALUES | {"Fold": ".1f"})


def untested(collection: Mapping[str, Any]) -> None:
    say(
        "{title} were not tested. {fault}",
        title=collection["title"],
        fault=without_options(collection["fault"]),
    )
