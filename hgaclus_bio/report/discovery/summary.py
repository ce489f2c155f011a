"""The two paragraphs that sum the report up: its verdict and its methods."""

import numpy as np

from ... import __version__
from ...pl._outcomes import p_text
from .._blocks import Escaped, escape, listing, say
from .._passages import FDR, title
from .._provenance import record
from .meaning import batch_warning
from .structure import DOUBTFUL
from .study import KEY, Study

_MOST_NAMED = 4


def verdict(study: Study, n_clusters: int | None) -> None:
    """The title, and the findings in a paragraph. `n_clusters` is the k that was asked for, if any."""
    sentences = [_count(study, n_clusters)]
    if study.k > 1:
        sentences += [_confidence(study), _annotations(study), _survival(study)]
    warning = batch_warning(study)
    say(
        "# Subtypes in {name}\n\n> {findings}" + "\n>\n> {warning}" * bool(warning),
        name=title(study.data, study.adata),
        findings=Escaped(" ".join(filter(None, sentences))),
        warning=warning,
    )


def _count(study: Study, asked: int | None) -> str:
    n, k, tried = study.adata.n_obs, study.k, study.result["table"]["k"].max()
    sizes = listing(f"{size:,}" for size in study.adata.obs[KEY].value_counts(sort=False))
    if k == 1 and tried == 1:
        reason = "as was asked" if asked else "since no split could be tested"
        return f"**The {n:,} samples were kept as one group,** {reason}."
    if k == 1:
        return (
            f"**There are no subtypes to be seen in these {n:,} samples.** Cut into as many as {tried} clusters,"
            " they are no better separated than the pieces of a single population. They may still vary along a"
            " continuum, or hold groups too small or faint for a cohort of this size. `-k` forces a split."
        )
    support = "The two are separated" if k == 2 else "Every two of them are separated"
    support += " more than the pieces of a single population would be."
    if not study.supported:
        support = "**The data do not support that many:** at least two may be pieces of one population."
    found = f"fall into {k} subtypes" if asked is None else f"were cut into {k} subtypes, as was asked"
    return f"**The {n:,} samples {found},** of {sizes} samples. {support}"


def _confidence(study: Study) -> str:
    obs = study.adata.obs
    sure, outliers = (obs[f"{KEY}_confidence"] >= DOUBTFUL).sum(), obs[f"{KEY}_outlier"].sum()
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


def methods(study: Study, n_clusters: int | None, seed: int) -> None:
    """A paragraph to adapt for a paper, and the seed, versions and hashes."""
    params, tried = study.result["params"], study.result["table"]["k"]
    decisions = study.result["decisions"].query(
        "step not in ('number of subtypes', 'outliers') and decision != 'None.'"
    )
    sentences = [
        f"Expression data of {study.adata.n_obs:,} samples and {study.adata.n_vars:,} genes were analysed with"
        f" hgaclus_bio {__version__}, with seed {seed}.",
        *decisions["decision"],
        "The samples were clustered by a memetic form of HGACLUS (Pan, Zhu and Han 2003), a genetic search over"
        " medoids that maximises the variance ratio criterion.",
        f"The number of clusters was set to {n_clusters}."
        if n_clusters
        else f"The number of clusters was the largest, from 1 to {tried.max()}, at which every two clusters were better"
        " separated than in simulated single populations.",
        f"Stability was measured on {params['n_resamples']} resamples.",
    ]
    optional = {
        "markers": "Markers were ranked by Wilcoxon's test in scanpy, and are descriptive.",
        "enrichment": "Gene sets were tested by the hypergeometric test against all measured genes, with the"
        " Benjamini-Hochberg correction.",
        "associations": "Annotations were tested by the Kruskal-Wallis, chi-squared or Fisher's test, with the"
        " Benjamini-Hochberg correction.",
        "survival": "Survival was analysed by Kaplan-Meier curves, the log-rank test and Cox regression with Efron's"
        " method for ties.",
    }
    sentences += [text for tool, text in optional.items() if study.found(tool) is not None]
    say("{text}", text=" ".join(sentences))
    record(seed, study.hashes)
