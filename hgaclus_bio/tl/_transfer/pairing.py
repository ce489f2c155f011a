"""Which layer of the new samples measures what each layer of the reference does."""

import logging
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._anndata import whole_matrix
from ..._anndata.layers import Data, View, is_layered, views
from ..._gene_ids import match_genes
from ...core.prepare.genes import gene_moments
from ...core.prepare.preparation import Choices, probe_of
from ...core.runtime.naming import some

log = logging.getLogger("hgaclus_bio")

Pairs = dict[str | None, View]

LEAST_OVERLAP = 0.1
"""Of the features of the narrower of two layers."""


def pair_layers(new: Data, reference: Data, unused: Collection[str | None]) -> Pairs:
    """By the name of each layer of the `reference`, its counterpart: that of the same name, or else the likest.

    The reference's `unused` layers, which shaped no subtype, get none.
    """
    ours, theirs = views(reference), views(new)
    if not (is_layered(new) or is_layered(reference)):
        return {None: theirs[0]}
    pairs = {view.name: view for view in theirs if view.name in [own.name for own in ours]}
    ours, theirs = ([view for view in side if view.name not in pairs] for side in (ours, theirs))
    likeness = np.array([[_likeness(own.adata, view.adata) for view in theirs] for own in ours])
    while likeness.any():
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        if np.count_nonzero(np.r_[likeness[row], likeness[:, column]] == likeness.max()) > 2:
            raise ValueError(
                "Several layers have the same features and scale, so they cannot be paired. Give the new layers the "
                f"reference's names: {some(own.name for own in views(reference))}."
            )
        pairs[ours[row].name] = theirs[column]
        log.info(
            "Paired %s with %s of the reference.", *(_called(view) for view in (theirs[column], ours[row]))
        )
        likeness[row] = likeness[:, column] = 0
    if not pairs:
        raise ValueError("No layer of the new samples has the name or the features of one in the reference.")
    if unpaired := [view.name for view in theirs if not any(view is paired for paired in pairs.values())]:
        warnings.warn(
            f"Left out the layers that match none of the reference's: {some(unpaired)}.", stacklevel=5
        )
    if not (used := {name: view for name, view in pairs.items() if name not in unused}):
        raise ValueError(
            f"The new samples have only {some(pairs)}, which shaped no subtype of the reference."
        )
    return used


def _called(view: View) -> str:
    return "the matrix" if view.name is None else f"the layer {view.name!r}"


def _likeness(reference: AnnData, new: AnnData) -> float:
    """The Jaccard index of the features, plus the rank correlation of their levels, plus a half for the same scale.

    Expression, protein and copy number share their genes.
    """
    match = match_genes(pd.DataFrame(reference.var), pd.DataFrame(new.var))
    if (shared := match.n_shared) < max(LEAST_OVERLAP * min(reference.n_vars, new.n_vars), 1):
        return 0.0
    overlap = shared / (reference.n_vars + new.n_vars - shared)
    if reference.X is None or new.X is None:
        return overlap
    probes = [probe_of(whole_matrix(adata)) for adata in (reference, new)]
    scales = {Choices().for_values(probe, probe.shape[1]).scale for probe in probes}
    levels = (
        gene_moments(probe)[0][match.first_columns(genes)] for probe, genes in zip(probes, match, strict=True)
    )
    correlation = pd.DataFrame(np.column_stack(list(levels))).corr("spearman").fillna(0).to_numpy()[0, 1]
    return overlap + max(correlation, 0) + (len(scales) == 1) / 2
