"""The passages of the validation report."""

import numpy as np
import pandas as pd

from .. import __version__
from ..core.transfer.validation import MARKERS_PER_CLASS, N_PERMUTATIONS
from ..tl._validate import FDR
from ..workflows._grouped import DOUBTFUL, KEY
from ..workflows._validation import Validation
from ._blocks import Escaped, contents, say, show, table, without_options
from ._provenance import record
from ._references import methods_section
from .discovery.methods import statistics
from .discovery.structure import source
from .discovery.summary import bold_opening, outcomes

_P_VALUES = ("Axis p", "Markers p", "Share p", "FDR")


def verdict(study: Validation) -> None:
    confidence = study.adata.obs[f"{KEY}_confidence"]
    sure = (confidence >= DOUBTFUL).mean()
    placed = (
        f"Of the {len(confidence):,} samples, {sure:.0%} are placed with a confidence of {DOUBTFUL} or more."
    )
    say(
        "# The {noun}s of {model} in {name}\n\n> {findings}",
        noun=study.naming.noun,
        model=study.reference,
        name=study.title,
        findings=Escaped(" ".join(filter(None, (bold_opening(study.verdict), placed, outcomes(study))))),
    )
    show(study, "markers")
    contents()


def evidence(study: Validation) -> None:
    found, naming = study.tables["subtypes"], study.naming
    say("## Does each {noun} exist here?", noun=naming.noun)
    shown = {
        naming.title: (labels := list(map(naming.label, found["cluster"]))),
        "Confirmed": np.where(found["confirmed"], "yes", "no"),
        "Assigned": study.labels.value_counts()[found["cluster"]].to_numpy(),
        "Tested": found["n"],
        "Share": found["share"],
        "In the reference": found["reference_share"],
        "In-group proportion": found["in_group_proportion"],
        "Markers that agree": found["marker_agreement"],
    }
    percentages = dict.fromkeys(("Share", "In the reference", "Markers that agree"), ".0%")
    table(pd.DataFrame(shown), formats=percentages | {"In-group proportion": ".2f"}, max_rows=len(found))
    say(
        "Every sample is assigned to its nearest {noun}, and the annotations and survival below use them all. The tests"
        " count only those with a better than even chance of belonging to it, allowing for kinds that the reference"
        " lacks. Share is their part of the cohort. The in-group proportion is the"
        " share of a {noun}'s samples whose nearest neighbour is in it too. A marker agrees if it goes with the"
        " {noun}'s other markers as it does in the"
        " reference, which half of them would do by chance.\n\nAny classifier fills its classes, so a {noun} is"
        " confirmed only if it passes three tests:\n\n"
        "- **Axis.** The cohort varies along the {noun}'s axis more than along the axes of random splits of the"
        " reference, which keep the genes' correlation.\n"
        "- **Markers.** They rise and fall together more than other genes would.\n"
        "- **Share.** It has more samples than the classifier's mistakes would give it.\n\n"
        "The false discovery rate (FDR) corrects the largest of the three p-values for the number of {noun}s.",
        noun=naming.noun,
    )
    tests = dict(
        zip(_P_VALUES, (found[name] for name in ("p_axis", "p_markers", "p_share", "fdr")), strict=True)
    )
    table(
        pd.DataFrame({naming.title: labels, **tests}),
        formats=dict.fromkeys(_P_VALUES, ".2g"),
        max_rows=len(found),
    )


def placement(study: Validation) -> None:
    say("## How the samples were placed")
    source(study)
    prediction = study.found("prediction")
    missing = len(prediction["missing_genes"])
    say(
        "{summary}{missing}",
        summary=without_options(prediction["summary"]),
        missing=Escaped(f" Genes of the reference that this cohort lacks: {missing:,}." if missing else ""),
    )
    show(study, "confidence")


def methods(study: Validation) -> None:
    prediction, noun = study.found("prediction"), study.naming.noun
    learned = (
        f"a linear discriminant with a shrunken covariance, learned from the reference on {prediction['n_genes']:,}"
        " shared genes"
    )
    sentences = [
        f"Samples were assigned with hgaclus_bio {__version__} by"
        f" {'the stored model of the reference' if np.isnan(prediction['accuracy']) else learned}.",
        "The cohort's offset, scale and class shares were fitted together by expectation-maximisation."
        if prediction["aligned"]
        else "",
        f"The variance along each {noun}'s axis was tested against {N_PERMUTATIONS} permutations of the reference's"
        f" labels, the coherence of its best markers (at most {MARKERS_PER_CLASS}) against shuffled genes, and its"
        f" share against the cross-validated rate of false assignments by the binomial test. A {noun} was confirmed if"
        f" the largest of these p-values gave a Benjamini-Hochberg FDR of at most {FDR}. The in-group proportion (Kapp"
        " and Tibshirani 2007) is given for description.",
    ]
    methods_section({"Validation": sentences, "Statistics": statistics(study)})
    record(study.seed, study.hashes)
