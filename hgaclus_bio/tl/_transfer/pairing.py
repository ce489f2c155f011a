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
"""The new samples' layers, by the names of their matches in the reference."""

MIN_OVERLAP = 0.1
"""Two layers can match only if they share this much of the narrower one's features."""
SAME_SCALE_BONUS = 0.5


def pair_layers(new: Data, reference: Data, unused: Collection[str | None]) -> Pairs:
    """Match each layer of the `reference` with the new layer of the same name, or else with the most similar one.

    The reference's `unused` layers, which shaped no subtype, are then dropped.
    """
    reference_layers, new_layers = views(reference), views(new)
    if not (is_layered(new) or is_layered(reference)):
        return {None: new_layers[0]}
    reference_names = [view.name for view in reference_layers]
    pairs = {view.name: view for view in new_layers if view.name in reference_names}
    pairs |= _pair_by_similarity(
        [view for view in reference_layers if view.name not in pairs],
        [view for view in new_layers if view.name not in pairs],
        reference_names,
    )
    if not pairs:
        raise ValueError("No layer of the new samples has the name or the features of one in the reference.")

    paired_names = {view.name for view in pairs.values()}
    if unpaired := [view.name for view in new_layers if view.name not in paired_names]:
        warnings.warn(
            f"Left out the layers that match none of the reference's: {some(unpaired)}.", stacklevel=5
        )
    used = {name: view for name, view in pairs.items() if name not in unused}
    if not used:
        raise ValueError(
            f"The new samples have only {some(pairs)}, which shaped no subtype of the reference."
        )
    return used


def _pair_by_similarity(reference: list[View], new: list[View], reference_names: list[str | None]) -> Pairs:
    """Take the most similar pair, then the most similar of the layers that are left, and so on."""
    pairs = {}
    similarity = np.array([[_similarity(one.adata, other.adata) for other in new] for one in reference])
    while similarity.any():
        row, column = np.unravel_index(similarity.argmax(), similarity.shape)
        is_best = similarity == similarity.max()
        if is_best[row].sum() > 1 or is_best[:, column].sum() > 1:
            raise ValueError(
                "Several layers have the same features and scale, so they cannot be paired. Give the new layers the "
                f"reference's names: {some(reference_names)}."
            )
        pairs[reference[row].name] = new[column]
        log.info("Paired %s with %s of the reference.", _called(new[column]), _called(reference[row]))
        similarity[row] = similarity[:, column] = 0
    return pairs


def _called(view: View) -> str:
    return "the matrix" if view.name is None else f"the layer {view.name!r}"


def _similarity(reference: AnnData, new: AnnData) -> float:
    """The Jaccard index of the features, plus the rank correlation of their means, plus a bonus for the same scale.

    The features alone would not do, since expression, protein and copy number share their genes.
    """
    match = match_genes(pd.DataFrame(reference.var), pd.DataFrame(new.var))
    if match.n_shared < max(MIN_OVERLAP * min(reference.n_vars, new.n_vars), 1):
        return 0.0
    jaccard = match.n_shared / (reference.n_vars + new.n_vars - match.n_shared)
    if reference.X is None or new.X is None:
        return jaccard
    reference_scale, reference_means = _scale_and_means(reference, match.first_columns(match.reference))
    new_scale, new_means = _scale_and_means(new, match.first_columns(match.new))
    means = pd.DataFrame({"reference": reference_means, "new": new_means})
    correlation = means.corr("spearman").fillna(0).loc["reference", "new"]
    return jaccard + max(correlation, 0) + (SAME_SCALE_BONUS if reference_scale == new_scale else 0)


def _scale_and_means(adata: AnnData, columns: np.ndarray) -> tuple[str | None, np.ndarray]:
    """The scale of a layer, and the means of these `columns`, judging by a subsample."""
    subsample = probe_of(whole_matrix(adata))
    means, _ = gene_moments(subsample)
    return Choices().for_values(subsample, adata.n_vars).scale, means[columns]
