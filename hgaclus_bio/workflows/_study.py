"""One cohort with the results of a whole analysis, and the files that hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import datasets, io, tl
from .._anndata.formats import layer_results
from .._anndata.layers import Data, is_layered, sheet_of, views
from .._anndata.slots import SUBTYPE_COLUMNS, make_room, set_columns_aside
from ..io._containers import read_object
from ..io._layers import as_mudata, files_of, quiet_mudata
from ..io._notes import Notes
from ..pl._style import key_colors
from ..tl._associations import annotations
from ..tl._columns import column, names
from ..tl._follow_up import follow_up
from ..tl._layers import chosen_layer
from ..tl._nuisances import replicate_column
from ..tl._panel import panel_table
from ..tl._survival import UndecidedError
from ._input import dataset_name, input_hashes, load, title

KEY = "subtype"
WRITTEN = [KEY + suffix for suffix in SUBTYPE_COLUMNS]


@dataclass(repr=False)
class Study:
    """What `discover` found.

    Attributes
    ----------
    adata
        The cohort, as AnnData or MuData, with the slots of `tl.subtypes` and of each tool that followed.
    labels, verdict, tables
        Each sample's subtype; the finding in words; and every table of the report, by name.
    write
        ``write(folder)`` makes the report and its files, as `hgaclus discover` does, and returns the page's path.
    """

    adata: Data
    title: str
    seed: int
    hashes: dict[str, str]
    files: list[str]
    """Those that it was read from."""
    renamed: dict[str, str]
    """The user's own columns that had the name of a result, and what they are called now."""
    defaults: dict[str, Any]
    """A data set's own options."""
    n_clusters: int | None = None
    symbols: str | None = None
    follow_up: dict[str, Any] = field(default_factory=dict)
    nuisances: dict[str, Any] = field(default_factory=dict)
    """The options `batch`, `covariates` and `replicates` of `tl.subtypes`."""
    n_gene_sets: int = 0
    gene_set_layer: str | None = None
    panel_layer: str | None = None
    no_survival: str = ""
    """Why survival could not be compared, if it could not."""
    agreement: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Any, samples: Any, reading: dict[str, Any], seed: int) -> "Study":
        """Copy an object, or read files, or a data set as it was measured."""
        name, files = None, []
        if isinstance(data, Mapping) and all(isinstance(layer, AnnData) for layer in data.values()):
            data = as_mudata({layer: adata.copy() for layer, adata in data.items()}, Notes())
        if isinstance(data, AnnData) or is_layered(data):
            if samples or reading:
                raise ValueError(
                    "samples and reading apply to files. Join a sheet to an object with io.add_samples."
                )
            with quiet_mudata(is_layered(data)):
                adata = data.to_memory(copy=True) if isinstance(data, AnnData) else data.copy()
        else:
            if (name := dataset_name(data)) == "yeast":
                raise ValueError("The yeast data are a time course, for `hgaclus genes`.")
            adata = load(data, samples=samples, prepared=False, **reading)
            files = [] if name else [str(Path(file).expanduser().resolve()) for file in files_of(data)]
        hashes = input_hashes(adata)
        if is_layered(adata):
            adata.obs = sheet_of(adata)
        _, renamed = set_columns_aside(adata, KEY, WRITTEN, copy=False)
        make_room(adata, KEY, copy=False)
        defaults = datasets.manifest(name).settings.get("discover", {}) if name else {}
        return cls(adata, title(adata), seed, hashes, files, renamed, defaults)

    @classmethod
    def saved(cls, folder: Path, state: dict[str, Any]) -> "Study":
        """The study that `write` left in a folder."""
        state = dict(state)
        return cls(read_object(folder / state.pop("model")), **state)

    def plan(
        self,
        time: str | None,
        event: str | None,
        event_value: Any,
        covariates: str | Sequence[str],
        batch: str | Sequence[str] = (),
        regress_out: str | Sequence[str] = (),
        replicates: str | bool | None = None,
    ) -> None:
        """Take the options that name columns of the sheet, and refuse a bad one before the search."""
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
        if replicates is False or (replicates == "none" and replicates not in self.adata.obs):
            self.nuisances["replicates"] = False
        elif replicates is not None:
            self.nuisances["replicates"] = self._columns([str(replicates)], "replicates")[0]

    def __repr__(self) -> str:
        return f"Study of {self.title}, {self.adata.n_obs:,} samples. {self.verdict}"

    @property
    def result(self) -> dict[str, Any]:
        return self.adata.uns[KEY]

    @property
    def verdict(self) -> str:
        return (self.found("validation") or self.result)["verdict"]

    @property
    def labels(self) -> pd.Series:
        return self.adata.obs[KEY]

    @property
    def batches(self) -> list[str]:
        """The columns that were removed as such."""
        return list(self.adata.uns.get(KEY, {}).get("params", {}).get("batch", ()))

    @property
    def k(self) -> int:
        return len(self.labels.cat.categories)

    @property
    def layers(self) -> list[str | None]:
        """One None for an AnnData object."""
        return (
            list(layer_results(self.result))
            if KEY in self.adata.uns
            else [view.name for view in views(self.adata)]
        )

    @cached_property
    def members(self) -> np.ndarray:
        """The samples that shaped the subtypes: no outlier, and at most those that the search held."""
        return np.flatnonzero(self.adata.obsm[f"{KEY}_labels"][str(self.k)] >= 0)

    def expression(self, layer: str | None) -> AnnData:
        """The members' log values for every measured gene of a layer."""
        if layer not in self._expression:
            key_colors(self.adata, KEY)
            cohort, _ = chosen_layer(self.adata, KEY, layer)
            rows = (
                self.members if layer is None else cohort.obs_names.isin(self.adata.obs_names[self.members])
            )
            self._expression[layer] = tl.prepared(cohort[rows], KEY, all_genes=True)
        return self._expression[layer]

    @cached_property
    def _expression(self) -> dict[str | None, AnnData]:
        return {}

    def scale_of(self, layer: str | None) -> str:
        return layer_results(self.result)[layer]["preparation"]["scale"]

    def found(self, tool: str) -> Any:
        """The result of `tool`, or None if it did not run."""
        return self.adata.uns.get(f"{KEY}_{tool}")

    def markers(self, layer: str | None) -> pd.DataFrame | None:
        found = self.found("markers")
        return found if found is None or layer is None else found[found["layer"] == layer]

    def test_annotations(self) -> None:
        # Follow-up is censored, so only the survival tests are valid for it.
        untested = [
            self.follow_up.get("time"),
            self.follow_up.get("event"),
            replicate_column(self.adata, self.nuisances.get("replicates")),
            *self.defaults.get("untested", ()),
            *self.renamed,
        ]
        variables = [name for name in annotations(self.adata, KEY) if name not in untested]
        if self.k > 1 and variables:
            tl.associations(self.adata, KEY, variables, batch=self.batches, rng=self.seed)
        try:
            if self.follow_up:
                tl.survival(self.adata, key=KEY, **self.follow_up)
        except UndecidedError as error:
            self.no_survival = str(error)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {tool: self.found(tool) for tool in ("markers", "enrichment", "associations")}
        tables["cox"] = (self.found("survival") or {}).get("cox")
        if (validation := self.found("validation")) is not None:
            tables |= {"subtypes": validation["table"], "markers": validation["markers"]}
        else:
            tables |= {
                "tree": self.result["tree"].rename_axis("node").reset_index(),
                "criteria": self.result["table"],
            }
            tables |= {f"layer-{name}": self.result.get(f"layer_{name}") for name in ("support", "conflicts")}
        if (panel := self.found("panel")) is not None:
            tables |= {"panel": panel_table(panel).reset_index(), "panel-accuracy": panel["curve"]}
        return {
            name: table.drop(columns="position", errors="ignore")
            for name, table in tables.items()
            if table is not None and len(table)
        }

    def write(self, folder: str | Path) -> Path:
        from ..report import write_report

        state = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "adata"}
        parameters = {"saved": state | {"model": self._model_file}}
        return write_report(
            "discover", parameters, Path(folder), name="subtypes", inputs=self.files, before=self.save
        )

    def save(self, folder: Path) -> None:
        """Write the model, the R object if the input was one, and the tables."""
        self.save_tables(folder, "subtypes")
        io.write(self.adata, folder / self._model_file)
        if len(self.files) == 1 and io.is_r_file(self.files[0]):
            # The R object keeps its own columns under their names, so ours give way.
            obs = self.adata.obs
            added = obs[WRITTEN].add_prefix("hgaclus_" if self.renamed else "")
            own = obs.drop(columns=WRITTEN).rename(columns={new: old for old, new in self.renamed.items()})
            joined = AnnData(obs=pd.concat([own, added], axis=1), uns={"read": self.adata.uns["read"]})
            io.write(joined, folder / "subtypes.rds", template=self.files[0])

    def save_tables(self, folder: Path, name: str) -> None:
        """Write a row for each sample, with the results before the user's own columns, and each of the `tables`."""
        obs = self.adata.obs
        written = [column for column in WRITTEN if column in obs]
        # Whole numbers with gaps are held as floats, and would be written as 61.0.
        with np.errstate(invalid="ignore"):
            given = obs.drop(columns=written).convert_dtypes().rename(columns={"sample": "given_sample"})
        io.write_csv(pd.concat([obs[written], given], axis=1).rename_axis("sample"), folder / f"{name}.csv")
        (folder / "tables").mkdir(exist_ok=True)
        for kind, table in self.tables.items():
            io.write_csv(table, folder / "tables" / f"{name}-{kind}.csv", index=False)

    @property
    def _model_file(self) -> str:
        return "subtypes.h5mu" if is_layered(self.adata) else "subtypes.h5ad"

    def _columns(self, given: Any, option: str) -> Any:
        """Commas separate names, except in a column's own name, such as "Age, years". A dictionary is by layer."""
        if isinstance(given, Mapping):
            return {layer: self._columns(own, option) for layer, own in given.items()}
        parts = ([text] if text in self.adata.obs else text.split(",") for text in names(given))
        listed = [
            self.renamed.get(name.strip(), name.strip()) for part in parts for name in part if name.strip()
        ]
        for name in listed:
            if not any(f"{layer}:{name}" in self.adata.obs for layer in self.layers):
                column(self.adata, name, option)
        return listed
