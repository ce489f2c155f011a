"""Choose between the stored model and a learned one, say what was done, and write the slots."""

import logging
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._anndata import layout
from ..._anndata.layers import Data, check_layer_names, is_layered, sheet_of
from ..._anndata.slots import RATINGS, is_result, make_room, owned, set_columns_aside
from ...core.runtime.naming import some
from ...core.transfer.transfer import LEAST_COHORT, UNSURE
from ...core.transfer.votes import placement
from .._wording import set_aside
from .learned import NO_SAMPLE, Learned, too_few_to_align
from .new_layer import NotApplicableError, missing_genes
from .pairing import pair_layers
from .ratings import given_ratings, ratings_of, within
from .reference import NoMatrixError, Reference
from .stored import Rated, by_stored_model

log = logging.getLogger("hgaclus_bio")

LEAST_SKILL = 0.2
"""The shared genes must take the accuracy on a result's own clusters this share of the way from chance to 1."""


class Prediction:
    """The `ratings` of one cohort's samples, and the `details` of how they came about."""

    def __init__(self, data: Data, reference: Reference, layer: Any, use_rep: Any) -> None:
        self.data, self.reference, self._layer = data, reference, layer
        check_layer_names(data, {"layer": layer, "use_rep": use_rep})
        if reference.result is None and use_rep is not None:
            raise ValueError(
                f"use_rep={use_rep!r} cannot apply: a column of classes is learned from the genes."
            )
        self._pairs = pair_layers(data, reference.adata, reference.unused_layers)
        self.trust = 1.0
        """The factor in every sample's confidence that is due to the cohort as a whole."""
        self.ratings, self.details = (
            self._by_learning() if reference.result is None else self._by_result(use_rep)
        )
        self._report()

    @cached_property
    def learned(self) -> list[Learned]:
        """For each layer that tells the classes apart, the best first; or for the best of those that do not."""
        found, errors = [], []
        for name, view in self._pairs.items():
            try:
                found.append(
                    Learned.fit(self.data, view, self.reference.in_layer(name), view.own(self._layer))
                )
            except ValueError as error:
                errors.append((name, error))
        if not found:
            raise errors[0][1]
        for name, reason in errors:
            warnings.warn(f"The layer {name!r} was left out. {reason}", stacklevel=6)
        best, *others = sorted(found, key=lambda each: (_is_usable(each), each.accuracy), reverse=True)
        if shifted := [each.reference.name for each in others if _has_skill(each) and not _is_usable(each)]:
            warnings.warn(
                f"Left out the shifted layers that could not be aligned: {some(shifted)}.", stacklevel=6
            )
        return [best, *(each for each in others if _is_usable(each) and each.classes == best.classes)]

    def write(self, key: str, copy: bool) -> Data:
        data = self.data
        # Predicting a cohort from itself must not cost it the model.
        keep = tuple(owned(data, key)) if data is self.reference.adata and key == self.reference.key else ()
        if is_result(data.uns.get(key)) and not keep and not copy:
            log.warning("Replaced this cohort's own result under %r. key_added would keep both.", key)
        data, renamed = self.write_into(data, key, copy=copy, keep=keep)
        for old, new in renamed.items():
            log.warning("The column %r was there already, and is kept as %r.", old, new)
        return data

    def write_into(
        self, data: Data, key: str, *, copy: bool = False, keep: tuple[tuple[str, str], ...] = ()
    ) -> tuple[Data, dict[str, str]]:
        """The object with the slots, and the new names of the user's columns that were in their way."""
        colors, written = self._colors(), [key + suffix for suffix in RATINGS]
        data, renamed = set_columns_aside(data, key, written, copy=copy)
        make_room(data, key, copy=False, keep=keep)
        for name, suffix in zip(written, RATINGS, strict=True):
            data.obs[name] = self.ratings[suffix].array
        data.uns[f"{key}_prediction"] = {"n_clusters": len(self.ratings[""].cat.categories), **self.details}
        if colors:
            data.uns[f"{key}_colors"] = colors
        return data, renamed

    def _by_result(self, use_rep: Any) -> tuple[pd.DataFrame, dict[str, Any]]:
        try:
            rated = by_stored_model(
                self.data, self._pairs, self.reference.adata, self.reference.key, self._layer, use_rep
            )
        except NotApplicableError as reason:
            return self._instead_of_stored(str(reason))
        try:
            if rated.may_need_aligning and self._is_better_learned(rated):
                return self._by_learning()
        except NoMatrixError as reason:
            warnings.warn(f"The cohort may need aligning, and cannot be. {reason}", stacklevel=5)
        return self._as_stored(rated)

    def _is_better_learned(self, rated: Rated) -> bool:
        """It is if a layer can be aligned, or if the shifted ones can be left out."""
        has_others = rated.is_shifted and len(self.reference.layer_names) > 1 and _is_usable(self.learned[0])
        return has_others or any(each.transfer.alignment is not None for each in self.learned)

    def _as_stored(self, rated: Rated) -> tuple[pd.DataFrame, dict[str, Any]]:
        if len(rated.missing):
            warnings.warn(f"{missing_genes(rated.missing, rated.n_genes)} The others are used.", stacklevel=6)
        self.trust = UNSURE if rated.is_shifted else 1.0
        rated.ratings["_confidence"] *= self.trust
        summary = "Each sample was placed by itself, by the reference's stored model."
        details = {"n_genes": rated.n_genes, "missing_genes": rated.missing, "accuracy": np.nan}
        return rated.ratings, {"summary": summary, "shifted": rated.is_shifted, "aligned": False, **details}

    def _instead_of_stored(self, reason: str) -> tuple[pd.DataFrame, dict[str, Any]]:
        if self.reference.key not in self.reference.adata.obs:
            raise ValueError(reason)
        try:
            best = self.learned[0]
        except NoMatrixError as error:
            raise ValueError(f"{reason} {error}") from None
        if not _has_skill(best):
            raise ValueError(
                f"{reason} The {best.match.n_shared:,} shared genes do not tell the clusters apart: their balanced "
                f"accuracy in the reference is {best.accuracy:.2f}."
            )
        return self._by_learning()

    def _by_learning(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        layers, ratings = self.learned, self._learned_ratings()
        best, self.trust = layers[0], min(each.transfer.trust for each in layers)
        if len(best.rows) < LEAST_COHORT and best.has_own_genes and ratings["_outlier"].all():
            raise ValueError(
                "These samples have other genes than the reference and are unlike every class, so they seem to be "
                f"from another platform. {too_few_to_align(len(best.rows))}"
            )
        missing = [each.reference.adata.var_names[each.match.reference < 0] for each in layers]
        return ratings, {
            "summary": " ".join(map(_summary, layers)),
            "shifted": any(each.transfer.is_shifted for each in layers),
            "aligned": any(each.transfer.alignment is not None for each in layers),
            "n_genes": sum(each.match.n_shared for each in layers),
            "missing_genes": np.concatenate([np.array(genes, object) for genes in missing]),
            "accuracy": best.accuracy,
        }

    def _learned_ratings(self) -> pd.DataFrame:
        """If the reference was restricted by an annotation that these samples have, that settles the outer class."""
        votes, classes = [each.votes() for each in self.learned], self.learned[0].classes
        restriction = (self.reference.result or {}).get("params", {}).get("restrict_to")
        if not restriction or "parent_score" in restriction or restriction["key"] not in sheet_of(self.data):
            return ratings_of(placement(votes), classes)
        inner = np.array([name.startswith(layout.name_prefix(restriction)) for name in classes])
        ratings = ratings_of(placement(votes, inner if inner.any() else None), classes)
        return within(
            given_ratings(sheet_of(self.data)[restriction["key"]]), list(restriction["categories"]), ratings
        )

    def _report(self) -> None:
        """Say what was done, and warn of samples that could not be placed well."""
        n, outlier, details = self.data.n_obs, self.ratings["_outlier"].to_numpy(), self.details
        if (unlabelled := self.ratings[""].isna().to_numpy() & outlier).all():
            raise ValueError(NO_SAMPLE)
        log.info("%s", details["summary"])
        if unlabelled.any():
            in_layers = " That goes by the layers in use." * is_layered(self.data)
            warnings.warn(set_aside(self.data.obs_names[unlabelled]) + in_layers, stacklevel=5)
        doubts = []
        if (n_unlike := outlier[~unlabelled].sum()) > n / 2:
            doubts.append(f"Unlike every cluster: {n_unlike:,} of {n:,}.")
            if n < LEAST_COHORT:
                doubts.append(too_few_to_align(n))
        if details["shifted"] and not details["aligned"]:
            doubts.append(
                "The cohort is shifted from the reference, and was not aligned: that takes at least two of the "
                "classes, and it may hold only one, or classes that the reference lacks, or wrongly named genes. No "
                f"sample has a confidence above {UNSURE}."
            )
        if doubts:
            warnings.warn(" ".join(doubts), stacklevel=5)
        details["summary"] = " ".join([details["summary"], *doubts])

    def _colors(self) -> list[str]:
        """The reference's colours, if it has one for each class."""
        reference, key = self.reference.adata, self.reference.key
        if key not in reference.obs or not isinstance(reference.obs[key].dtype, pd.CategoricalDtype):
            return []
        known = map(str, reference.obs[key].cat.categories)
        colors = dict(zip(known, reference.uns.get(f"{key}_colors", ()), strict=False))
        names = self.ratings[""].cat.categories
        return [colors[name] for name in names] if set(names) <= set(colors) else []


def _has_skill(learned: Learned) -> bool:
    chance = 1 / len(learned.classes)
    return learned.accuracy >= chance + LEAST_SKILL * (1 - chance)


def _is_usable(learned: Learned) -> bool:
    return _has_skill(learned) and not (learned.transfer.is_shifted and learned.transfer.alignment is None)


def _summary(learned: Learned) -> str:
    where = "" if learned.reference.name is None else f" of {learned.reference.name!r}"
    text = (
        f"The classes were learned on the {learned.match.n_shared:,} shared genes{where}, with a cross-validated "
        f"balanced accuracy of {learned.accuracy:.2f} in the reference. "
    )
    if (alignment := learned.transfer.alignment) is None:
        return text + "Each sample was placed by itself."
    text += "The cohort was aligned to the reference, allowing for a different mix of classes."
    return text + " It could also be one population of another kind, so its confidence is low." * (
        alignment.certainty < 0.5
    )
