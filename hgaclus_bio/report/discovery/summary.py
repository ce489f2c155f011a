"""The two paragraphs that sum the report up: its verdict and its methods."""

import numpy as np
import pandas as pd

from ... import __version__
from ...pl._outcomes import p_text
from ...tl._caveats import FOLLOW_A_BATCH
from ...workflows._study import KEY, Study
from .._blocks import Escaped, escape, listing, say
from .._passages import FDR
from .._provenance import record
from .meaning import batch_warning
from .structure import DOUBTFUL

_MOST_NAMED = 4
_JOINING = (
    "In each split, the layers were scaled to the same root mean square similarity between samples, and weighted by"
    " the share of it that independent features would not give. The search favoured what the layers shared, as found"
    " by ridge regression of each on the others."
)
_TESTS = {
    "markers": "Markers were ranked by Wilcoxon's test, corrected for ties, and are descriptive.",
    "panel": "The gene panel was chosen by forward selection under a linear discriminant, anew in each of five folds.",
    "enrichment": "Gene sets were tested by the hypergeometric test against all measured genes, with the"
    " Benjamini-Hochberg correction.",
    "associations": "Annotations were tested by the Kruskal-Wallis, chi-squared or Fisher's test, with the"
    " Benjamini-Hochberg correction.",
    "survival": "Survival was analysed by Kaplan-Meier curves, the log-rank test and Cox regression with Efron's"
    " method for ties.",
}


def verdict(study: Study) -> None:
    """The title, and the findings in a paragraph."""
    sentences = [_count(study)]
    if study.k > 1:
        sentences += [_confidence(study), outcomes(study)]
    # A batch that the groups follow closely opens the verdict itself.
    warning = Escaped("") if study.result["verdict"].startswith(FOLLOW_A_BATCH) else batch_warning(study)
    say(
        "# Subtypes in {name}\n\n> {findings}" + "\n>\n> {warning}" * bool(warning),
        name=study.title,
        findings=Escaped(" ".join(filter(None, sentences))),
        warning=warning,
    )


def outcomes(study: Study) -> str:
    """What the subtypes go with, as sentences of a verdict."""
    return " ".join(filter(None, [_annotations(study), _survival(study)]))


def methods_of_tests(study: Study) -> list[str]:
    return [text for tool, text in _TESTS.items() if study.found(tool) is not None]


def _measured(study: Study) -> str:
    if study.layers == [None]:
        return f"Expression data of {study.adata.n_obs:,} samples and {study.adata.n_vars:,} genes"
    layers = listing(f"{name} ({layer.n_vars:,} features)" for name, layer in study.adata.mod.items())
    return f"The layers {layers} of {study.adata.n_obs:,} samples"


def _count(study: Study) -> str:
    """The result's verdict, with its first sentence in bold, and the sizes of the groups."""
    headline, _, rest = study.result["verdict"].partition(". ")
    sizes = listing(f"{size:,}" for size in study.adata.obs[KEY].value_counts(sort=False))
    groups = f"The groups have {sizes} samples." if study.k > 1 else f"All {sizes} samples are in one group."
    if unlabelled := study.adata.obs[KEY].isna().sum():
        groups += f" Left without a label for lack of values: {unlabelled:,}."
    return " ".join(filter(None, [f"**{escape(headline.removesuffix('.'))}.**", escape(rest), groups]))


def _confidence(study: Study) -> str:
    obs = study.adata.obs
    sure, outliers = (
        (obs[f"{KEY}_confidence"] >= DOUBTFUL).sum(),
        (obs[f"{KEY}_outlier"] & obs[KEY].notna()).sum(),
    )
    unlike = f", and {outliers:,} {'is' if outliers == 1 else 'are'} unlike every subtype" * bool(outliers)
    count = "All samples" if sure == len(obs) else f"Of the samples, {sure:,}"
    return f"{count} are placed with a confidence of {DOUBTFUL} or more{unlike}."


def _annotations(study: Study) -> str:
    if (found := study.found("associations")) is None or not (found["fdr"].notna() & ~found["batch"]).any():
        return ""
    names = list(found["variable"][(found["fdr"] < FDR) & ~found["batch"]].map(escape))
    if not names:
        return "The subtypes follow no clinical variable."
    more = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
    return f"The subtypes are associated with {listing(names[:_MOST_NAMED] + more)} (FDR below {FDR})."


def _survival(study: Study) -> str:
    if (found := study.found("survival")) is None or np.isnan(p_value := found["logrank"]["p_value"]):
        return ""
    differs = "differs" if p_value < FDR else "does not differ detectably"
    text = f"Survival {differs} between the subtypes (log-rank {p_text(p_value)}"
    if len(covariates := found["params"]["covariates"]) and found["cox_test"]["df"]:
        text += f"; {p_text(found['cox_test']['p_value'])} after adjusting for {escape(listing(covariates))}"
    return text + ")."


def methods(study: Study) -> None:
    """A paragraph to adapt for a paper, and the seed, versions and hashes."""
    params, n_clusters, seed = study.result["params"], study.n_clusters, study.seed
    decisions = study.result["decisions"].query(
        "step not in ('number of subtypes', 'outliers', 'depth and quality') and decision != 'None.'"
    )
    sentences = [
        f"{_measured(study)} were analysed with hgaclus_bio {__version__}, with seed {seed}.",
        *(
            " ".join([f"Layer {layer}:"] * bool(layer) + list(steps["decision"]))
            for layer, steps in decisions.groupby(
                decisions.get("layer", pd.Series("", decisions.index)), sort=False
            )
        ),
        *[_JOINING] * (len(study.layers) > 1),
        "The cohort, and then each of its parts, was split by a memetic form of HGACLUS (Pan, Zhu and Han 2003), a"
        " genetic search over medoids that maximises the variance ratio criterion. A split was called distinct if its"
        " parts were separated by a gap that a single population would not give, and graded if it only recurred in"
        " held-out samples and genes.",
        f"The number of groups was set to {n_clusters}."
        if n_clusters
        else "The groups are all the distinct populations."
        if params["evidence"] == "distinct"
        else "The groups are the tree's main splits, and such further ones as gave the best silhouette.",
        f"Stability was measured on {params['n_resamples']} resamples.",
    ]
    sentences += methods_of_tests(study)
    say("{text}", text=" ".join(sentences))
    record(seed, study.hashes)
