"""Which layer of the new samples measures what each layer of the reference does."""

import logging

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._anndata import whole_matrix
from ..._anndata.layers import Data, View, is_layered, views
from ..._gene_ids import match_genes
from ...core.prepare.preparation import Choices, probe_of
from ...core.runtime.naming import some

log = logging.getLogger("hgaclus_bio")

LEAST_OVERLAP = 0.1
"""Of the features of the narrower of two layers."""


def pair_layers(new: Data, reference: Data) -> dict[str | None, View]:
    """By the name of each layer of the `reference`, its counterpart: that of the same name, or else the likest."""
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
    return pairs


def _called(view: View) -> str:
    return "the matrix" if view.name is None else f"the layer {view.name!r}"


def _likeness(reference: AnnData, new: AnnData) -> float:
    """The Jaccard index of the features, and 1 more for the same scale: expression and copy number share genes."""
    shared = match_genes(pd.DataFrame(reference.var), pd.DataFrame(new.var)).n_shared
    if shared < LEAST_OVERLAP * min(reference.n_vars, new.n_vars):
        return 0.0
    scales = [
        Choices().for_values(probe_of(whole_matrix(a)), a.n_vars).scale
        for a in (reference, new)
        if a.X is not None
    ]
    return shared / (reference.n_vars + new.n_vars - shared) + (len(set(scales)) == 1)
