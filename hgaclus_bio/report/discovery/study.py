"""One cohort on its way through the subtype report: its checks, the analyses that follow the search, its files."""

import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import datasets, io, tl
from ..._anndata.slots import SUBTYPE_COLUMNS, make_room, set_columns_aside
from ...pl._style import key_colors
from ...tl._associations import annotations
from ...tl._columns import column
from ...tl._nuisances import replicate_column
from ...tl._panel import panel_table
from ...tl._survival import UndecidedError, follow_up
from ...tl._transfer.reference import TooFewClassesError
from .. import _passages
from .._provenance import input_hashes, load, output

KEY = "subtype"
WRITTEN = [KEY + suffix for suffix in SUBTYPE_COLUMNS]
OTHER_SEEDS = 3
PANEL_GENES = 50
_METHODS = {
    "markers": "Markers were ranked by Wilcoxon's test in scanpy, and are descriptive.",
    "panel": "The gene panel was chosen by forward selection under a linear discriminant, anew in each of five folds.",
    "enrichment": "Gene sets were tested by the hypergeometric test against all measured genes, with the"
    " Benjamini-Hochberg correction.",
    "associations": "Annotations were tested by the Kruskal-Wallis, chi-squared or Fisher's test, with the"
    " Benjamini-Hochberg correction.",
    "survival": "Survival was analysed by Kaplan-Meier curves, the log-rank test and Cox regression with Efron's"
    " method for ties.",
}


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
    nuisances: dict[str, Any] = field(default_factory=dict)
    """The options `batch`, `covariates` and `replicates` of `tl.subtypes`."""
    no_survival: str = ""
    """Why survival could not be compared, if it could not."""
    agreement: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def read(
        cls, data: str, samples: str | None, reading: dict[str, Any], genes: set[str] | None = None
    ) -> "Study":
        """Read a file, or a data set as it was measured. Known `genes` tell which way round a table is."""
        name = data if data in datasets.names() and not Path(data).is_file() else None
        if name == "yeast":
            raise ValueError("The yeast data are a time course, for `hgaclus genes`.")
        adata = load(data, samples=samples, prepared=False, genes=genes, **reading)
        defaults = datasets.manifest(name).settings.get("discover", {}) if name else {}
        return cls(data, adata, input_hashes(adata), _set_own_columns_aside(adata), defaults)

    def plan(
        self,
        *,
        time: str | None,
        event: str | None,
        event_value: str | None,
        covariates: Sequence[str],
        batch: Sequence[str] = (),
        gene_sets: str | None = None,
        gene_symbols: str | None = None,
        regress_out: Sequence[str] = (),
        replicates: str | None = None,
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
        self.nuisances = {
            "batch": self._columns(batch, "batch"),
            "covariates": self._columns(regress_out, "regress_out"),
        }
        if replicates is not None:
            is_none = replicates == "none" and replicates not in self.adata.obs
            named = self.renamed.get(replicates, replicates)
            self.nuisances["replicates"] = False if is_none else column(self.adata, named, "replicates").name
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
        return len(self.adata.obs[KEY].cat.categories)

    @cached_property
    def members(self) -> np.ndarray:
        """The samples that shaped the subtypes: no outlier, and at most those that the search held."""
        return np.flatnonzero(self.adata.obsm[f"{KEY}_labels"][str(self.k)] >= 0)

    @cached_property
    def expression(self) -> AnnData:
        """The members' log values for every measured gene."""
        key_colors(self.adata, KEY)
        return tl.prepared(self.adata[self.members], KEY, all_genes=True)

    def found(self, tool: str) -> Any:
        """The result of `tool`, or None if it did not run."""
        return self.adata.uns.get(f"{KEY}_{tool}")

    def find_markers(self) -> None:
        if self.k > 1:
            self.adata.uns[f"{KEY}_markers"] = tl.markers(self.expression, KEY)
        if self.k > 1 and self.gene_sets:
            found = tl.enrichment(self.expression, key=KEY, markers=self.found("markers"), **self.gene_sets)
            self.adata.uns[f"{KEY}_enrichment"] = found

    def choose_panel(self) -> None:
        """Unless the data are no more than a panel, or the subtypes are too few or too small to cross-validate one."""
        if self.adata.n_vars > PANEL_GENES and self.k > 1 and self.adata.X is not None:
            with suppress(TooFewClassesError):
                tl.panel(self.adata, KEY, n_genes=PANEL_GENES)

    def test_annotations(self, seed: int) -> None:
        # Follow-up is censored, so only the survival tests are valid for it.
        untested = [
            self.follow_up.get("time"),
            self.follow_up.get("event"),
            replicate_column(self.adata, self.nuisances.get("replicates")),
            *self.defaults.get("untested", ()),
        ]
        variables = [name for name in annotations(self.adata, KEY) if name not in untested]
        if self.k > 1 and variables:
            tl.associations(self.adata, KEY, variables, batch=self.nuisances["batch"], rng=seed)
        try:
            if self.follow_up:
                tl.survival(self.adata, key=KEY, **self.follow_up)
        except UndecidedError as error:
            self.no_survival = str(error)

    def repeat(self, seed: int, n_clusters: int | None, options: dict[str, Any]) -> None:
        """Note the adjusted Rand index of the whole analysis under other seeds, and of other methods at this k."""
        from sklearn.metrics import adjusted_rand_score

        if self.k == 1:
            return
        adata, ours = self.adata, self.adata.obs[KEY].cat.codes.to_numpy()
        again = AnnData(
            adata.X,
            adata.obs.drop(columns=WRITTEN),
            adata.var,
            layers=dict(adata.layers),
            obsm=dict(adata.obsm),
        )
        self.agreement["HGACLUS"], options = [], options | {"n_resamples": 1}
        for other in range(seed + 1, seed + 1 + OTHER_SEEDS):
            with warnings.catch_warnings(action="ignore"):  # The first run gave them.
                tl.subtypes(again, n_clusters, rng=other, **options)
            self.agreement["HGACLUS"].append(adjusted_rand_score(ours, again.obs[KEY].cat.codes))
        components = AnnData(adata.obsm[f"X_{KEY}"][self.members])
        for name, tool in (("PAM", tl.pam), ("K-means", tl.kmeans)):
            tool(components, self.k, rng=seed, key_added=KEY)
            self.agreement[name] = [adjusted_rand_score(ours[self.members], components.obs[KEY].cat.codes)]

    def methods_of_tests(self) -> list[str]:
        return [text for tool, text in _METHODS.items() if self.found(tool) is not None]

    def sample_table(self) -> pd.DataFrame:
        """The results first, and then the user's own columns."""
        obs = self.adata.obs
        written = [name for name in WRITTEN if name in obs]
        # Whole numbers with gaps are held as floats, and would be written as 61.0.
        with np.errstate(invalid="ignore"):
            given = obs.drop(columns=written).convert_dtypes().rename(columns={"sample": "given_sample"})
        return pd.concat([obs[written], given], axis=1).rename_axis("sample")

    def save(self) -> None:
        """Write the samples' table, the model, the R object if the input was one, and each table of results."""
        obs = self.adata.obs
        io.write_csv(self.sample_table(), output("subtypes.csv"))
        io.write(self.adata, output("subtypes.h5ad"))
        if io.is_r_file(self.data):
            # The R object keeps its own columns under their names, so ours give way.
            added = obs[WRITTEN].add_prefix("hgaclus_" if self.renamed else "")
            own = obs.drop(columns=WRITTEN).rename(columns={new: old for old, new in self.renamed.items()})
            joined = AnnData(obs=pd.concat([own, added], axis=1), uns={"read": self.adata.uns["read"]})
            io.write(joined, output("subtypes.rds"), template=self.data)
        tables = {
            "tree": self.result["tree"].rename_axis("node").reset_index(),
            "criteria": self.result["table"],
        }
        if (panel := self.found("panel")) is not None:
            tables |= {
                "panel": panel_table(panel).reset_index(allow_duplicates=True),
                "panel-accuracy": panel["curve"],
            }
        self.save_tables("subtypes", tables)

    def save_tables(self, prefix: str, own: dict[str, pd.DataFrame]) -> None:
        """Write a report's `own` tables, and those of the tests that ran."""
        tables = {tool: self.found(tool) for tool in ("markers", "enrichment", "associations")}
        tables["cox"] = (self.found("survival") or {}).get("cox")
        for name, table in (tables | own).items():
            if table is not None and len(table):
                _passages.save_table(f"{prefix}-{name}", table.drop(columns="position", errors="ignore"))

    def _columns(self, given: Sequence[str], option: str) -> list[str]:
        """Commas separate names, except in a column's own name, such as "Age, years"."""
        parts = ([text] if text in self.adata.obs else text.split(",") for text in given)
        names = [name.strip() for part in parts for name in part if name.strip()]
        return [str(column(self.adata, self.renamed.get(name, name), option).name) for name in names]


def _set_own_columns_aside(adata: AnnData) -> dict[str, str]:
    """Drop an earlier run's results, and rename the user's columns that this run would overwrite."""
    _, renamed = set_columns_aside(adata, KEY, WRITTEN, copy=False)
    make_room(adata, KEY, copy=False)
    return renamed
