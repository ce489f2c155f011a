import logging

import numpy as np
import pandas as pd

from .._anndata.layers import Data
from .._gene_ids import shown_names
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.runtime.threads import thread_count
from ..core.transfer.cohorts import MIN_CENTRED_GENES
from ..core.transfer.discriminant import N_FOLDS, N_MARKERS, Centroids, balanced_accuracy
from ..core.transfer.panel import choose_genes, cross_validate, on_panel
from ._layers import chosen_layer
from ._transfer.reference import Reference

log = logging.getLogger("hgaclus_bio")

CURVE_SIZES = (5, 10, 20, 50, 100, 200)
"""The sizes of panel whose accuracy is measured, besides the one that was asked for."""
SIMILAR_SIZE = 0.8, 1.25
"""A size between these multiples of the one that was asked for is left off the curve."""
_RESERVED_COLUMNS = ("gene", "symbol", "sd")
_UNITS = {
    "counts": "log2(count + 1)",
    "linear": "log2 expression",
    "intensity": "log2 intensity",
    "log": "log expression, in the reference's base",
    "beta": "beta values",
    "zscore": "z-scores",
    "copy_number": "log2 copy-number ratios",
}


@one_blas_thread()
def panel(
    adata: Data,
    key: str = "subtype",
    *,
    n_genes: int = 50,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Choose a few genes that tell the classes apart nearly as well as all do.

    Genes are added one at a time, each for the pairs of classes that the earlier ones separate worst. Accuracy is
    measured by five-fold cross-validation, with the genes chosen anew inside each fold. For subtypes, that is agreement
    with labels that were found in these same samples, so expect less in another cohort.

    `tl.predict` takes data that hold only these genes. The table also works without this package: subtract from each
    sample its mean over the panel, divide each gene's difference from a centroid by `sd`, and choose the centroid
    with the least sum of squares. That is for the reference's platform.

    Parameters
    ----------
    adata
        Samples in rows, on any scale that `tl.subtypes` takes.
    key
        A result, or any column of classes in ``obs``. A class needs three patients.
    n_genes
        The size of the panel, from 3 to 500.
    layer
        A layer to use. The default is the one that the result was made on, or else ``X``. For a MuData object, one
        of its layers.
    n_jobs
        As in `tl.hgaclus`.

    Returns
    -------
    The panel, indexed by gene and in the order of choice: each gene's ``symbol``, its standard deviation ``sd`` within
    classes, and a column of centroids for each class. ``uns[key + "_panel"]`` holds:

    ``genes``, ``classes``, ``centroids``
        That table in parts: ``gene``, ``symbol``, ``position`` in ``var`` and ``sd``; names; and genes x classes.
    ``curve``
        For each ``n_genes``, the ``accuracy`` and ``balanced_accuracy`` of `tl.predict`'s classifier, and the
        ``centroid_accuracy`` of the plain table. The last row is for all genes.
    ``rule``
        How to use the table, in words.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> cohort = hb.datasets.nci60(prepared=False)
    >>> cohort = cohort[cohort.obs["label"].isin(["colon", "leukemia", "melanoma"])].copy()
    >>> hb.tl.panel(cohort, "label", n_genes=10).shape
    (10, 5)
    """
    if not MIN_CENTRED_GENES <= check_count("n_genes", n_genes) <= N_MARKERS:
        raise ValueError(f"n_genes must be from {MIN_CENTRED_GENES} to {N_MARKERS}, not {n_genes}.")
    n_threads = thread_count(n_jobs)
    cohort, matrix_name = chosen_layer(adata, key, layer)
    training, classes = Reference.of(cohort, key).training_set(min_patients=3, layer=matrix_name)
    preprocessing, values = training.preprocess(n_threads)
    labels, centres_samples = training.labels, preprocessing.centres_samples

    chosen = choose_genes(values, labels, n_genes, centres_samples)
    centroids = Centroids.fit(on_panel(values, chosen, centres_samples), labels)
    positions = preprocessing.genes[chosen]
    genes = {
        "gene": np.array(cohort.var_names[positions], object),
        "symbol": shown_names(cohort.var)[positions].astype(str).astype(object),
        "position": positions,
        "sd": centroids.sd,
    }

    sizes = _curve_sizes(len(chosen), values.shape[1])
    held_out = cross_validate(values, labels, training.patients, sizes, centres_samples, n_threads)
    curve = {
        "n_genes": [*sizes, cohort.n_vars],
        "accuracy": (held_out.by_classifier == labels).mean(axis=1),
        "balanced_accuracy": [balanced_accuracy(labels, predicted) for predicted in held_out.by_classifier],
        "centroid_accuracy": (held_out.by_centroid == labels).mean(axis=1),
    }

    adata.uns[f"{key}_panel"] = result = {
        "genes": pd.DataFrame(genes),
        "classes": np.array(classes, object),
        "centroids": centroids.means.T,
        "curve": pd.DataFrame(curve),
        "rule": _rule(str(training.choices.scale), centres_samples),
    }
    log.info("%s", panel_summary(result))
    return panel_table(result)


def panel_table(result: dict) -> pd.DataFrame:
    """The stored panel as one table."""
    genes = result["genes"]
    headers = [f"{name} centroid" if name in _RESERVED_COLUMNS else name for name in result["classes"]]
    centroids = pd.DataFrame(result["centroids"], columns=headers)
    return pd.concat([genes[["symbol", "sd"]], centroids], axis=1).set_index(genes["gene"])


def panel_summary(result: dict) -> str:
    """A sentence on the stored panel's accuracy."""
    curve, size = result["curve"], len(result["genes"])
    of_panel = curve["accuracy"][curve["n_genes"] >= size].iloc[0]
    of_all_genes = curve["accuracy"].iloc[-1]
    return (
        f"In {N_FOLDS}-fold cross-validation, with genes chosen inside each fold, a panel of {size} genes places "
        f"{of_panel:.0%} of the samples in their class, and all genes place {of_all_genes:.0%}."
    )


def _curve_sizes(panel_size: int, n_candidates: int) -> list[int]:
    """
    >>> _curve_sizes(45, 150)
    [5, 10, 20, 45, 100]
    """
    low, high = SIMILAR_SIZE
    others = [size for size in CURVE_SIZES if not low < size / panel_size < high]
    return [size for size in sorted([*others, panel_size]) if size < n_candidates]


def _rule(scale: str, centres_samples: bool) -> str:
    centring = ", and subtract from each sample its mean over these genes" if centres_samples else ""
    return (
        f"Take {_UNITS[scale]}{centring}. For each class, divide each gene's difference from the centroid by sd, and "
        "add up the squares. The class with the least sum is the sample's."
    )
