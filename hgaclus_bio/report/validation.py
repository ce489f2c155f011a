"""The passages of the validation report. Its cohort is a `Study` whose subtypes were predicted."""

from pathlib import Path

import numpy as np
import pandas as pd

from .. import __version__, pl
from ..core.transfer.validation import MARKERS_A_CLASS, N_PERMUTATIONS
from ..tl._validate import FDR
from ..workflows._study import KEY, Study
from . import _passages
from ._blocks import Escaped, escape, figure, say, table
from ._provenance import record
from .discovery.structure import DOUBTFUL
from .discovery.summary import methods_of_tests, outcomes

_P_VALUES = ("Axis p", "Markers p", "Share p", "FDR")


def verdict(study: Study, model: str) -> None:
    headline, _, rest = study.found("validation")["verdict"].partition(". ")
    confidence = study.adata.obs[f"{KEY}_confidence"]
    sure = f"{(confidence >= DOUBTFUL).mean():.0%} of the {len(confidence):,} samples are placed with a confidence"
    sentences = (
        f"**{escape(headline.removesuffix('.'))}.**",
        escape(rest),
        f"{sure} of {DOUBTFUL} or more.",
        outcomes(study),
    )
    say(
        "# The subtypes of {model} in {name}\n\n> {findings}",
        model=Path(model).name,
        name=study.title,
        findings=Escaped(" ".join(filter(None, sentences))),
    )


def evidence(study: Study) -> None:
    found = study.found("validation")["table"]
    shown = {
        "Subtype": found["cluster"],
        "Confirmed": np.where(found["confirmed"], "yes", "no"),
        "Samples": found["n"],
        "Share": found["share"],
        "In the reference": found["reference_share"],
        "In-group proportion": found["in_group_proportion"],
        "Markers that agree": found["marker_agreement"],
    }
    percentages = dict.fromkeys(("Share", "In the reference", "Markers that agree"), ".0%")
    table(pd.DataFrame(shown), formats=percentages | {"In-group proportion": ".2f"}, max_rows=len(found))
    say(
        "A sample counts for a subtype if it is likelier of that than of any other kind. The in-group proportion is the"
        " share of a subtype's samples whose nearest neighbour is in it too. A marker agrees if it goes with the"
        " subtype's other markers as it does in the"
        " reference, which half of them would do by chance.\n\nAny classifier fills its classes, so a subtype is"
        " confirmed only if it passes three tests:\n\n"
        "- **Axis.** The cohort varies along the subtype's axis more than along the axes of random splits of the"
        " reference, which keep the genes' correlation.\n"
        "- **Markers.** They rise and fall together more than other genes would.\n"
        "- **Share.** It has more samples than the classifier's mistakes would give it.\n\n"
        "The false discovery rate (FDR) corrects the largest of the three p-values for the number of subtypes."
    )
    tests = dict(
        zip(_P_VALUES, (found[name] for name in ("p_axis", "p_markers", "p_share", "fdr")), strict=True)
    )
    table(
        pd.DataFrame({"Subtype": found["cluster"], **tests}),
        formats=dict.fromkeys(_P_VALUES, ".2g"),
        max_rows=len(found),
    )
    figure(
        pl.validation(study.adata, KEY, show=False),
        "Each subtype's best markers: their difference from the other subtypes in both cohorts, in standard deviations"
        " (SD). The samples were placed by these genes, so some likeness is to be expected.",
    )


def placement(study: Study) -> None:
    _passages.origin(study.adata)
    prediction = study.found("prediction")
    missing = len(prediction["missing_genes"])
    say(
        "{summary}{missing}",
        summary=prediction["summary"],
        missing=Escaped(f" Genes of the reference that this cohort lacks: {missing:,}." * bool(missing)),
    )
    for old, new in study.renamed.items():
        say("The cohort's own column {old} is called {new} here.", old=old, new=new)
    figure(pl.confidence(study.adata, KEY, show=False), "Each sample's confidence, by subtype.")


def methods(study: Study) -> None:
    prediction = study.found("prediction")
    learned = (
        f"a linear discriminant with a shrunken covariance, learned from the reference on {prediction['n_genes']:,}"
        " shared genes"
    )
    sentences = [
        f"Samples were assigned with hgaclus_bio {__version__} by"
        f" {'the stored model of the reference' if np.isnan(prediction['accuracy']) else learned}.",
        "The cohort's offset, scale and class shares were fitted together by expectation-maximisation."
        * bool(prediction["aligned"]),
        f"The variance along each subtype's axis was tested against {N_PERMUTATIONS} permutations of the reference's"
        f" labels, the coherence of its best markers (at most {MARKERS_A_CLASS}) against shuffled genes, and its share"
        " against the cross-validated rate of false assignments by the binomial test. A subtype was confirmed if the"
        f" largest of these p-values gave a Benjamini-Hochberg FDR of at most {FDR}. The in-group proportion is that of"
        " Kapp and Tibshirani (2007).",
        *methods_of_tests(study),
    ]
    say("{text}", text=" ".join(filter(None, sentences)))
    record(study.seed, study.hashes)
