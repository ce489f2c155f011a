"""Choose between the stored model and a learned one, say what was done, and write the slots."""

import logging
import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._anndata import layout
from ..._anndata.layers import Data, check_layer_names, is_layered, sheet_of
from ..._anndata.slots import is_result, make_room, owned, set_columns_aside
from ...core.runtime.naming import some
from ...core.transfer.transfer import MIN_COHORT, UNALIGNED_CONFIDENCE
from ...core.transfer.votes import placement
from .._wording import set_aside
from . import messages
from .calls import annotated_calls, calls_of, nested_calls, obs_columns
from .learned import LearnedLayer
from .new_layer import NotApplicableError
from .pairing import pair_layers
from .reference import NoMatrixError, Reference
from .stored import SUSPECT_OUTLIER_SHARE, StoredPrediction, by_stored_model

log = logging.getLogger("hgaclus_bio")


class Outcome(NamedTuple):
    calls: pd.DataFrame
    details: dict[str, Any]
    """How the calls came about, for ``uns[key + "_prediction"]``."""
    cohort_confidence: float
    """The factor in every sample's confidence that is due to the cohort as a whole."""


class Prediction:
    """Places one cohort's samples when it is made, and has the fields of an `Outcome`. `write` stores them."""

    def __init__(self, data: Data, reference: Reference, layer: Any, use_rep: Any) -> None:
        self.data, self.reference, self._layer = data, reference, layer
        check_layer_names(data, {"layer": layer, "use_rep": use_rep})
        if reference.result is None and use_rep is not None:
            raise ValueError(
                f"use_rep={use_rep!r} cannot apply: a column of classes is learned from the genes."
            )
        self._pairs = pair_layers(data, reference.adata, reference.unused_layers)
        outcome = self._by_learning() if reference.result is None else self._by_result(use_rep)
        self.calls, self.details, self.cohort_confidence = outcome
        self._report()

    @cached_property
    def learned_layers(self) -> list[LearnedLayer]:
        """A classifier for each usable layer, the most accurate first. If none is usable, the most accurate alone."""
        layers, errors = [], {}
        for name, view in self._pairs.items():
            try:
                layers.append(
                    LearnedLayer.fit(self.data, view, self.reference.in_layer(name), view.own(self._layer))
                )
            except ValueError as error:
                errors[name] = error
        if not layers:
            raise next(iter(errors.values()))
        for name, reason in errors.items():
            warnings.warn(f"The layer {name!r} was left out. {reason}", stacklevel=6)

        best, *others = sorted(layers, key=lambda layer: (layer.is_usable, layer.accuracy), reverse=True)
        unaligned = [
            layer.reference.name for layer in others if layer.tells_classes_apart and not layer.is_usable
        ]
        if unaligned:
            warnings.warn(
                f"Left out the shifted layers that could not be aligned: {some(unaligned)}.", stacklevel=6
            )
        return [best, *(layer for layer in others if layer.is_usable and layer.classes == best.classes)]

    @property
    def is_shifted_but_unaligned(self) -> bool:
        return self.details["shifted"] and not self.details["aligned"]

    def write(self, key: str, copy: bool) -> Data:
        """Write the slots into the new cohort or a `copy` of it, and say what was replaced or renamed."""
        data = self.data
        # Predicting a cohort from itself must not cost it the model.
        is_own_model = data is self.reference.adata and key == self.reference.key
        keep = tuple(owned(data, key)) if is_own_model else ()
        if is_result(data.uns.get(key)) and not keep and not copy:
            log.warning("Replaced this cohort's own result under %r. key_added would keep both.", key)
        data, renamed = self.write_into(data, key, copy=copy, keep=keep)
        for old, new in renamed.items():
            log.warning("The column %r was there already, and is kept as %r.", old, new)
        return data

    def write_into(
        self, data: Data, key: str, *, copy: bool = False, keep: tuple[tuple[str, str], ...] = ()
    ) -> tuple[Data, dict[str, str]]:
        """Return the object with the slots, and the new names of the user's columns that were in their way."""
        colors, columns = self._colors(), obs_columns(self.calls, key)
        data, renamed = set_columns_aside(data, key, list(columns), copy=copy)
        make_room(data, key, copy=False, keep=keep)
        for name, values in columns.items():
            data.obs[name] = values
        data.uns[f"{key}_prediction"] = {
            "n_clusters": len(self.calls["label"].cat.categories),
            **self.details,
        }
        if colors:
            data.uns[f"{key}_colors"] = colors
        return data, renamed

    def _by_result(self, use_rep: Any) -> Outcome:
        """Use the result's stored model, unless it cannot apply or a learned classifier does better."""
        try:
            stored = by_stored_model(
                self.data, self._pairs, self.reference.adata, self.reference.key, self._layer, use_rep
            )
        except NotApplicableError as reason:
            return self._by_learning_instead(str(reason))
        try:
            is_better_learned = stored.may_need_aligning and self._is_better_learned(stored)
        except ValueError as reason:  # The classes cannot be learned, but the stored model still applies.
            warnings.warn(f"The cohort may need aligning, and cannot be. {reason}", stacklevel=5)
            is_better_learned = False
        return self._by_learning() if is_better_learned else self._from_stored(stored)

    def _is_better_learned(self, stored: StoredPrediction) -> bool:
        """Learning is better if a layer can be aligned, or if the shifted layers can be left out."""
        has_several_layers = len(self.reference.layer_names) > 1
        if stored.is_shifted and has_several_layers and self.learned_layers[0].is_usable:
            return True
        return any(layer.is_aligned for layer in self.learned_layers)

    def _from_stored(self, stored: StoredPrediction) -> Outcome:
        if len(stored.missing_genes):
            missing = messages.missing_genes(stored.missing_genes, stored.n_genes)
            warnings.warn(f"{missing} The others are used.", stacklevel=6)
        cohort_confidence = UNALIGNED_CONFIDENCE if stored.is_shifted else 1.0
        stored.calls["confidence"] *= cohort_confidence
        details = {
            "summary": "Each sample was placed by itself, by the reference's stored model.",
            "shifted": stored.is_shifted,
            "aligned": False,
            "n_genes": stored.n_genes,
            "missing_genes": stored.missing_genes,
            "accuracy": np.nan,
        }
        return Outcome(stored.calls, details, cohort_confidence)

    def _by_learning_instead(self, reason: str) -> Outcome:
        """The stored model does not apply, for this `reason`, which leads the error if learning fails too."""
        if self.reference.key not in self.reference.adata.obs:
            raise ValueError(reason)
        try:
            best = self.learned_layers[0]
        except NoMatrixError as error:
            raise ValueError(f"{reason} {error}") from None
        if not best.tells_classes_apart:
            raise ValueError(
                f"{reason} The {best.match.n_shared:,} shared genes do not tell the clusters apart: their balanced "
                f"accuracy in the reference is {best.accuracy:.2f}."
            )
        return self._by_learning()

    def _by_learning(self) -> Outcome:
        layers, calls = self.learned_layers, self._learned_calls()
        best = layers[0]
        n_samples = len(best.cohort_rows)
        if n_samples < MIN_COHORT and best.genes_suggest_another_platform and calls["outlier"].all():
            raise ValueError(
                "These samples have other genes than the reference and are unlike every class, so they seem to be "
                f"from another platform. {messages.too_few_to_align(n_samples)}"
            )
        missing = [layer.reference.adata.var_names[layer.match.reference < 0] for layer in layers]
        details = {
            "summary": " ".join(layer.summary() for layer in layers),
            "shifted": any(layer.transfer.is_shifted for layer in layers),
            "aligned": any(layer.is_aligned for layer in layers),
            "n_genes": sum(layer.match.n_shared for layer in layers),
            "missing_genes": np.concatenate([np.array(genes, object) for genes in missing]),
            "accuracy": best.accuracy,
        }
        return Outcome(calls, details, min(layer.transfer.cohort_confidence for layer in layers))

    def _learned_calls(self) -> pd.DataFrame:
        """If the reference was restricted by an annotation that these samples have, that settles the outer class."""
        votes = [layer.votes() for layer in self.learned_layers]
        classes = self.learned_layers[0].classes
        restriction = self.reference.params.get("restrict_to") or {}
        # Only a restriction by another result records that result's score.
        is_by_annotation = restriction and "parent_score" not in restriction
        if not (is_by_annotation and restriction["key"] in sheet_of(self.data)):
            return calls_of(placement(votes), classes)
        is_inner_class = np.array([name.startswith(layout.name_prefix(restriction)) for name in classes])
        inner = calls_of(placement(votes, is_inner_class if is_inner_class.any() else None), classes)
        outer = annotated_calls(sheet_of(self.data)[restriction["key"]])
        return nested_calls(outer, list(restriction["categories"]), inner)

    def _report(self) -> None:
        """Say what was done, and warn of samples that could not be placed well."""
        n_samples = self.data.n_obs
        is_outlier = self.calls["outlier"].to_numpy()
        is_unplaced = is_outlier & self.calls["label"].isna().to_numpy()
        if is_unplaced.all():
            raise ValueError(messages.NO_SAMPLE)
        log.info("%s", self.details["summary"])
        if is_unplaced.any():
            in_layers = " Only the layers in use count." if is_layered(self.data) else ""
            warnings.warn(set_aside(self.data.obs_names[is_unplaced]) + in_layers, stacklevel=5)

        caveats = []
        n_outliers = is_outlier[~is_unplaced].sum()
        if n_outliers > SUSPECT_OUTLIER_SHARE * n_samples:
            caveats.append(f"Unlike every cluster: {n_outliers:,} of {n_samples:,}.")
            if n_samples < MIN_COHORT:
                caveats.append(messages.too_few_to_align(n_samples))
        if self.is_shifted_but_unaligned:
            caveats.append(
                "The cohort is shifted from the reference, and was not aligned. Aligning takes at least two of the "
                "classes. The cohort may hold only one, or classes that the reference lacks, or wrongly named genes. "
                f"No sample has a confidence above {UNALIGNED_CONFIDENCE}."
            )
        if caveats:
            warnings.warn(" ".join(caveats), stacklevel=5)
        self.details["summary"] = " ".join([self.details["summary"], *caveats])

    def _colors(self) -> list[str]:
        """The reference's colours, if it has one for each class."""
        reference, key = self.reference.adata, self.reference.key
        if key not in reference.obs or not isinstance(reference.obs[key].dtype, pd.CategoricalDtype):
            return []
        reference_names = map(str, reference.obs[key].cat.categories)
        colors = dict(zip(reference_names, reference.uns.get(f"{key}_colors", ()), strict=False))
        names = self.calls["label"].cat.categories
        return [colors[name] for name in names] if set(names) <= set(colors) else []
