import logging
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._anndata import Seed, generator, result_key
from .._anndata.layers import Data, sheet_of
from .._anndata.slots import DERIVED
from .._gene_ids import GeneMatch, shown_names
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.naming import some
from ..core.stats.p_values import benjamini_hochberg
from ._associations import annotations, associations
from ._columns import names as column_names
from ._survival import survival
from ._transfer.prediction import Prediction
from ._transfer.recurrence import LayerEvidence, recurrence_of
from ._transfer.reference import Reference

log = logging.getLogger("hgaclus_bio")

FDR = 0.05
"""A subtype is confirmed at this false discovery rate."""


@one_blas_thread()
def validate(
    adata: Data,
    reference: Data | str | PathLike[str],
    key: str = "subtype",
    *,
    variables: str | Iterable[str] | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: object = None,
    covariates: str | Iterable[str] | None = None,
    layer: str | None = None,
    rng: Seed = 0,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Test whether each subtype of a reference exists in an independent cohort, from any platform.

    The samples are placed by `tl.predict`. Since any classifier fills its classes, a subtype is confirmed only if it
    passes three tests: the cohort varies along the subtype's axis more than along those of random splits of the
    reference, which keep the genes' correlation; its markers rise and fall together; and it gets more samples than the
    classifier's mistakes would give it. That shows that the division recurs, and not that a gap separates its sides.

    Parameters
    ----------
    adata, reference, key, layer, key_added
        As in `tl.predict`. The reference needs its matrix. A patient's samples in one subtype count once. Of several
        layers, each subtype is tested in the one that shows it best, and its axis in all together too.
    variables
        The annotations of `adata` to test, as in `tl.associations`. By default, all but `time` and `event`.
    time, event, event_value, covariates
        As in `tl.survival`, to compare the survival of the subtypes in `adata`.
    rng
        Seed of the random splits.

    Returns
    -------
    A table with a row for each subtype:

    ``cluster``, ``confirmed``
        Its name, and whether its ``fdr`` is at most 0.05.
    ``n``, ``share``, ``reference_share``
        Its samples in `adata` that are likelier of it than of anything else, their share of all, and its share in the
        reference.
    ``in_group_proportion``
        The share of those whose nearest neighbour is in the subtype too (Kapp and Tibshirani 2007).
    ``marker_agreement``
        The share of its 50 best markers that go with the others in `adata` as they do in the reference; 0.5 by chance.
    ``p_axis``, ``p_markers``, ``p_share``, ``p_value``, ``fdr``
        The three tests, the largest of them, and that after the Benjamini-Hochberg correction.

    The slots of `tl.predict` are written, and those of `tl.associations` if ``obs`` has annotations, and of
    `tl.survival` if asked for. ``uns[key_added + "_validation"]`` has the `table`, a `verdict` in words, and the
    `markers`, each with its difference from the other subtypes in both cohorts, in standard deviations.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> cohort = hb.datasets.model1()
    >>> hb.tl.validate(hb.datasets.model1(rng=1), cohort, "label", key_added="subtype").shape[0]
    3
    """
    key_added = result_key(key if key_added is None else key_added, key)
    random, _ = generator(rng)
    asks_for_survival = any(option is not None for option in (time, event, event_value)) or covariates
    if asks_for_survival and (time is None or event is None):
        raise ValueError("Survival needs both time and event.")
    prediction = Prediction(adata, Reference.of(reference, key), layer, use_rep=None)
    result = _validation(prediction, random)

    # The annotations are tested on a copy, so that a bad column leaves `adata` as it was.
    sheet, _ = prediction.write_into(AnnData(obs=sheet_of(adata).copy(), uns=dict(adata.uns)), key_added)
    if variables is None:
        variables = [name for name in annotations(sheet, key_added) if name not in (time, event)]
    if tested := column_names(variables):
        associations(sheet, key_added, tested, rng=random)
    if time is not None and event is not None:
        survival(sheet, time, event, key=key_added, covariates=covariates, event_value=event_value)

    prediction.write(key_added, copy=False)
    derived = [key_added + suffix for suffix in DERIVED]
    adata.uns.update({name: sheet.uns[name] for name in derived if name in sheet.uns})
    adata.uns[f"{key_added}_validation"] = result
    log.info("%s", result["verdict"])
    return result["table"]


def noun_of(reference_evidence: str | None) -> str:
    """Groups that no gap separated are not called subtypes."""
    return "group" if reference_evidence in ("graded", "none") else "subtype"


def _validation(prediction: Prediction, rng: np.random.Generator) -> dict[str, Any]:
    """What ``uns[key + "_validation"]`` holds."""
    names, reference = prediction.learned_layers[0].classes, prediction.reference
    sizes, p_values, best_layers = recurrence_of(prediction, rng)
    largest_p = p_values.max(axis=1)
    fdr = benjamini_hochberg(largest_p)
    table = pd.DataFrame(
        {
            "cluster": np.array(names, object),
            "confirmed": fdr <= FDR,
            "n": sizes,
            "share": sizes / prediction.calls["label"].count(),
            "reference_share": reference.classes().value_counts(normalize=True)[names].to_numpy(),
            "in_group_proportion": [best.evidence.in_group_proportion for best in best_layers],
            "marker_agreement": [best.evidence.marker_agrees.mean() for best in best_layers],
            **p_values,
            "p_value": largest_p,
            "fdr": fdr,
        }
    )
    return {
        "verdict": _verdict(table, (reference.result or {}).get("evidence")),
        "table": table,
        "markers": pd.concat(map(_marker_table, names, best_layers, strict=True), ignore_index=True),
    }


def _marker_table(name: str, best: LayerEvidence) -> pd.DataFrame:
    layer, evidence = best
    var = layer.reference.adata.var
    # From the classifier's genes to the shared genes, and from those to the reference's columns.
    shared_genes = layer.transfer.preprocessing.genes[evidence.markers]
    positions = GeneMatch.first_columns(layer.match.reference)[shared_genes]
    table = pd.DataFrame(
        {
            "cluster": name,
            "gene": np.array(var.index[positions], object),
            "symbol": shown_names(var)[positions].astype(str).astype(object),
            "reference_difference": evidence.reference_differences,
            "difference": evidence.cohort_differences,
            "agrees": evidence.marker_agrees,
        }
    )
    return table if layer.reference.name is None else table.assign(layer=layer.reference.name)


def _verdict(table: pd.DataFrame, reference_evidence: str | None) -> str:
    k, n_confirmed, noun = len(table), table["confirmed"].sum(), noun_of(reference_evidence)
    if n_confirmed == 0:
        subject = f"Neither {noun}" if k == 2 else f"None of the {k} {noun}s"
        return f"{subject} is confirmed in this cohort."
    if n_confirmed == k:
        subject = f"Both {noun}s" if k == 2 else f"All {k} {noun}s"
        text = f"{subject} are confirmed in this cohort."
    else:
        verb = "is" if n_confirmed == 1 else "are"
        unconfirmed = some(table["cluster"][~table["confirmed"]], 20)
        text = (
            f"{n_confirmed} of the {k} {noun}s {verb} confirmed in this cohort. Not confirmed: {unconfirmed}."
        )
    if noun == "group":
        text += (
            " No gap separated them all in the reference, so they may be regions of a continuum that recurs."
        )
    return text
