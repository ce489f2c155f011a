from os import PathLike

from .._anndata import result_key
from .._anndata.layers import Data
from ..core.runtime.blas import one_blas_thread
from ._transfer.prediction import Prediction
from ._transfer.reference import Reference


@one_blas_thread()
def predict(
    adata: Data,
    reference: Data | str | PathLike[str],
    key: str = "subtype",
    *,
    layer: str | None = None,
    use_rep: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> Data | None:
    """Assign new samples to the subtypes, clusters or classes of a reference, from the same platform or another.

    Samples from the reference's platform are each placed by themselves, so one alone gets the label that it would get
    in a cohort. A cohort that is shifted, as by another platform or batch, is aligned first, whatever its mix of
    classes; that takes six samples, of two classes or more. Arrays, counts and log values can be mixed freely.

    Genes match by name, symbol, Ensembl or Entrez ID, in the names or the columns of ``var``, and repeated genes are
    combined. A result's stored model is used where the samples have its scale and most of its genes. Otherwise the
    classes are learned from the reference's matrix, on the genes that both sides have, which may be only a `tl.panel`.

    Either side may be a MuData object. Layers are paired by name, or else by their features and scale, and a patient is
    placed by the layers that they have.

    For a result that was restricted to some clusters of another, that other is predicted first, and only the samples
    in those clusters are divided further. If it was restricted by an annotation, `adata`'s own column is used.

    Parameters
    ----------
    adata
        The new samples. The reference's batches and covariates are removed where `adata` has the same columns.
    reference
        The object with the classes, or the path of its h5ad or h5mu file.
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
        The nearest class, by its name in the reference, as text. A sample that lacks over half of the genes in use
        has none.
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
    >>> import numpy as np
    >>> from anndata import AnnData
    >>> import hgaclus_bio as hb
    >>> cohort, new = AnnData(np.array([[0.0], [1], [2], [10], [12]])), AnnData(np.array([[11.0], [90]]))
    >>> hb.tl.hgaclus(cohort, 2)
    >>> hb.tl.predict(new, cohort, "hgaclus")
    >>> new.obs["hgaclus"].tolist(), new.obs["hgaclus_outlier"].tolist()
    (['1', '1'], [False, True])
    """
    key_added = result_key(key if key_added is None else key_added, key)
    prediction = Prediction(adata, Reference.of(reference, key), layer, use_rep)
    adata = prediction.write(key_added, copy)
    return adata if copy else None
