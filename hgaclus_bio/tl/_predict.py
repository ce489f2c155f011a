import logging
import warnings
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata import result_key
from .._anndata.slots import RATINGS, make_room, owned, set_columns_aside
from ..core.runtime.blas import one_blas_thread
from ..core.transfer.transfer import LEAST_COHORT, UNSURE
from ._learned_prediction import NO_SAMPLE, Learned, too_few_to_align
from ._reference import NoMatrixError, Reference
from ._stored_prediction import NotApplicableError, Rated, by_stored_model, missing_genes
from ._wording import set_aside

log = logging.getLogger("hgaclus_bio")

LEAST_SKILL = 0.33
"""The shared genes must take the accuracy on a result's own clusters this share of the way from chance to 1."""


@one_blas_thread()
def predict(
    adata: AnnData,
    reference: AnnData | str | PathLike[str],
    key: str = "subtype",
    *,
    layer: str | None = None,
    use_rep: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Assign new samples to the subtypes, clusters or classes of a reference, from the same platform or another.

    Samples from the reference's platform are each placed by themselves, so one alone gets the label that it would get
    in a cohort. A cohort that is shifted, as by another platform or batch, is aligned first, whatever its mix of
    classes; that takes six samples, of two classes or more. Arrays, counts and log values can be mixed freely.

    Genes match by name, symbol, Ensembl or Entrez ID, in the names or the columns of ``var``, and repeated genes are
    combined. A result's stored model is used where the samples have its scale and most of its genes. Otherwise the
    classes are learned from the reference's matrix, on the genes that both sides have, which may be only a `tl.panel`.

    For a result that was restricted to some clusters of another, that other is predicted first, and only the samples
    in those clusters are divided further. If it was restricted by an annotation, `adata`'s own column is used.

    Parameters
    ----------
    adata
        The new samples. The reference's batches and covariates are removed where `adata` has the same columns.
    reference
        The object with the classes, or the path of its h5ad file, whose matrix is read only if it is needed.
    key
        A result of `tl.subtypes`, `tl.hgaclus` or another tool, or any column of classes in the reference's ``obs``.
    layer
        A layer of `adata` to use. The default is the reference's layer if `adata` has it, and else ``X``.
    use_rep
        For a result made on a representation such as a PCA: the key of ``adata.obsm`` that holds the new samples
        in those same coordinates. A PCA of their own is not that. Without it, the genes are used.
    key_added
        The key under which the result is written; `key` by default. A column of your own with that name is kept,
        as "given_" and the name.
    copy
        Return a copy with the result, and leave `adata` alone.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written, and an earlier result's under that key are removed:

    ``obs[key_added]``
        The nearest class, with the reference's categories. A sample that lacks over half of the genes in use has none.
    ``obs[key_added + "_confidence"]``
        From 0 to 1: that class's probability against the others and against "none of these". It is 0 for an outlier,
        at most 0.5 in a shifted cohort that could not be aligned, and missing if there is only one class.
    ``obs[key_added + "_runner_up"]``
        The second nearest class.
    ``obs[key_added + "_outlier"]``
        True for a sample unlike every class.
    ``uns[key_added + "_prediction"]``
        `summary`, which says what was done; whether the cohort was `shifted` and `aligned`; `n_clusters`; `n_genes` in
        use and the reference's `missing_genes`; and the cross-validated balanced `accuracy` on those genes in the
        reference, which is missing where the stored model was used.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> cohort, new = AnnData(np.array([[0.0], [1], [2], [10], [12]])), AnnData(np.array([[11.0], [90]]))
    >>> hb.tl.hgaclus(cohort, 2)
    >>> hb.tl.predict(new, cohort, "hgaclus")
    >>> new.obs["hgaclus"].tolist(), new.obs["hgaclus_outlier"].tolist()
    (['1', '1'], [False, True])
    """
    written = result_key(key if key_added is None else key_added, key)
    adata = Prediction(adata, Reference.of(reference, key), layer, use_rep).write(written, copy)
    return adata if copy else None


class Prediction:
    """The `ratings` of one cohort's samples, by the stored model or a learned one, and the `details` of that."""

    def __init__(self, adata: AnnData, reference: Reference, layer: str | None, use_rep: str | None) -> None:
        self.adata, self.reference, self._layer = adata, reference, layer
        if reference.result is None and use_rep is not None:
            raise ValueError(
                f"use_rep={use_rep!r} cannot apply: a column of classes is learned from the genes."
            )
        self.ratings, self.details = (
            self._by_learning() if reference.result is None else self._by_result(use_rep)
        )
        self._report()

    @cached_property
    def learned(self) -> Learned:
        return Learned.fit(self.adata, self.reference, self._layer)

    def write(self, key: str, copy: bool) -> AnnData:
        adata = self.adata
        # Predicting a cohort from itself must not cost it the model.
        keep = tuple(owned(adata, key)) if adata is self.reference.adata and key == self.reference.key else ()
        adata, renamed = self.write_into(adata, key, copy=copy, keep=keep)
        for old, new in renamed.items():
            log.warning("The column %r was there already, and is kept as %r.", old, new)
        return adata

    def write_into(
        self, adata: AnnData, key: str, *, copy: bool = False, keep: tuple[tuple[str, str], ...] = ()
    ) -> tuple[AnnData, dict[str, str]]:
        """The object with the slots, and the new names of the user's columns that were in their way."""
        colors, written = self._colors(), [key + suffix for suffix in RATINGS]
        adata = make_room(adata, key, copy=copy, keep=keep)
        renamed = set_columns_aside(adata, [name for name in written if ("obs", name) not in keep])
        for name, suffix in zip(written, RATINGS, strict=True):
            adata.obs[name] = self.ratings[suffix].array
        adata.uns[f"{key}_prediction"] = {"n_clusters": len(self.ratings[""].cat.categories), **self.details}
        if colors:
            adata.uns[f"{key}_colors"] = colors
        return adata, renamed

    def _by_result(self, use_rep: str | None) -> tuple[pd.DataFrame, dict[str, Any]]:
        try:
            rated = by_stored_model(
                self.adata, self.reference.adata, self.reference.key, self._layer, use_rep
            )
        except NotApplicableError as reason:
            return self._instead_of_stored(str(reason))
        try:
            if rated.may_need_aligning and self.learned.transfer.alignment is not None:
                return self._by_learning()
        except NoMatrixError as reason:
            warnings.warn(f"The cohort may need aligning, and cannot be. {reason}", stacklevel=5)
        return self._as_stored(rated)

    def _as_stored(self, rated: Rated) -> tuple[pd.DataFrame, dict[str, Any]]:
        if len(rated.missing):
            warnings.warn(f"{missing_genes(rated.missing, rated.n_genes)} The others are used.", stacklevel=6)
        if rated.is_shifted:
            rated.ratings["_confidence"] *= UNSURE
        summary = "Each sample was placed by itself, by the reference's stored model."
        details = {"n_genes": rated.n_genes, "missing_genes": rated.missing, "accuracy": np.nan}
        return rated.ratings, {"summary": summary, "shifted": rated.is_shifted, "aligned": False, **details}

    def _instead_of_stored(self, reason: str) -> tuple[pd.DataFrame, dict[str, Any]]:
        reference = self.reference
        if reference.key not in reference.adata.obs:
            raise ValueError(reason)
        try:
            accuracy, chance = self.learned.accuracy, 1 / len(self.learned.classes)
        except NoMatrixError as error:
            raise ValueError(f"{reason} {error}") from None
        if accuracy < chance + LEAST_SKILL * (1 - chance):
            raise ValueError(
                f"{reason} The {self.learned.match.n_shared:,} shared genes do not tell the clusters apart: their "
                f"balanced accuracy in the reference is {accuracy:.2f}."
            )
        return self._by_learning()

    def _by_learning(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        learned, ratings = self.learned, self.learned.ratings()
        transfer, n_genes = learned.transfer, learned.match.n_shared
        if len(learned.rows) < LEAST_COHORT and learned.has_own_genes and ratings["_outlier"].all():
            raise ValueError(
                "These samples have other genes than the reference and are unlike every class, so they seem to be "
                f"from another platform. {too_few_to_align(len(learned.rows))}"
            )
        summary = (
            f"The classes were learned on the {n_genes:,} shared genes, with a cross-validated balanced accuracy of "
            f"{learned.accuracy:.2f} in the reference. "
        )
        if transfer.alignment is None:
            summary += "Each sample was placed by itself."
        else:
            summary += "The cohort was aligned to the reference, allowing for a different mix of classes."
            if transfer.alignment.certainty < 0.5:
                summary += " It could also be one population of another kind, so its confidence is low."
        return ratings, {
            "summary": summary,
            "shifted": transfer.is_shifted,
            "aligned": transfer.alignment is not None,
            "n_genes": n_genes,
            "missing_genes": np.array(self.reference.adata.var_names[learned.match.reference < 0], object),
            "accuracy": learned.accuracy,
        }

    def _report(self) -> None:
        """Say what was done, and warn of samples that could not be placed well."""
        n, outlier, details = self.adata.n_obs, self.ratings["_outlier"].to_numpy(), self.details
        if (unlabelled := self.ratings[""].isna().to_numpy() & outlier).all():
            raise ValueError(NO_SAMPLE)
        log.info("%s", details["summary"])
        doubts = []
        if (n_unlike := outlier[~unlabelled].sum()) > n / 2:
            doubts.append(f"Unlike every cluster: {n_unlike:,} of {n:,} samples.")
            if n < LEAST_COHORT:
                doubts.append(too_few_to_align(n))
        if details["shifted"] and not details["aligned"]:
            doubts.append(
                "The cohort is shifted from the reference, and was not aligned since it does not show two of the "
                "classes. It may hold only one of them, a class that the reference lacks, or wrongly named genes. No "
                f"sample has a confidence above {UNSURE}."
            )
        details["summary"] = " ".join([details["summary"], *doubts])
        for message in (unlabelled.any() and set_aside(self.adata.obs_names[unlabelled]), " ".join(doubts)):
            if message:
                warnings.warn(message, stacklevel=5)

    def _colors(self) -> list[str]:
        """The reference's colours, if it has one for each class."""
        reference, key = self.reference.adata, self.reference.key
        if key not in reference.obs or not isinstance(reference.obs[key].dtype, pd.CategoricalDtype):
            return []
        colors = dict(
            zip(
                map(str, reference.obs[key].cat.categories),
                reference.uns.get(f"{key}_colors", ()),
                strict=False,
            )
        )
        names = self.ratings[""].cat.categories
        return [colors[name] for name in names] if set(names) <= set(colors) else []
