"""The result of `discover`, and the files that hold it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import io
from .._anndata.formats import layer_results
from ..tl._panel import panel_table
from ._grouped import DOUBTFUL, KEY, WRITTEN, Grouped
from ._result import Plot


@dataclass(repr=False, eq=False)
class Study(Grouped):
    """What `discover` found. In Jupyter it shows its verdict and its main figure.

    Attributes
    ----------
    adata
        The cohort, as AnnData or MuData, with the slots of `tl.subtypes` and of each tool that followed.
    labels, verdict
        Each sample's subtype, and the finding in words.
    tables
        Every table of the report, by name, as data frames.
    figures
        Every figure of the report, by name, as matplotlib figures; ``figures.captions`` has their captions. `pl.save`
        and `pl.plotted` take them.
    write
        ``write(folder)`` makes the report and its files, as `hgaclus discover` does, and returns the page's path.
    """

    NOTEBOOK = "discover"

    n_clusters: int | None = None
    symbols: str | None = None
    collections: list[dict[str, Any]] = field(default_factory=list)
    """For each collection of gene sets: its `name`, `title` and `n_sets`, and its `fault` if it was not tested."""
    gene_set_layer: str | None = None
    agreement: list[dict[str, Any]] = field(default_factory=list)
    """For each other seed and method: its `method`, `n_groups` and `ari`."""

    @property
    def result(self) -> dict[str, Any]:
        return self.adata.uns[KEY]

    @property
    def verdict(self) -> str:
        return self.result["verdict"]

    @property
    def layers(self) -> list[str | None]:
        """One None for an AnnData object."""
        return list(layer_results(self.result))

    def best_layer(self, node: int | None = None) -> str | None:
        """The layer that shows the split of a node best; by default, those that make the groups."""
        if (support := self.result.get("layer_support")) is None or support.empty:
            return self.layers[0]
        splits = support["node"] == node if node is not None else support["is_made"] | (support["node"] == 0)
        return support[splits].groupby("layer", sort=False)["agreement"].mean().fillna(0).idxmax()

    def scale_of(self, layer: str | None) -> str:
        return layer_results(self.result)[layer]["preparation"]["scale"]

    def measured(self, layer: str | None) -> AnnData:
        return self.adata if layer is None else self.adata[layer]

    def symbols_in(self, layer: str | None) -> str | None:
        return self.symbols if self.symbols in self.measured(layer).var else None

    @cached_property
    def members(self) -> np.ndarray:
        """The samples that shaped the subtypes: no outlier, and at most those that the search held."""
        return np.flatnonzero(self.adata.obsm[f"{KEY}_labels"][str(self.k)] >= 0)

    def markers(self, layer: str | None) -> pd.DataFrame | None:
        found = self.found("markers")
        return found if found is None or layer is None else found[found["layer"] == layer]

    def save(self, folder: Path) -> None:
        """Also write the model, and the R object if the input was one."""
        super().save(folder)
        io.write(self.adata, folder / self.data_file)
        if self.files and io.is_r_file(self.files[0]) and self.adata.uns["read"].get("format"):
            # The R object keeps its own columns under their names, so ours give way.
            obs = self.adata.obs
            added = obs[WRITTEN].add_prefix("hgaclus_" if self.renamed else "")
            own = obs.drop(columns=WRITTEN).rename(columns={new: old for old, new in self.renamed.items()})
            joined = AnnData(obs=pd.concat([own, added], axis=1), uns={"read": self.adata.uns["read"]})
            io.write(joined, folder / "subtypes.rds", template=self.files[0])

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        panel, obs = self.found("panel"), self.adata.obs
        doubtful = obs.loc[obs[f"{KEY}_confidence"] < DOUBTFUL, WRITTEN[:-1]]
        return {
            "groups": self._groups(),
            "doubtful": doubtful.sort_values(f"{KEY}_confidence", kind="stable")
            .rename_axis("sample")
            .reset_index(),
            "preparation": self.result["decisions"].query("step != 'number of subtypes'"),
            "tree": self.result["tree"].rename_axis("node").reset_index(),
            "criteria": self.result["table"],
            "layer-support": self.result.get("layer_support"),
            "layer-conflicts": self.result.get("layer_conflicts"),
            "markers": self.found("markers"),
            "enrichment": self.found("enrichment"),
            **super()._tables(),
            **{f"comparison-{name}": table for name, table in (self.found("comparisons") or {}).items()},
            "panel": panel and panel_table(panel).reset_index(),
            "panel-accuracy": panel and panel["curve"],
            "agreement": pd.DataFrame(self.agreement),
        }

    def _groups(self) -> pd.DataFrame:
        confidence = self.adata.obs.groupby(KEY, observed=False)[f"{KEY}_confidence"]
        names = list(self.labels.cat.categories)
        nodes = self.result["tree"].reset_index(names="node").set_index("group").loc[names]
        return pd.DataFrame(
            {
                "cluster": names,
                "label": list(map(self.naming.label, names)),
                "n": confidence.size().to_numpy(),
                **{name: nodes[name].to_numpy() for name in ("node", "evidence", "stability")},
                "medoid": self.result["medoids"],
                "mean_confidence": confidence.mean().to_numpy(),
            }
        )

    def _plots(self) -> dict[str, Plot]:
        from ._study_plots import study_plots

        return study_plots(self) | super()._plots()
