"""The cohort whose classes are carried over: its result if it has one, and its labelled samples."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import io
from ..._anndata import stored, whole_matrix
from ..._anndata.formats import genes_of, layer_results, model_of, preparation_of
from ..._anndata.layers import Data, is_layered, sheet_of, views
from ..._anndata.selection import MissingKeyError
from ..._anndata.slots import is_result
from ..._anndata.special_genes import sex_specific
from ...core.geometry.source import Source
from ...core.prepare.preparation import Choices, lacks_values, probe_rows
from ...core.runtime.naming import some
from ...core.subtypes.members import load
from ...core.subtypes.model import SubtypeModel
from ...core.subtypes.resampling import POOL_ROWS
from ...core.transfer.cohorts import Labelled
from ...core.transfer.discriminant import patients_in_each
from .._columns import clusters
from .._layers import layer_cohort
from .._nuisances import design_of, patient_numbers, replicate_column

MOST_CLASSES = 100


@dataclass
class Reference:
    """`adata` may lack its matrix, which is then read from `path` when it is needed."""

    adata: Data
    key: str
    path: str | PathLike[str] | None = None
    name: str | None = None
    """The layer of a MuData object that this is."""

    @classmethod
    def of(cls, reference: Any, key: str) -> "Reference":
        if isinstance(reference, AnnData) or is_layered(reference):
            found = cls(reference, key)
        elif isinstance(reference, str | PathLike) and str(reference).lower().endswith(".h5mu"):
            found = cls(io.read(reference), key)
        elif isinstance(reference, str | PathLike):
            found = cls(_annotations_in(reference), key, reference)
        else:
            raise TypeError(
                f"reference must be an AnnData or MuData object or its path, not {type(reference).__name__}."
            )
        if found.result is None and key not in sheet_of(found.adata):
            results = [name for name, value in found.adata.uns.items() if is_result(value)]
            raise MissingKeyError(
                f"The reference has no result under key={key!r}, and no such column of classes. Its results are "
                f"{some(results) or 'none'}, and its columns {some(sheet_of(found.adata).columns, 12) or 'none'}."
            )
        return found

    @cached_property
    def result(self) -> dict[str, Any] | None:
        return stored(self.adata, self.key) if is_result(self.adata.uns.get(self.key)) else None

    @property
    def layer(self) -> str | None:
        """The layer that the result was made on."""
        return None if self.result is None else self.result.get("input", self.result["params"]).get("layer")

    @property
    def nuisances(self) -> dict[str, Any] | None:
        return (self.result or {}).get("preparation", {}).get("nuisances")

    @property
    def layer_names(self) -> list[str | None]:
        return [view.name for view in views(self.adata)]

    @property
    def unused_layers(self) -> list[str | None]:
        """Those that have no weight in any split of the result."""
        if (
            self.result is None
            or "layers" not in self.result
            or not isinstance(model := model_of(self.result), SubtypeModel)
        ):
            return []
        used = {
            name
            for name, own in zip(layer_results(self.result), model.columns, strict=True)
            if model.weights[own].any()
        }
        return [name for name in self.layer_names if name not in used]

    def in_layer(self, name: str | None) -> "Reference":
        return (
            self if name is None else Reference(layer_cohort(self.adata, self.key, name), self.key, name=name)
        )

    def classes(self) -> pd.Series:
        return clusters(self.adata, self.key)

    def labelled(self, least_patients: int, layer: str | None = None) -> tuple[Labelled, list[str]]:
        """The samples to learn from, and the names of their classes. Smaller classes are left out with a warning."""
        classes, patients = self.classes(), self._patients()
        if len(classes.cat.categories) > MOST_CLASSES:
            raise ValueError(
                f"key={self.key!r} has {len(classes.cat.categories):,} different values, and the limit is "
                f"{MOST_CLASSES} classes."
            )
        codes = np.array(classes.cat.codes, np.int32)
        if self.result is not None and f"{self.key}_outlier" in self.adata.obs:
            codes[self.adata.obs[f"{self.key}_outlier"].to_numpy(bool)] = -1
        with self._matrix(layer or self.layer) as source:
            rows = _spread_over_classes(codes)
            values = load(source.subset(rows))
        if (lacking := lacks_values(values)).any():
            rows, values = rows[~lacking], values[~lacking]
        design = design_of(self.adata, self.nuisances)
        allowed = self._allowed_genes()
        everyone = Labelled(
            values,
            codes[rows],
            patients[rows],
            allowed,
            self._choices(values, allowed),
            design and design.take(rows),
            rows,
        )
        return self._in_large_classes(everyone, classes.cat.categories, least_patients)

    def _in_large_classes(
        self, everyone: Labelled, names: pd.Index, least: int
    ) -> tuple[Labelled, list[str]]:
        large = patients_in_each(everyone.labels, everyone.patients, len(names)) >= least
        if large.sum() < 2:
            raise TooFewClassesError(
                f"key={self.key!r} has {'one class' if large.any() else 'no class'} of {least} or more patients in "
                "the reference. It takes two to learn what tells them apart."
            )
        if large.all():
            return everyone, list(names)
        warnings.warn(f"Classes of under {least} patients are left out: {some(names[~large])}.", stacklevel=4)
        kept = everyone.take(np.flatnonzero(large[everyone.labels]))
        return kept._replace(labels=(large.cumsum() - 1)[kept.labels].astype(np.int32)), list(names[large])

    @contextmanager
    def _matrix(self, layer: str | None) -> Iterator[Source]:
        import h5py
        from anndata.io import sparse_dataset

        with ExitStack() as stack:
            adata = self.adata
            if self.path is not None:
                file = stack.enter_context(h5py.File(self.path))
                matrix = file.get("X" if layer is None else f"layers/{layer}")
                matrix = sparse_dataset(matrix) if isinstance(matrix, h5py.Group) else matrix
                adata, layer = AnnData(matrix, shape=adata.shape if matrix is None else None), None
            if (adata.X if layer is None else adata.layers.get(layer)) is None:
                raise NoMatrixError(
                    "The reference has no expression values, and its classes must be learned from those here."
                )
            yield whole_matrix(adata, layer)

    def _patients(self) -> np.ndarray:
        named = (self.result or {}).get("params", {}).get("replicates")
        is_known = named is not None and (not named or named in self.adata.obs)
        return patient_numbers(self.adata, replicate_column(self.adata, named if is_known else None))

    def _allowed_genes(self) -> np.ndarray:
        """Subtypes that were found without the sex genes are learned without them."""
        if (self.result or {}).get("params", {}).get("sex_genes", True):
            return np.ones(self.adata.n_vars, bool)
        return ~sex_specific(self.adata.var)

    def _choices(self, values: np.ndarray, allowed: np.ndarray) -> Choices:
        """Those of a `tl.subtypes` result, unless the matrix has been logged since."""
        choices = Choices()
        if self.result is not None and "preparation" in self.result and genes_of(self.result) is not None:
            scaling = preparation_of(self.result).scaling
            if scaling.suits(probe_rows(values)):
                choices = Choices(scaling.scale, scaling.size_factors is not None)
        return choices.for_values(values, int(allowed.sum()))


class TooFewClassesError(ValueError):
    """The reference has no two classes that are large enough to learn."""


class NoMatrixError(ValueError):
    """The reference was saved without its matrix."""


def _spread_over_classes(codes: np.ndarray) -> np.ndarray:
    """The labelled rows; or `POOL_ROWS` of them, evenly spaced in each class, where small classes keep all theirs."""
    sizes = np.bincount(codes[codes >= 0])
    quota = np.searchsorted(
        np.minimum(sizes, np.arange(1, POOL_ROWS + 1)[:, None]).sum(axis=1), POOL_ROWS, "right"
    )
    classes = (np.flatnonzero(codes == code) for code in np.flatnonzero(sizes))
    return np.sort(np.concatenate([rows[evenly_spaced(len(rows), quota)] for rows in classes]))


def evenly_spaced(n: int, most: Any) -> np.ndarray:
    return np.linspace(0, n - 1, min(n, most)).round().astype(np.intp)


def _annotations_in(path: str | PathLike[str]) -> AnnData:
    import h5py
    from anndata.io import read_elem

    with open(path, "rb") as handle, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        try:
            with h5py.File(handle) as file:
                return AnnData(**{name: read_elem(file[name]) for name in ("obs", "var", "uns")})
        except (OSError, KeyError) as error:
            raise ValueError(f"reference={str(path)!r} is not an h5ad file.") from error
