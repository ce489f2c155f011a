"""One cohort on its way through the subtype report: its checks, the analyses that follow the search, its files."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import datasets, io, tl
from ...pl._style import key_colors
from ...tl._associations import annotations
from ...tl._columns import column
from ...tl._reference import preparation_of, prepared
from ...tl._survival import follow_up
from .. import _passages
from .._provenance import input_hashes, load, output

KEY = "subtype"
WRITTEN = [KEY + suffix for suffix in ("", "_confidence", "_runner_up", "_outlier", "_medoid")]
OTHER_SEEDS = 10


def announce(step: str) -> None:
    """Tell the terminal what comes next."""
    print(f"{step} ...", file=sys.stderr, flush=True)


@dataclass
class Study:
    """`adata` is the cohort as it was read, and takes every result."""

    data: str
    adata: AnnData
    hashes: dict[str, str]
    renamed: dict[str, str]
    """The user's own columns that had the name of a result, and what they are called now."""
    defaults: dict[str, Any]
    symbols: str | None = None
    gene_sets: dict[str, Any] = field(default_factory=dict)
    follow_up: dict[str, Any] = field(default_factory=dict)
    batch: list[str] = field(default_factory=list)
    agreement: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def read(cls, data: str, samples: str | None, reading: dict[str, Any]) -> "Study":
        """Read a file, or a data set as it was measured."""
        name = data if data in datasets.names() and not Path(data).is_file() else None
        if name == "yeast":
            raise ValueError("The yeast data are a time course, for `hgaclus genes`.")
        adata = load(data, samples=samples, prepared=False, **reading)
        defaults = datasets.manifest(name).settings.get("discover", {}) if name else {}
        return cls(data, adata, input_hashes(adata), _make_room(adata), defaults)

    def plan(
        self,
        *,
        time: str | None,
        event: str | None,
        event_value: str | None,
        covariates: Sequence[str],
        batch: Sequence[str],
        gene_sets: str | None,
        gene_symbols: str | None,
    ) -> None:
        """Take the options of the later steps, and refuse a bad one before the search."""
        if time is None and event is None and self.defaults:
            time, event = self.defaults["time"], self.defaults["event"]
            covariates = covariates or self.defaults["covariates"]
        if time is not None and event is not None:
            follow_up(self.adata, time, event, event_value, "")
            adjusted = self._columns(covariates, "covariates")
            self.follow_up = {
                "time": time,
                "event": event,
                "event_value": event_value,
                "covariates": adjusted,
            }
        elif time or event or event_value or covariates:
            raise ValueError("Survival needs both --time and --event.")
        self.batch = self._columns(batch, "batch")
        self.symbols = _passages.symbol_column(self.adata.var, gene_symbols)
        if gene_sets is not None:
            sets = io.read_gmt(gene_sets)
            self.gene_sets = {
                "gene_sets": sets,
                "gene_symbols": _passages.id_column(self.adata.var, sets, gene_symbols),
            }

    @property
    def result(self) -> dict[str, Any]:
        return self.adata.uns[KEY]

    @property
    def k(self) -> int:
        return int(self.result["n_clusters"])

    @property
    def supported(self) -> bool:
        return bool(self.result["table"].set_index("k")["supported"].get(self.k, False))

    @cached_property
    def members(self) -> np.ndarray:
        """The samples that shaped the subtypes: no outlier, and at most those that the search held."""
        return np.flatnonzero(self.adata.obsm[f"{KEY}_labels"][str(self.k)] >= 0)

    @cached_property
    def expression(self) -> AnnData:
        """The members' log values for every measured gene."""
        key_colors(self.adata, KEY)
        return prepared(self.adata[self.members], KEY, all_genes=True)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The members as they were clustered, but for a gene's mean in the place of a missing value."""
        preparation = preparation_of(self.result)
        assert preparation is not None
        return preparation.coordinates(prepared(self.adata[self.members], KEY).X)[0]

    def found(self, tool: str) -> Any:
        """The result of `tool`, or None if it did not run."""
        return self.adata.uns.get(f"{KEY}_{tool}")

    def find_markers(self) -> None:
        if self.k > 1:
            self.adata.uns[f"{KEY}_markers"] = tl.markers(self.expression, KEY)
        if self.k > 1 and self.gene_sets:
            found = tl.enrichment(self.expression, key=KEY, markers=self.found("markers"), **self.gene_sets)
            self.adata.uns[f"{KEY}_enrichment"] = found

    def test_annotations(self, seed: int) -> None:
        # Follow-up is censored, so only the survival tests are valid for it.
        untested = [
            self.follow_up.get("time"),
            self.follow_up.get("event"),
            *self.defaults.get("untested", ()),
        ]
        variables = [name for name in annotations(self.adata, KEY) if name not in untested]
        if self.k > 1 and variables:
            tl.associations(self.adata, KEY, variables, batch=self.batch, rng=seed)
        if self.follow_up:
            tl.survival(self.adata, key=KEY, **self.follow_up)

    def repeat(self, seed: int) -> None:
        """Cluster the same prepared samples again, with other seeds and methods, and note each adjusted Rand index."""
        from sklearn.metrics import adjusted_rand_score

        if self.k == 1:
            return
        again, angular = AnnData(self.coordinates), self.result["params"]["geometry"] == "correlation"
        ours = self.adata.obs[KEY].cat.codes.to_numpy()[self.members]
        for name, tool, runs in (
            ("HGACLUS", tl.hgaclus, OTHER_SEEDS),
            ("PAM", tl.pam, 1),
            ("K-means", tl.kmeans, 1),
        ):
            self.agreement[name] = []
            metric = "cosine" if name == "PAM" and angular else "euclidean"
            for other in range(seed + 1, seed + 1 + runs):
                tool(again, self.k, metric=metric, rng=other, key_added="again")
                self.agreement[name].append(adjusted_rand_score(ours, again.obs["again"].cat.codes))

    def save(self) -> None:
        """Write the samples' table, the model, the R object if the input was one, and each table of results."""
        obs = self.adata.obs
        # Whole numbers with gaps are held as floats, and would be written as 61.0.
        with np.errstate(invalid="ignore"):
            given = obs.drop(columns=WRITTEN).convert_dtypes().rename(columns={"sample": "given_sample"})
        rows = pd.concat([obs[WRITTEN], given], axis=1)
        io.write_csv(rows.rename_axis("sample"), output("subtypes.csv"))
        io.write(self.adata, output("subtypes.h5ad"))
        if io.is_r_file(self.data):
            # The R object keeps its own columns under their names, so ours give way.
            added = obs[WRITTEN].add_prefix("hgaclus_" if self.renamed else "")
            own = obs.drop(columns=WRITTEN).rename(columns={new: old for old, new in self.renamed.items()})
            joined = AnnData(obs=pd.concat([own, added], axis=1), uns={"read": self.adata.uns["read"]})
            io.write(joined, output("subtypes.rds"), template=self.data)
        tables = {tool: self.found(tool) for tool in ("markers", "enrichment", "associations")}
        tables |= {"criteria": self.result["table"], "cox": (self.found("survival") or {}).get("cox")}
        for name, table in tables.items():
            if table is not None and len(table):
                _passages.save_table(f"subtypes-{name}", table.drop(columns="position", errors="ignore"))

    def _columns(self, given: Sequence[str], option: str) -> list[str]:
        """Commas separate names, except in a column's own name, such as "Age, years"."""
        parts = ([text] if text in self.adata.obs else text.split(",") for text in given)
        names = [name.strip() for part in parts for name in part if name.strip()]
        return [str(column(self.adata, self.renamed.get(name, name), option).name) for name in names]


def _make_room(adata: AnnData) -> dict[str, str]:
    """Drop an earlier run's results, or rename the user's columns that this run would overwrite."""
    ours = isinstance(adata.uns.get(KEY), dict) and "format_version" in adata.uns[KEY]
    for tool in ("markers", "enrichment", "associations", "survival"):
        adata.uns.pop(f"{KEY}_{tool}", None)
    renamed = {}
    for name in () if ours else adata.obs.columns.intersection(WRITTEN):
        renamed[name] = f"given_{name}"
        while renamed[name] in adata.obs:
            renamed[name] += "_"
    adata.obs = adata.obs.rename(columns=renamed)
    return renamed
