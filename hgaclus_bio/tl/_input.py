"""What `tl.subtypes` hands to the core: the matrix with all its genes, and what is known of them and the samples."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import Selection, whole_matrix
from .._anndata.layers import Data, View, patients_of
from .._anndata.selection import RestrictTo, restricted_rows
from .._anndata.special_genes import mitochondrial, sex_specific
from .._gene_ids import shown_names
from ..core.prepare.preparation import Choices, probe_rows
from ..core.prepare.quality import MEASURES, measure_quality
from ..core.prepare.recognition import SCALES
from ..core.runtime.arrays import Floats
from ..core.runtime.counts import check_count
from ..core.subtypes.members import Input, Members, load
from ._columns import names
from ._nuisances import describe_nuisances, design_of, patient_numbers, replicate_column


class Described(NamedTuple):
    """One layer's `data` for the core, with the names that the core does without."""

    view: View
    data: Input
    choices: Choices
    read: dict[str, Any]
    """Which matrix and columns were selected."""
    genes: NDArray[Any] | None
    sex_genes: NDArray[Any]
    """Those that were left out."""
    nuisances: dict[str, Any] | None


class Samples(NamedTuple):
    """The `rows` of a cohort's `sheet` that are analysed, and which of them are replicates."""

    sheet: AnnData
    rows: NDArray[np.intp]
    restriction: dict[str, Any] | None
    patient_column: str | None

    @classmethod
    def of(
        cls, data: Data, restrict_to: RestrictTo, replicates: str | Literal[False] | None, are_cells: bool
    ) -> Samples:
        """Cells are no replicates of their donor unless the user says so."""
        sheet = patients_of(data)
        rows, restriction = restricted_rows(sheet, restrict_to)
        patient = None if replicates is None and are_cells else replicate_column(sheet, replicates)
        return cls(sheet, np.arange(sheet.n_obs) if rows is None else rows, restriction, patient)

    @property
    def names(self) -> NDArray[Any]:
        return np.array(self.sheet.obs_names[self.rows], object)

    @property
    def patients(self) -> NDArray[np.intp]:
        return patient_numbers(self.sheet, self.patient_column)[self.rows]


def checked(choices: Choices, selection: Selection) -> Choices:
    for name, allowed in {
        "scale": (None, *SCALES),
        "normalize": (None, True, False),
        "floor": (None, True, False),
        "weighted": (True, False),
        "imputation": (None, "knn", "mean", "low"),
        "geometry": (None, "correlation", "euclidean"),
    }.items():
        if (value := getattr(choices, name)) not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    if choices.n_genes is not None:
        check_count("n_genes", choices.n_genes)
    if selection.genes is not None:
        return choices
    for name in ("scale", "normalize", "floor", "n_genes"):
        if getattr(choices, name) is not None:
            raise ValueError(f"{name} prepares genes, so it cannot apply to {selection.params['matrix']}.")
    as_it_is = Choices.as_it_is(selection.points.d, choices.geometry or "euclidean")
    return as_it_is._replace(imputation=choices.imputation or as_it_is.imputation)


def describe(
    samples: Samples,
    view: View,
    selection: Selection,
    choices: Choices,
    nuisances: tuple[Any, Any],
    sex_genes: bool,
) -> Described:
    """`selection` is of the layer's columns, and `nuisances` are its batches and covariates."""
    rows, var, choices = samples.rows, view.adata.var, checked(choices, selection)
    measured = rows if view.rows is None else rows[view.rows[rows] >= 0]
    terms = describe_nuisances(
        samples.sheet, measured, *(view.own_columns(names(own), samples.sheet.obs) for own in nuisances)
    )
    design, source = design_of(samples.sheet, terms), selection.points.source
    annotations = design and design.take(rows), samples.patients
    read = {name: selection.params[name] for name in ("matrix", "layer", "mask_var", "use_rep", "n_pcs")}
    chosen = None if samples.restriction is None else rows
    if selection.genes is None:
        data = Input(view.for_patients(source, chosen), np.ones(source.shape[1], bool), None, *annotations)
        return Described(view, data, choices, read, None, np.empty(0, object), terms)

    genes, allowed = np.array(var.index, object), np.zeros(len(var), bool)
    allowed[slice(None) if source.columns is None else source.columns] = True
    if not allowed.all():
        source = whole_matrix(view.adata, selection.params["layer"])
    left_out = allowed & sex_specific(var) & (not sex_genes)
    if (left_out == allowed).all():
        raise ValueError(
            "All the genes are sex-specific, and those are left out by default. Set sex_genes=True."
        )
    data = Input(view.for_patients(source, chosen), allowed & ~left_out, mitochondrial(var), *annotations)
    return Described(view, data, choices, read, genes, shown_names(var[left_out]), terms)


@contextmanager
def naming_layer(view: View) -> Iterator[None]:
    """Say in which layer something is wrong."""
    try:
        yield
    except ValueError as error:
        if view.name is None:
            raise
        raise type(error)(f"In the layer {view.name!r}: {error}") from error


def quality_of(samples: Samples, described: Described, members: Members) -> Floats:
    """The members' measures of quality. Those of an embedding come from ``X``."""
    if members.cohort.quality is not None:
        return members.cohort.quality
    adata, rows = described.view.adata, samples.rows[members.rows]
    if described.genes is None and adata.X is not None and adata.n_vars:
        values = load(described.view.for_patients(whole_matrix(adata), rows))
        if not np.isnan(values).all(axis=1).any():
            scale = Choices().for_values(values, adata.n_vars).scale
            return measure_quality(values, probe_rows(values), str(scale), mitochondrial(adata.var))
    return np.full((len(members.rows), len(MEASURES)), np.nan)
