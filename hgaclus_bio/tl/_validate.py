import logging
from collections.abc import Iterable
from functools import reduce
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from .._anndata import Seed, generator, result_key
from .._anndata.layers import Data, sheet_of
from .._anndata.slots import DERIVED
from .._gene_ids import GeneMatch, shown_names
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.naming import some
from ..core.transfer.transfer import filled
from ..core.transfer.validation import ClassEvidence, joint_axis_p_values, share_p_values, weigh_evidence
from ._associations import annotations, associations
from ._columns import names as column_names
from ._nuisances import patient_numbers, replicate_column
from ._survival import survival
from ._transfer.learned import Learned
from ._transfer.prediction import Prediction
from ._transfer.reference import Reference

log = logging.getLogger("hgaclus_bio")

FDR = 0.05
LEAST_PATIENTS = 6
LEAST_FIT = 0.5
"""A sample counts for its subtype if it is likelier of that than of any other kind."""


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
    written, random = result_key(key if key_added is None else key_added, key), generator(rng)[0]
    if (time is None) != (event is None) or (time is None and (covariates or event_value is not None)):
        raise ValueError("Survival needs both time and event.")
    prediction = Prediction(adata, Reference.of(reference, key), layer, None)
    result = weigh_subtypes(prediction, random)

    # The sheet is tested on the side, so that a bad column leaves `adata` as it was.
    sheet, _ = prediction.write_into(AnnData(obs=sheet_of(adata).copy(), uns=dict(adata.uns)), written)
    if variables is None:
        variables = [name for name in annotations(sheet, written) if name not in (time, event)]
    if tested := column_names(variables):
        associations(sheet, written, tested, rng=random)
    if time is not None and event is not None:
        survival(sheet, time, event, key=written, covariates=covariates, event_value=event_value)
    prediction.write(written, copy=False)
    adata.uns.update({name: sheet.uns[name] for suffix in DERIVED if (name := written + suffix) in sheet.uns})
    adata.uns[f"{written}_validation"] = result
    log.info("%s", result["verdict"])
    return result["table"]


def weigh_subtypes(prediction: Prediction, rng: np.random.Generator) -> dict[str, Any]:
    """What ``uns[key + "_validation"]`` holds."""
    layers, ratings, names = prediction.learned, prediction.ratings, prediction.learned[0].classes
    is_unaligned = prediction.details["shifted"] and not prediction.details["aligned"]
    fits = (ratings["_confidence"] > LEAST_FIT * prediction.trust) & (not is_unaligned)
    labels = np.where(fits, pd.Index(names).get_indexer(ratings[""].astype(object)), -1)
    patients = patient_numbers(prediction.data, replicate_column(prediction.data, None))
    rows = [layer.rows[_once_each(labels[layer.rows], patients[layer.rows])] for layer in layers]
    if len(rows[0]) < LEAST_PATIENTS:
        raise ValueError(
            f"Validation needs at least {LEAST_PATIENTS} patients with values, not {len(rows[0])}."
        )
    by_layer = [
        (
            layer,
            weigh_evidence(
                layer.transfer.classifier, _members(layer), filled(layer.prepared(own)), labels[own], rng
            ),
        )
        for layer, own in zip(layers, rows, strict=True)
        if len(own) >= LEAST_PATIENTS
    ]
    # Each subtype is judged in the layer that shows it best, and pays for that choice.
    best = [
        min(
            ((layer, found[label]) for layer, found in by_layer),
            key=lambda pair: max(pair[1].p_axis, pair[1].p_markers),
        )
        for label in range(len(names))
    ]
    evidence = [found for _, found in best]
    tests = (len(by_layer) * pd.DataFrame(evidence)[["p_axis", "p_markers"]]).clip(upper=1)
    if len(layers) > 1 and (joint := _joint_axes(layers, rows, rng)):
        tests["p_axis"] = (2 * np.minimum(tests["p_axis"], joint)).clip(upper=1)
    tests["p_share"] = share_p_values(labels[np.unique(np.concatenate(rows))], *_cross_validated(layers))
    p_values, sizes = tests.max(axis=1), np.bincount(labels[labels >= 0], minlength=len(names))
    fdr, known = (
        false_discovery_control(p_values.clip(upper=1)),
        prediction.reference.classes().value_counts(normalize=True),
    )
    table = pd.DataFrame(
        {
            "cluster": np.array(names, object),
            "confirmed": fdr <= FDR,
            "n": sizes,
            "share": sizes / ratings[""].count(),
            "reference_share": known[names].to_numpy(),
            "in_group_proportion": [found.in_group_proportion for found in evidence],
            "marker_agreement": [(found.agreement > 0).mean() for found in evidence],
            **tests,
            "p_value": p_values,
            "fdr": fdr,
        }
    )
    verdict = _verdict(table, (prediction.reference.result or {}).get("evidence"))
    return {
        "verdict": verdict,
        "table": table,
        "markers": pd.concat(map(_marker_table, names, best), ignore_index=True),
    }


def _joint_axes(
    layers: list[Learned], rows: list[NDArray[np.intp]], rng: np.random.Generator
) -> list[float] | None:
    """On the patients of both cohorts who have every layer; None if those are too few, or lack a subtype."""
    members = [pd.Series(own := _members(layer), layer.members.index[own]) for layer in layers]
    known, shared = pd.concat(members, axis=1, join="inner").to_numpy().T, reduce(np.intersect1d, rows)
    sizes = np.bincount(layers[0].transfer.classifier.labels[known[0]], minlength=len(layers[0].classes))
    if len(shared) < LEAST_PATIENTS or sizes.min() < 2:
        return None
    pairs = zip(layers, known, strict=True)
    return joint_axis_p_values(
        [(layer.transfer.classifier, own, filled(layer.prepared(shared))) for layer, own in pairs], rng
    )


def _once_each(labels: NDArray[np.integer], patients: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each patient's first sample in each class."""
    return np.sort(np.unique(np.column_stack([labels, patients]), axis=0, return_index=True)[1])


def _members(layer: Learned) -> NDArray[np.intp]:
    return _once_each(layer.transfer.classifier.labels, layer.members.to_numpy())


def _cross_validated(layers: list[Learned]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The classes of the reference's patients, and those that all their layers give them when they are held out."""
    known, chances = [], []
    for layer in layers:
        classifier, members = layer.transfer.classifier, _members(layer)
        names = members if len(layers) == 1 else layer.members.index[members]
        known.append(pd.Series(classifier.labels[members], names))
        chances.append(pd.DataFrame(classifier.held_out_chances[members], names))
    found = pd.concat(chances).groupby(level=0).sum().idxmax(axis=1)
    return pd.concat(known).groupby(level=0).first().to_numpy(np.int32), found.to_numpy(np.int32)


def _marker_table(name: str, best: tuple[Learned, ClassEvidence]) -> pd.DataFrame:
    layer, found = best
    var, columns = layer.reference.adata.var, GeneMatch.first_columns(layer.match.reference)
    positions = columns[layer.transfer.steps.genes][found.markers]
    table = {
        "cluster": name,
        "gene": np.array(var.index[positions], object),
        "symbol": shown_names(var)[positions].astype(str).astype(object),
        "reference_difference": found.effects[0],
        "difference": found.effects[1],
        "agrees": found.agreement > 0,
    }
    return pd.DataFrame(table | ({} if layer.reference.name is None else {"layer": layer.reference.name}))


def noun_of(reference_evidence: str | None) -> str:
    """Groups that no gap separated are not called subtypes."""
    return "group" if reference_evidence in ("graded", "none") else "subtype"


def _verdict(table: pd.DataFrame, reference_evidence: str | None) -> str:
    k, n_confirmed, noun = len(table), table["confirmed"].sum(), noun_of(reference_evidence)
    if not n_confirmed:
        return f"{f'Neither {noun}' if k == 2 else f'None of the {k} {noun}s'} is confirmed in this cohort."
    text = f"{'Both' if k == 2 else f'All {k}'} {noun}s are confirmed in this cohort."
    if n_confirmed < k:
        text = (
            f"{n_confirmed} of the {k} {noun}s {'is' if n_confirmed == 1 else 'are'} confirmed in this cohort. "
            f"Not confirmed: {some(table['cluster'][~table['confirmed']], 20)}."
        )
    if noun == "group":
        text += (
            " No gap separated them all in the reference, so they may be regions of a continuum that recurs."
        )
    return text
