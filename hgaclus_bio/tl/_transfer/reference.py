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
from ..._anndata.formats import genes_of, input_of, layer_results, model_of, nuisances_of, preparation_of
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
from ...core.transfer.cohorts import TrainingSet
from ...core.transfer.discriminant import patients_per_class
from .._columns import clusters, recorded_replicates
from .._layers import layer_cohort
from .._nuisances import design_of, patient_numbers, replicate_column

MAX_CLASSES = 100


class TooFewClassesError(ValueError):
    """The reference has no two classes that are large enough to learn."""


class NoMatrixError(ValueError):
    """The reference was saved without its matrix."""


@dataclass
class Reference:
    """The classes under `key` in `adata`. Given a `path`, the matrix is left in that file until it is needed."""

    adata: Data
    key: str
    path: str | PathLike[str] | None = None
    name: str | None = None
    """If this is one layer of a MuData object, that layer's name."""

    @classmethod
    def of(cls, reference: Any, key: str) -> Reference:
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
                f"{some(results) or 'none'}, and its columns {some(sheet_of(found.adata).columns, 12) or 'none'}. A "
                "plain expression table needs a sample sheet with its classes (--model-samples)."
            )
        return found

    @cached_property
    def result(self) -> dict[str, Any] | None:
        return stored(self.adata, self.key) if is_result(self.adata.uns.get(self.key)) else None

    @property
    def params(self) -> dict[str, Any]:
        """The options that the result was made with; none for a plain column of classes."""
        return {} if self.result is None else self.result["params"]

    @property
    def layer(self) -> str | None:
        """The entry of ``adata.layers`` that the result was made on; None for ``X``."""
        return None if self.result is None else input_of(self.result).get("layer")

    @property
    def nuisances(self) -> dict[str, Any] | None:
        """The batches and covariates that the result removed."""
        return None if self.result is None else nuisances_of(self.result)

    @property
    def layer_names(self) -> list[str | None]:
        return [view.name for view in views(self.adata)]

    @property
    def unused_layers(self) -> list[str | None]:
        """The layers that have no weight in any split of the result."""
        if self.result is None or "layers" not in self.result:
            return []
        model = model_of(self.result)
        if not isinstance(model, SubtypeModel):
            return []
        columns_by_layer = zip(layer_results(self.result), model.columns, strict=True)
        used = {name for name, columns in columns_by_layer if model.weights[columns].any()}
        return [name for name in self.layer_names if name not in used]

    def in_layer(self, name: str | None) -> Reference:
        """One layer of a MuData object as a reference of its own."""
        if name is None:
            return self
        return Reference(layer_cohort(self.adata, self.key, name), self.key, name=name)

    def classes(self) -> pd.Series:
        return clusters(self.adata, self.key)

    def training_set(self, min_patients: int, layer: str | None = None) -> tuple[TrainingSet, list[str]]:
        """The samples to learn from, and the names of their classes.

        A result's outliers are left out, and so are classes of under `min_patients`, with a warning.
        """
        classes, patients = self.classes(), self._patients()
        names = classes.cat.categories
        if len(names) > MAX_CLASSES:
            raise ValueError(
                f"key={self.key!r} has {len(names):,} different values, and the limit is {MAX_CLASSES} classes."
            )
        labels = np.array(classes.cat.codes, np.int32)
        if self.result is not None and f"{self.key}_outlier" in self.adata.obs:
            labels[self.adata.obs[f"{self.key}_outlier"].to_numpy(bool)] = -1

        with self._matrix(layer or self.layer) as source:
            rows = capped_classes(labels, POOL_ROWS)
            values = load(source.subset(rows))
        if (is_lacking := lacks_values(values)).any():
            rows, values = rows[~is_lacking], values[~is_lacking]
        design = design_of(self.adata, self.nuisances)
        allowed_genes = self._allowed_genes()
        training = TrainingSet(
            values=values,
            labels=labels[rows],
            patients=patients[rows],
            allowed_genes=allowed_genes,
            choices=self._choices(values, allowed_genes),
            design=design and design.take(rows),
            rows=rows,
        )
        return self._without_small_classes(training, names, min_patients)

    def _without_small_classes(
        self, training: TrainingSet, names: pd.Index, min_patients: int
    ) -> tuple[TrainingSet, list[str]]:
        is_large = patients_per_class(training.labels, training.patients, len(names)) >= min_patients
        if is_large.sum() < 2:
            raise TooFewClassesError(
                f"key={self.key!r} has {'one class' if is_large.any() else 'no class'} of {min_patients} or more "
                "patients in the reference. It takes two to learn what tells them apart."
            )
        if is_large.all():
            return training, list(names)
        warnings.warn(
            f"Classes of under {min_patients} patients are left out: {some(names[~is_large])}.", stacklevel=4
        )
        kept = training.take(np.flatnonzero(is_large[training.labels]))
        new_numbers = (is_large.cumsum() - 1).astype(np.int32)
        return kept._replace(labels=new_numbers[kept.labels]), list(names[is_large])

    @contextmanager
    def _matrix(self, layer: str | None) -> Iterator[Source]:
        """``X`` or a `layer`. If it is in a file, that stays open inside the block."""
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
        """A number for each sample, which replicates share."""
        replicates = recorded_replicates(self.adata, self.key)
        return patient_numbers(self.adata, replicate_column(self.adata, replicates))

    def _allowed_genes(self) -> np.ndarray:
        """Subtypes that were found without the sex genes are learned without them."""
        if self.params.get("sex_genes", True):
            return np.ones(self.adata.n_vars, bool)
        return ~sex_specific(self.adata.var)

    def _choices(self, values: np.ndarray, allowed: np.ndarray) -> Choices:
        """How to prepare the `values`: as a `tl.subtypes` result did, unless the matrix has been logged since."""
        choices = Choices()
        if self.result is not None and "preparation" in self.result and genes_of(self.result) is not None:
            scaling = preparation_of(self.result).scaling
            if scaling.suits(probe_rows(values)):
                choices = Choices(scaling.scale, scaling.size_factors is not None)
        return choices.for_values(values, int(allowed.sum()))


def capped_classes(labels: np.ndarray, max_rows: int) -> np.ndarray:
    """The rows that have a label. If they exceed `max_rows`, the largest classes are cut to a common size."""
    sizes = np.bincount(labels[labels >= 0])
    caps = np.arange(1, max_rows + 1)
    total_by_cap = np.minimum(sizes, caps[:, None]).sum(axis=1)
    largest_cap = int(np.searchsorted(total_by_cap, max_rows, "right"))
    rows_by_class = (np.flatnonzero(labels == label) for label in np.flatnonzero(sizes))
    return np.sort(np.concatenate([rows[evenly_spaced(len(rows), largest_cap)] for rows in rows_by_class]))


def evenly_spaced(n: int, max_count: int) -> np.ndarray:
    """Up to `max_count` of `n` positions.

    >>> evenly_spaced(9, 3).tolist(), evenly_spaced(2, 3).tolist()
    ([0, 4, 8], [0, 1])
    """
    return np.linspace(0, n - 1, min(n, max_count)).round().astype(np.intp)


def _annotations_in(path: str | PathLike[str]) -> AnnData:
    """Read an h5ad file without its matrices."""
    import h5py
    from anndata.io import read_elem

    with open(path, "rb") as handle, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        try:
            with h5py.File(handle) as file:
                return AnnData(**{name: read_elem(file[name]) for name in ("obs", "var", "uns")})
        except (OSError, KeyError) as error:
            raise ValueError(f"reference={str(path)!r} is not an h5ad file.") from error
