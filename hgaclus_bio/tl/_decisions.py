"""Each decision of `tl.subtypes`, in words."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.prepare.imputation import N_NEIGHBOURS
from ..core.prepare.quality import explained_shares
from ..core.prepare.scale import LARGEST_LOG_RATIO
from ..core.runtime.arrays import Floats
from ..core.runtime.naming import counted, listing, some
from ..core.subtypes.assignment import Placement
from ..core.subtypes.grouping import Grouping
from ..core.subtypes.members import Members
from ._input import Described
from ._wording import set_aside

_SCALES = {
    "counts": "counts, and turned into log2(x + 1)",
    "linear": "linear intensities, and turned into log2 after raising them to at least {baseline:.3g}",
    "intensity": "intensities with a detection limit, such as protein intensities, and turned into log2",
    "log": "logarithms, in any base",
    "beta": "proportions, such as methylation beta values, and used as they are",
    "zscore": "z-scores, and used as they are",
    "copy_number": f"copy-number ratios, or calls as of mutations, and kept within ±{LARGEST_LOG_RATIO}",
}
_DONORS = {
    "knn": f"from the {N_NEIGHBOURS} nearest samples",
    "mean": "with their genes' means",
    "low": "with a value at the detection limit, since weak signals are missing most, as in protein intensities",
}
_MEASURES = ("log library size (total signal)", "genes detected", "mitochondrial share")


def preparation_decisions(described: Described, members: Members, patient: str | None) -> dict[str, str]:
    terms = described.nuisances
    cohort, steps = members.cohort, {}
    if described.genes is None:
        steps["representation"] = (
            f"The {cohort.values.shape[1]:,} columns of the representation were used as they are."
        )
    else:
        steps |= {"scale": _scale(members), "floor": _floor(members), "genes": _genes(described, members)}
    donors = _DONORS[str(members.choices.imputation)]
    steps["missing values"] = (
        f"{counted(members.n_filled, 'missing value')} {'was' if members.n_filled == 1 else 'were'} filled {donors}."
        if members.n_filled
        else "None."
    )
    if terms is not None:
        removed = some(dict.fromkeys(terms["column"]), 10)
        steps["batches and covariates"] = (
            f"The effects of {removed} were removed. They were estimated within any groups that span them."
        )
        if members.prepared.preparation.spreads is not None:
            steps["batches and covariates"] += (
                " Batches that differ in their fold changes were scaled to match."
            )
        design = described.data.design
        if design is not None and (n_missing := design.is_missing[members.rows].any(axis=1).sum()):
            steps["batches and covariates"] += (
                f" The batch is missing for {counted(int(n_missing), 'sample')}. Each was corrected as the batch it"
                " resembles most; those that resemble each other more form one batch."
            )
    if (n_patients := len(np.unique(cohort.patients))) < len(members.rows):
        source = "have identical values" if patient is None else f"share a value of {patient!r}"
        steps["replicates"] = (
            f"Samples that {source} count once in the evidence: {n_patients:,} of {len(members.rows):,}."
        )
    metric = "Pearson correlation" if cohort.metric == "correlation" else "Euclidean distance"
    components = "" if described.view.name else f", on {members.root.scores.shape[1]} principal components"
    return steps | {"geometry": f"Samples were compared by {metric}{components}."}


def sample_decisions(names: NDArray[Any], placement: Placement, looked_for: bool) -> dict[str, str]:
    unlabelled = placement.labels < 0
    steps = {"outliers": "None." if looked_for else "Not looked for."}
    if len(unlike := names[placement.outlier & ~unlabelled]):
        steps["outliers"] = f"Unlike every group, and kept from shaping any: {some(unlike)}."
    return steps | ({"empty samples": set_aside(names[unlabelled])} if unlabelled.any() else {})


def quality_decision(grouping: Grouping, quality: Floats) -> str:
    """How the groups follow depth and quality; with one group, how its best split does."""
    if not grouping.tree.splits:
        return "No split was made."
    labels = grouping.labels if grouping.splits else grouping.tree.splits[0].division.labels
    shares = zip(_MEASURES, explained_shares(quality, labels), strict=True)
    known = [f"{share:.0%} of the variance in {name}" for name, share in shares if not np.isnan(share)]
    if not known:
        return "These values show no library size, genes detected or mitochondrial share that varies."
    subject = "The groups explain" if grouping.splits else "The best split, which was not made, explains"
    n_technical = sum(split.is_technical for split in grouping.tree.splits)
    technical = f" Splits of the tree that depth alone would produce: {n_technical}." if n_technical else ""
    return f"{subject} {listing(known)}.{technical}"


def _scale(members: Members) -> str:
    preparation = members.prepared.preparation
    scaling = preparation.scaling
    kind = _SCALES[scaling.scale].format(baseline=scaling.baseline)
    if scaling.scale == "linear" and scaling.adds_one:
        kind = "linear expression, such as TPM, and turned into log2(x + 1)"
    if (
        scaling.scale == "log"
        and not members.prepared.has_levels
        and members.choices.geometry == "correlation"
    ):
        kind = "log ratios, and used as they are"
    text = f"Values were taken as {kind}."
    if scaling.size_factors is not None:
        method = "their totals" if scaling.size_factors.reference is None else "the median of ratios"
        trend = (
            ", and their trend along the genes' mean level was removed"
            if preparation.trend is not None
            else ""
        )
        text += f" Samples were scaled to a common depth by {method}{trend}."
    return text


def _floor(members: Members) -> str:
    if (floor := members.prepared.preparation.floor).applies:
        return (
            f"Differences among low values, below {floor.level:.3g} on the log scale, were damped as noise."
        )
    if (
        members.choices.floor is None
        and members.prepared.has_levels
        and members.cohort.metric == "correlation"
    ):
        return (
            "Low values were left as they are: damping them would lose most of the signal that genes share."
        )
    return "Low values were left as they are."


def _genes(described: Described, members: Members) -> str:
    weights, n_genes = members.space.weights, members.cohort.values.shape[1]
    noun = "features" if described.view.name else "genes"
    text = f"The first split used all {n_genes:,} {noun}"
    if len(weights) < n_genes:
        text = f"The first split used the {len(weights):,} most variable of {n_genes:,} {noun}"
    if np.ptp(weights):
        text += ", with more weight for the more variable"
    text += ". That choice uses no labels, and was made anew in each later split."
    if len(described.sex_genes):
        text += f" Sex-specific genes were left out: {some(described.sex_genes)}."
    return text
