"""Move annotations that were read as expression to obs and var.

No list of words knows every annotation. So a supposed gene or sample is examined if it lies at either end of the
table and is named unlike the rest. If its name and its values both suggest an annotation, it becomes one. If only one
of them does, the file is refused, unless it could be a transgene after the last gene or an empty control sample.
"""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from ...core.runtime.naming import some
from .._cells import new_column_names
from .._notes import Notes
from .among_genes import annotations_among_genes
from .among_samples import annotations_among_samples
from .names import is_unassigned_reads

_SYMBOL_AS_DATE = re.compile(
    r"\d\d?-(Mar|Sep|Dec|Feb|Oct|Nov|Apr)|(Mar|Sep|Dec)-\d\d|\d{4}-(03|09|12)-\d\d\b.*", re.IGNORECASE
)


def separate_annotations(
    adata: AnnData, given: Collection[str] | None, notes: Notes, *, check_samples: bool = False
) -> AnnData:
    """Move the annotations among the samples to ``var``, and those among the genes to ``obs``.

    `given` names them. If it is None, they are looked for among the genes, and with `check_samples` among the samples.
    """
    unassigned = np.fromiter(map(is_unassigned_reads, adata.var_names), bool)
    if unassigned.any():
        notes.add(f"Left out the tallies of unassigned reads, {some(adata.var_names[unassigned])}.")
        adata = adata[:, ~unassigned].copy()
    if given is not None:
        _require_known(given, adata)
        not_samples, not_genes = adata.obs_names.isin(list(given)), adata.var_names.isin(list(given))
    else:
        not_genes = annotations_among_genes(adata, notes)
        not_samples = (
            annotations_among_samples(adata, ~not_genes) if check_samples else np.zeros(adata.n_obs, bool)
        )
    if not_samples.any() or not_genes.any():
        moved = [*adata.obs_names[not_samples], *adata.var_names[not_genes]]
        notes.warn(f"Kept as annotations, not as values: {some(moved, 10)}.")
        adata = _keep_as_values(adata, ~not_samples, ~not_genes)
    if dates := [name for name in adata.var_names if _SYMBOL_AS_DATE.fullmatch(name)]:
        notes.warn(
            f"The genes {some(dates, 10)} look like symbols that a spreadsheet turned into dates, such as MARCH1."
        )
    return adata


def _require_known(names: Collection[str], adata: AnnData) -> None:
    known = (adata.obs_names, adata.var_names, adata.obs.columns, adata.var.columns)
    if unknown := [name for name in names if not any(name in index for index in known)]:
        raise ValueError(f"annotations names {some(unknown)}, which no row or column is called.")


def _keep_as_values(adata: AnnData, samples: NDArray[np.bool_], genes: NDArray[np.bool_]) -> AnnData:
    """Keep these `samples` and `genes` in X. The other genes become columns of obs, and the other samples of var."""
    obs = _with_columns(adata.obs[samples], adata.var_names[~genes], adata.X[np.ix_(samples, ~genes)].T)
    var = _with_columns(adata.var[genes], adata.obs_names[~samples], adata.X[np.ix_(~samples, genes)])
    return AnnData(adata.X[np.ix_(samples, genes)], obs, var)


def _with_columns(frame: pd.DataFrame, names: pd.Index, columns: NDArray[np.float64]) -> pd.DataFrame:
    typed = (values.astype(int) if np.all(values % 1 == 0) else values for values in columns)
    return frame.assign(**dict(zip(new_column_names(names, frame.columns), typed, strict=True)))
