"""What `tl.subtypes` hands to the core: the matrix with all its genes, and what is known of them and the samples."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata import Selection, whole_matrix
from .._anndata.special_genes import mitochondrial, sex_specific
from ..core.prepare.preparation import Choices, probe_rows
from ..core.prepare.quality import MEASURES, measure_quality
from ..core.prepare.recognition import SCALES
from ..core.runtime.arrays import Floats
from ..core.subtypes.members import Input, Members, load
from ._nuisances import describe_nuisances, design_of, patient_numbers, replicate_column


class Described(NamedTuple):
    """The core's `data`, with the names that it does without. `rows` are its samples' places in the object."""

    data: Input
    rows: NDArray[np.intp]
    samples: NDArray[Any]
    genes: NDArray[Any] | None
    sex_genes: NDArray[Any]
    """Those that were left out."""
    nuisances: dict[str, Any] | None
    patient_column: str | None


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
    if selection.genes is not None:
        return choices
    for name in ("scale", "normalize", "floor", "n_genes"):
        if getattr(choices, name) is not None:
            raise ValueError(f"{name} prepares genes, so it cannot apply to {selection.params['matrix']}.")
    as_it_is = Choices.as_it_is(selection.points.d, choices.geometry or "euclidean")
    return as_it_is._replace(imputation=choices.imputation or as_it_is.imputation)


def describe(
    adata: AnnData,
    selection: Selection,
    batch: str | Iterable[str] | None,
    covariates: str | Iterable[str] | None,
    replicates: str | Literal[False] | None,
    sex_genes: bool,
) -> Described:
    rows = np.arange(adata.n_obs) if selection.rows is None else selection.rows
    terms = describe_nuisances(adata, rows, batch, covariates)
    # The rows of an embedding are cells, which are no replicates of their donor unless the user says so.
    patient = None if replicates is None and selection.genes is None else replicate_column(adata, replicates)
    design, source = design_of(adata, terms), selection.points.source
    annotations = None if design is None else design.take(rows), patient_numbers(adata, patient)[rows]
    samples = np.array(adata.obs_names[rows], object)
    if selection.genes is None:
        data = Input(source, np.ones(source.shape[1], bool), None, *annotations)
        return Described(data, rows, samples, None, np.empty(0, object), terms, patient)

    genes, allowed = np.array(adata.var_names, object), np.zeros(adata.n_vars, bool)
    allowed[slice(None) if source.columns is None else source.columns] = True
    if not allowed.all():
        source = whole_matrix(adata, selection.params["layer"]).subset(rows)
    left_out = allowed & sex_specific(adata.var) & (not sex_genes)
    if (left_out == allowed).all():
        raise ValueError(
            "All the genes are sex-specific, and those are left out by default. Set sex_genes=True."
        )
    data = Input(source, allowed & ~left_out, mitochondrial(adata.var), *annotations)
    return Described(data, rows, samples, genes, genes[left_out], terms, patient)


def quality_of(adata: AnnData, described: Described, members: Members) -> Floats:
    """The members' measures of quality. Those of an embedding come from ``X``."""
    if members.cohort.quality is not None:
        return members.cohort.quality
    if described.genes is None and adata.X is not None and adata.n_vars:
        values = load(whole_matrix(adata).subset(described.rows[members.rows]))
        if not np.isnan(values).all(axis=1).any():
            scale = Choices().for_values(values, adata.n_vars).scale
            return measure_quality(values, probe_rows(values), str(scale), mitochondrial(adata.var))
    return np.full((len(members.rows), len(MEASURES)), np.nan)
