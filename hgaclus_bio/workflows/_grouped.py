"""One cohort with its groups, and what they go with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import datasets, io, pl, tl
from .._anndata.layers import is_layered, sheet_of, views
from .._anndata.naming import Naming
from .._anndata.slots import SUBTYPE_COLUMNS, make_room, set_columns_aside
from ..datasets._manifest import dataset_name
from ..tl._associations import annotations
from ..tl._columns import as_groups, column, names
from ..tl._follow_up import endpoint, follow_up
from ..tl._nuisances import replicate_column
from ..tl._survival import UndecidedError
from ._input import input_files, input_hashes, load, title
from ._result import FDR, Plot, Result

KEY = "subtype"
WRITTEN = [KEY + suffix for suffix in SUBTYPE_COLUMNS]
DOUBTFUL = 0.8
"""A sample with less confidence than this is listed."""
MOST_COUNTED_LEVELS = 12
"""An annotation with more levels is not cross-tabulated or drawn as a strip."""


@dataclass(repr=False, eq=False)
class Grouped(Result):
    """What a study and a validation share: labels in ``obs["subtype"]``, tested against the sample sheet."""

    renamed: dict[str, str]
    """The user's own columns that had the name of a result, and what they are called now."""
    defaults: dict[str, Any]
    """A data set's own options."""
    follow_up: dict[str, Any] = field(default_factory=dict)
    nuisances: dict[str, Any] = field(default_factory=dict)
    """The options `batch`, `covariates` and `replicates` of `tl.subtypes`."""
    no_survival: str = ""
    """Why survival could not be compared, if it could not."""

    @classmethod
    def of(cls, name: str, data: Any, samples: Any, reading: dict[str, Any], seed: int) -> Self:
        """Copy an object, or read files, or a data set as it was measured."""
        if not isinstance(seed, Integral):
            raise TypeError(f"rng must be a whole number, which the report can state, not {seed!r}.")
        if (dataset := dataset_name(data)) == "yeast":
            raise ValueError("The yeast data are a time course, for `hgaclus genes`.")
        adata = load(data, samples=samples, prepared=False, **reading)
        hashes = input_hashes(adata)
        if is_layered(adata):
            adata.obs = sheet_of(adata)
        _, renamed = set_columns_aside(adata, KEY, WRITTEN, copy=False)
        make_room(adata, KEY, copy=False)
        defaults = datasets.manifest(dataset).settings.get("discover", {}) if dataset else {}
        return cls(adata, name, title(adata), seed, hashes, input_files(data, samples), renamed, defaults)

    def check_columns(
        self,
        time: str | None,
        event: str | None,
        event_value: Any,
        time_unit: str | None,
        covariates: str | Sequence[str],
        batch: str | Sequence[str] = (),
        regress_out: str | Sequence[str] = (),
        replicates: str | bool | None = None,
    ) -> None:
        """Take the options that name columns of the sheet, and refuse a bad one before the search."""
        if time is None and event is None and "time" in self.defaults:
            time, event = self.defaults["time"], self.defaults["event"]
            covariates = covariates or self.defaults["covariates"]
        if time is not None and event is not None:
            follow_up(self.adata, time, event, event_value, "")
            adjusted = self._columns(covariates, "covariates")
            self.follow_up = {
                "time": time,
                "event": event,
                "event_value": event_value,
                "time_unit": time_unit,
                "covariates": adjusted,
            }
        elif time or event or event_value or time_unit or covariates:
            raise ValueError("Survival needs both time and event (--time and --event).")
        self.nuisances = {
            "batch": self._columns(batch, "batch"),
            "covariates": self._columns(regress_out, "regress_out"),
        }
        if replicates is False or (replicates == "none" and replicates not in self.adata.obs):
            self.nuisances["replicates"] = False
        elif replicates is not None:
            self.nuisances["replicates"] = self._columns([str(replicates)], "replicates")[0]

    @property
    def labels(self) -> pd.Series:
        return self.adata.obs[KEY]

    @property
    def k(self) -> int:
        return len(self.labels.cat.categories)

    @property
    def naming(self) -> Naming:
        return Naming.of(self.adata, KEY)

    @property
    def batches(self) -> list[str]:
        """The columns that were removed as such."""
        return list(self.adata.uns.get(KEY, {}).get("params", {}).get("batch", ()))

    def found(self, tool: str) -> Any:
        """The result of `tool`, or None if it did not run."""
        return self.adata.uns.get(f"{KEY}_{tool}")

    @cached_property
    def variables(self) -> list[str]:
        """The annotations to test. Follow-up is censored, so only the survival tests are valid for it."""
        untested = [
            self.follow_up.get("time"),
            self.follow_up.get("event"),
            replicate_column(self.adata, self.nuisances.get("replicates")),
            *self.defaults.get("untested", ()),
            *self.renamed,
        ]
        return [name for name in annotations(self.adata, KEY) if name not in untested]

    def test_annotations(self) -> None:
        if self.k > 1 and self.variables:
            tl.associations(self.adata, KEY, self.variables, batch=self.batches, rng=self.seed)
        try:
            if self.follow_up:
                found = tl.survival(self.adata, key=KEY, **self.follow_up)
                if self.follow_up["time"] == self.defaults.get("time"):
                    found["params"]["known_unit"] = self.defaults["known_unit"]
        except UndecidedError as error:
            self.no_survival = str(error)

    @property
    def associated(self) -> pd.DataFrame:
        """The rows of the associations that are significant, batches first."""
        if (found := self.found("associations")) is None:
            return pd.DataFrame(columns=["variable", "test", "batch"])
        return found[found["fdr"] < FDR].sort_values("batch", ascending=False, kind="stable")

    def save(self, folder: Path) -> None:
        """Also write a row for each sample, with the results before the user's own columns."""
        super().save(folder)
        obs = self.adata.obs
        written = [column for column in WRITTEN if column in obs]
        # Whole numbers with gaps are held as floats, and would be written as 61.0.
        with np.errstate(invalid="ignore"):
            given = obs.drop(columns=written).convert_dtypes().rename(columns={"sample": "given_sample"})
        io.write_csv(
            pd.concat([obs[written], given], axis=1).rename_axis("sample"), folder / f"{self.name}.csv"
        )

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        survival = self.found("survival") or {}
        return {
            "associations": self.found("associations"),
            "counts": self._counts(),
            "survival": survival.get("groups"),
            "logrank": pd.DataFrame([survival["logrank"]]).dropna() if survival else None,
            "pairwise-logrank": survival.get("pairwise"),
            "cox": survival.get("cox"),
            "proportional-hazards": survival.get("proportional_hazards"),
        }

    def _counts(self) -> pd.DataFrame | None:
        """How many samples of each group have each level of the associated categories."""
        obs, tables = self.adata.obs.reset_index(drop=True), {}
        for name in self.associated.query("test != 'Kruskal-Wallis'")["variable"]:
            if name in obs and obs[name].nunique() <= MOST_COUNTED_LEVELS:
                counts = obs.groupby([obs[KEY], as_groups(obs[name])], observed=False).size()
                tables[name] = counts.rename_axis(["cluster", "level"]).reset_index(name="n")
        return pd.concat(tables, names=["variable"]).reset_index(0).reset_index(drop=True) if tables else None

    def _plots(self) -> dict[str, Plot]:
        plots, noun = {}, self.naming.noun
        if (found := self.found("associations")) is not None and found["p_value"].count() > 2:
            caption = f"How closely the annotations follow the {noun}s, most significant first. ε is the root of ε²."
            plots["associations"] = self.plot_of(pl.associations, caption)
        if (found := self.found("survival")) is not None:
            from ..pl._survival import MOST_BANDS, MOST_CENSOR_MARKS

            by_group = f" by {noun}" if self.k > 1 else ""
            caption = f"{endpoint(found['params'])}{by_group}, as estimated by Kaplan and Meier's method."
            censored = found["curves"].query("n_censored > 0")["cluster"].value_counts()
            if len(censored) > 0 and censored.max() <= MOST_CENSOR_MARKS:
                caption += " Ticks mark censoring."
            if len(found["groups"]) <= MOST_BANDS:
                caption += " Shading shows 95% confidence intervals."
            plots["survival"] = self.plot_of(pl.survival, caption)
            if len(found["cox"]):
                caption = (
                    "Hazard ratios of the Cox model, with 95% confidence intervals (CI) and Wald's p-values."
                )
                plots["hazards"] = self.plot_of(pl.hazards, caption)
        return plots

    def plot_of(self, draw: Any, caption: str, **options: Any) -> Plot:
        return Plot(partial(draw, self.adata, key=KEY, **options), caption)

    def _columns(self, given: Any, option: str) -> Any:
        """Commas separate names, except in a column's own name, such as "Age, years". A dictionary is by layer."""
        if isinstance(given, Mapping):
            return {layer: self._columns(own, option) for layer, own in given.items()}
        parts = ([text] if text in self.adata.obs else text.split(",") for text in names(given))
        listed = [
            self.renamed.get(name.strip(), name.strip()) for part in parts for name in part if name.strip()
        ]
        for name in listed:
            if not any(f"{view.name}:{name}" in self.adata.obs for view in views(self.adata)):
                column(self.adata, name, option)
        return listed
