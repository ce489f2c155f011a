"""The Methods, to adapt for a paper. Every threshold in them is the one that the code uses."""

import numpy as np
import pandas as pd

from ... import __version__
from ...core.prepare.genes import HALVINGS
from ...core.runtime.naming import listing
from ...core.subtypes import embedding, grouping, outliers, rare, recurrence, separation, split
from ...core.subtypes.consensus import AMBIGUOUS, MOST_ROWS, SHARE
from ...core.subtypes.resampling import POOL_ROWS
from ...core.subtypes.tree import DISTINCT, USUAL_LEAVES
from ...core.transfer.discriminant import N_FOLDS
from ...tl._associations import FEW_EXPECTED, PERMUTATIONS
from ...tl._markers import N_MARKERS
from ...workflows._grouped import Grouped
from ...workflows._result import FDR
from ...workflows._study import Study
from .._blocks import without_options
from .._provenance import record
from .._references import methods_section

_CITED = {
    "the median of ratios": "Anders and Huber 2010",
    "nearest samples": "Troyanskaya et al. 2001",
}
_COLLECTIONS = {
    "hallmark": "the 50 hallmark sets of MSigDB 7.0 (Liberzon et al. 2015)",
    "go": "the Gene Ontology's biological processes with 15 to 300 genes (release of July 2022; Ashburner et al. 2000)",
}
_OTHER_STEPS = ("outliers", "depth and quality", "empty samples")


def methods(study: Study) -> None:
    methods_section(
        {
            "Preparation": _preparation(study),
            "Clustering": _clustering(study),
            "Evidence": _evidence(study),
            "Stability": _stability(study),
            "Genes": _genes(study),
            "Statistics": statistics(study),
        }
    )
    record(study.seed, study.hashes)


def _preparation(study: Study) -> list[str]:
    adata, steps = study.adata, study.tables["preparation"]
    steps = steps[~steps["step"].isin(_OTHER_STEPS) & (steps["decision"] != "None.")]
    measured = f"Data on {adata.n_vars:,} genes in {adata.n_obs:,} samples"
    if study.layers != [None]:
        layers = listing(f"{name} ({layer.n_vars:,} features)" for name, layer in adata.mod.items())
        measured = f"The layers {layers} of {adata.n_obs:,} samples"
    sentences = [f"{measured} were analysed with hgaclus_bio {__version__} (seed {study.seed})."]
    for layer, own in steps.groupby(steps.get("layer", pd.Series("", steps.index)), sort=False):
        text = without_options(" ".join(own["decision"]))
        for method, work in _CITED.items():
            text = text.replace(method, f"{method} ({work})")
        sentences.append(f"For {layer}: {text}" if layer else text)
    if any("more weight" in sentence for sentence in sentences):
        sentences.append(
            f"In the weighting, the chosen list and its top half, quarter and so on, down to 1/{2**HALVINGS},"
            " each got an equal share of the variance."
        )
    if study.result["params"]["outliers"]:
        sentences.append(
            "A sample was set aside as an outlier if its second nearest neighbour was over "
            f"{outliers.FAR_BEYOND_MOST} times as far as that of 90% of the samples, and either "
            f"{outliers.FAR_DEVIATIONS} robust standard deviations out or beyond the median distance; it then "
            "joined the nearest group."
        )
    return sentences


def _draw(study: Study) -> str:
    """Which samples of a large cohort shaped the tree."""
    if (n := study.adata.n_obs) <= POOL_ROWS:
        return ""
    how = "at random"
    if n >= rare.LEAST_SURVEYED_COHORT and len(study.layers) == 1:
        how += (
            f", except for up to {rare.DRAWN_PER_TAIL} from each separate set of samples beyond {rare.FAR_OUT} "
            "standard deviations on a principal component, so that rare types were included"
        )
    return (
        f"The tree, its tests and the markers rest on {POOL_ROWS:,} of the samples, drawn {how}. The others were "
        "assigned to the nearest centre in each split."
    )


def _clustering(study: Study) -> list[str]:
    return [
        _draw(study),
        "In each split, the layers were scaled to the same root mean square similarity between samples, and "
        "weighted by the share of it that independent features would not give. The search favoured what the "
        "layers shared, as found by ridge regression of each on the others."
        if len(study.layers) > 1
        else "",
        f"The cohort, and then each part, was divided into 2 to {split.MOST_PARTS} parts of at least "
        f"{separation.LEAST_MEMBERS} samples by a memetic form of HGACLUS (Pan et al. 2003), a genetic search "
        "over medoids that maximises the variance ratio criterion (Caliński and Harabasz 1974).",
        f"It ran on up to {embedding.N_COMPONENTS} principal components, after moving each sample halfway to "
        f"the mean of its nearest neighbours (at most {embedding.MOST_NEIGHBOURS}).",
        "If no division was distinct, it was repeated on the unmoved samples, also with the first"
        f" {listing(split.DAMPED_COMPONENTS[1:])} components damped.",
        "Distinct divisions took precedence, and then the fewest parts that reached"
        f" {split.NEARLY_AS_GOOD:.0%} of the best mean silhouette width (Rousseeuw 1987).",
    ]


def _evidence(study: Study) -> list[str]:
    params = study.result["params"]
    chosen = (
        "The grouping took the first split if it had evidence, each later significant split whose parts were "
        f"at least {grouping.MINOR_SPLIT} times as far apart as the first's, and such further splits as gave "
        f"the best silhouette; graded splits stopped at {USUAL_LEAVES} groups."
    )
    if study.n_clusters:
        chosen = f"The number of groups was set to {study.n_clusters} beforehand."
    elif params["evidence"] == DISTINCT:
        chosen = "The grouping took every distinct split that had only distinct splits above it."
    return [
        "A split was called distinct if every two parts passed two checks. First, Hotelling's test (Hotelling "
        "1931) on the leading components, multiplied by the number of possible cuts, gave p of at most "
        f"{separation.SIGNIFICANCE} times the node's share of the cohort (Meinshausen 2008).",
        f"Second, their means along a leave-one-out discriminant were at least {separation.LEAST_SEPARATION} "
        "times the sum of their standard deviations apart, rising to "
        f"{separation.needed_separation(np.array(separation.LEAST_MEMBERS)):.1f} for a part of "
        f"{separation.LEAST_MEMBERS} samples.",
        "A split was called graded if it recurred: half of the samples were clustered on half of the genes, "
        "and the other samples' placements on the two halves of the genes agreed at a mean adjusted Rand index "
        f"(Hubert and Arabie 1985) of at least {recurrence.LEAST_RECURRENCE} "
        f"({recurrence.LEAST_RECURRENCE_ON_SAME_COLUMNS} between two clusterings, for an embedding or very few "
        "genes).",
        f"A recurrence of {recurrence.LEAST_SUPPORT} in one layer that showed the split by itself was enough."
        if len(study.layers) > 1
        else "",
        "It was graded too if it passed the first check with a separation of"
        f" {separation.FLAT_SEPARATION:.2f}, that of a uniform continuum, or was part of a finer division of its parent"
        " that passed that check.",
        chosen,
        "These thresholds are the package's defaults.",
    ]


def _stability(study: Study) -> list[str]:
    return [
        f"Each split was resampled {study.result['params']['n_resamples']} times, with {SHARE:.0%} of its "
        f"samples (at most {MOST_ROWS}), for the Jaccard stability of its parts (Hennig 2007). A graded split "
        "was searched afresh each time; a distinct one kept its labels and placed only the samples left out.",
        "A sample's confidence is its leave-one-out Gaussian posterior probability, times the share of the resamples"
        " without it that placed it in its group."
        if study.k > 1
        else "",
        "Each number of groups was also rated by consensus clustering (Monti et al. 2003), the proportion of "
        f"pairs with a consensus between {AMBIGUOUS[0]} and {AMBIGUOUS[1]} (Şenbabaoğlu et al. 2014), the "
        "agreement of halves (Lange et al. 2004) and the gap statistic (Tibshirani et al. 2001).",
    ]


def _genes(study: Study) -> list[str]:
    tested = [
        _COLLECTIONS.get(each["name"], f"the {each['n_sets']:,} supplied gene sets")
        for each in study.collections
        if not each["fault"]
    ]
    sentences = []
    if study.found("markers") is not None:
        sentences.append(
            "Markers were ranked by the rank-sum test (Wilcoxon 1945) of each group against the rest, corrected for "
            "ties."
        )
    if tested:
        sentences.append(
            f"Up to {N_MARKERS} of each group's raised markers with an FDR below {FDR} were tested for "
            f"over-representation in {listing(tested)}, by the hypergeometric test against all measured genes; each "
            "collection was corrected separately."
        )
    if study.found("panel") is not None:
        sentences.append(
            f"The panel was chosen by forward selection under a linear discriminant, anew in each of {N_FOLDS} folds "
            "of cross-validation."
        )
    return sentences


def statistics(study: Grouped) -> list[str]:
    """The tests of annotations and survival."""
    survival, sentences = study.found("survival"), []
    if study.found("associations") is not None:
        sentences.append(
            "Numeric annotations were compared by the Kruskal-Wallis test (Kruskal and Wallis 1952), and "
            f"categories by Pearson's chi-squared test; where a cell expected fewer than {FEW_EXPECTED} samples, by "
            f"Fisher's exact test or up to {PERMUTATIONS:,} random tables."
        )
    if survival is not None:
        compared = ", and compared by the log-rank test (Mantel 1966)" if study.k > 1 else ""
        sentences.append(
            f"Survival was estimated by the product-limit method (Kaplan and Meier 1958){compared}."
        )
    if survival is not None and len(survival["cox"]):
        covariates = survival["params"]["covariates"]
        adjusted = f", adjusted for {listing(covariates)}" if len(covariates) else ""
        sentences.append(
            "Hazard ratios are from a proportional hazards model (Cox 1972) with Efron's method for ties "
            f"(Efron 1977){adjusted}. Proportionality was checked "
            "by the score test on the Kaplan-Meier time scale (Grambsch and Therneau 1994)."
        )
    if study.k > 1:
        sentences.append(
            "False discovery rates (FDR) are those of the step-up method (Benjamini and Hochberg 1995), at a "
            f"level of {FDR}."
        )
    return sentences
