"""The passages of the comparison report and its overview. Every statement is computed from the results."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import datasets
from ..core.runtime.naming import listing
from ..tl._compare import METHODS
from ..workflows import claims
from ..workflows._compare import Comparison, Overview
from ._blocks import Escaped, contents, say, show, table, without_options

_VERDICTS = {claims.HOLDS: "✓", claims.FAILS: "✗", claims.UNTESTABLE: "–"}


def finding(found: Comparison) -> None:
    """The title, and what the comparison shows."""
    runs = found.runs
    means, reached = _by_method(runs, runs["vrc"]).mean(), _by_method(runs, claims.reaching(runs))
    papers = means[[not METHODS[name].addition for name in means.index]]
    leaders = _leaders(runs)
    if "hgaclus_paper" not in leaders:
        lead = "**Among the paper's five methods, {leaders} did best here, not HGACLUS:** mean VRC {top:.3f}"
        lead += " against {ours:.3f}."
    elif len(leaders) > 1:
        lead = "**Among the paper's five methods, {leaders} tie for best here,** at a mean VRC of {top:.3f}."
    else:
        lead = "**Among the paper's five methods, HGACLUS did best here:** mean VRC {top:.3f} against"
        lead += " {second:.3f} for {runner_up}."
    others = papers.drop("hgaclus_paper")
    say(
        "# HGACLUS and its rivals on {title}\n\n> " + lead + " The highest VRC of any run is {best:.4f}. The"
        " memetic default of this package reached it in {memetic} of {n} runs, HGACLUS as published in {paper},"
        " and k-means with ten starts in {restarts}. {tally}",
        title=found.title,
        leaders=_titles(leaders),
        top=papers.max(),
        ours=papers["hgaclus_paper"],
        second=others.max(),
        runner_up=_titles([others.idxmax()]),
        best=runs["vrc"].max(),
        n=runs["run"].max(),
        memetic=reached.sum()["hgaclus"],
        paper=reached.sum()["hgaclus_paper"],
        restarts=reached.sum()["kmeans_restarts"],
        tally=_tally(found.tables["claims"]),
    )
    contents()


def describe(found: Comparison) -> None:
    """What was clustered, and how."""
    adata, (n_loaded, n_genes) = found.adata, found.loaded_shape
    params = adata.uns["compare"]["params"]
    say("## The data\n\n{origin}", origin=without_options(found.origin))
    if adata.n_obs < n_loaded:
        say("**All results are for a random {n:,} of the {all:,} samples.**", n=adata.n_obs, all=n_loaded)
    if found.is_imputed:
        say("Missing values were filled from the nearest samples.")
    masked = params.get("mask_var") is not None
    say(
        "Each method makes {n_clusters} clusters of {n:,} samples, on {d:,} {genes}, with the {metric} metric and no"
        " further scaling. The paper's three genetic algorithms have a population of {population_size},"
        " {n_generations} generations, crossover rate {crossover_rate} and mutation rate {mutation_rate}.",
        n=adata.n_obs,
        d=adata.var[params["mask_var"]].sum() if masked else adata.n_vars,
        genes="selected genes" if masked or adata.n_vars < n_genes else "genes",
        **params,
    )
    if found.label is not None and adata.uns.get("genes_chosen_by") == found.label:
        say(
            "**The genes were chosen with the class labels, so agreement with those labels is circular.** Such"
            " genes would separate the classes even in noise. The adjusted Rand index below is no evidence that"
            " clustering would discover them."
        )
    show(found, "classes")


def scores(found: Comparison) -> None:
    """One row a method."""
    say(
        "## Scores\n\nThe variance ratio criterion (VRC) sets the spread between clusters against the spread within"
        " them. The silhouette, from -1 to 1, says how much nearer samples are to their own cluster than to the next."
        " Higher is better for both."
    )
    runs, summary = found.runs, found.tables["scores"]
    summary = summary.assign(method=list(map(_marked, summary["method"])), seconds=1000 * summary["seconds"])
    titles = ["Method", "Runs", "Mean VRC", "Worst", "Best", "Silhouette", "ARI", "Time (ms)"]
    summary = summary.set_axis(titles, axis=1).dropna(axis=1, how="all")
    table(summary, formats=dict.fromkeys(summary.columns[2:-1], ".3f") | {"Time (ms)": ",.1f"})
    say("† Added here; not in the paper. Scores are means over the runs, and time is the median for one run.")
    if runs["ari"].notna().any():
        say(
            "ARI, the adjusted Rand index, is 1 for the known classes and about 0 for chance. A better optimum need"
            " not be a truer one: the run with the highest VRC has an ARI of {ours:.3f}, and the highest ARI of any"
            " run is {top:.3f}.",
            ours=runs.loc[runs["vrc"].idxmax(), "ari"],
            top=runs["ari"].max(),
        )
    show(found, "scores")
    show(found, "runs")


def verdicts(found: Comparison) -> None:
    say("## The paper's claims")
    judged = found.tables["claims"]
    marked = judged["verdict"].map(lambda verdict: f"{_VERDICTS.get(verdict, '◐')} {verdict}")
    table(pd.DataFrame({"The paper says": judged["claim"], "Here": marked, "Evidence": judged["evidence"]}))
    say(
        'A ranking is judged on both indices, between the two methods that decide it. "Similar" means within'
        " {share:.0%}. K-means runs once, as in the paper, so a verdict that rests on it can change with the seed.",
        share=claims.SIMILAR,
    )


def clusters(found: Comparison) -> None:
    say(
        "## The clusters\n\nThese are from the best run of the memetic default. It improves every child by "
        "moving single samples, and a medoid is its cluster's most central member."
    )
    table(found.tables["clusters"])
    for name in ("clusters", "silhouettes", "convergence"):
        show(found, name)


def crosscheck(found: Comparison) -> None:
    say("## Cross-check in R")
    if (checked := found.tables.get("crosscheck")) is None:
        return say("R was absent, so these figures were not recomputed in it.")
    checked = checked.set_index("clusters")
    ours, theirs = checked[["vrc", "silhouette"]].to_numpy(), checked[["vrc_r", "silhouette_r"]].to_numpy()
    agrees = np.allclose(ours, theirs, rtol=claims.SAME, atol=claims.SAME)
    say(
        "**R {verdict}** with our VRC and silhouette to nine digits, for the clusters above and for those of its own"
        " `cluster::pam`. {version} computed both from the values and the labels alone.",
        verdict="agrees" if agrees else "does not agree",
        version=found.r_version,
    )
    titles = {
        "vrc": "VRC",
        "vrc_r": "VRC in R",
        "silhouette": "Silhouette",
        "silhouette_r": "Silhouette in R",
    }
    shown = checked[list(titles)].rename(columns=titles, index={"hgaclus": METHODS["hgaclus"].title})
    table(shown.reset_index(names="Clusters"), formats=dict.fromkeys(titles.values(), ".9f"))


def overview(found: Overview, skipped: Mapping[str, str]) -> None:
    titles, stacked = {name: datasets.manifest(name).title for name in found.runs}, found.stacked
    led = [titles[name] for name, runs in found.runs.items() if "hgaclus_paper" in _leaders(runs)]
    columns = {
        Escaped(f"[{titles[name]}]({name}.md)"): _by_method(runs, runs["vrc"]).mean()
        for name, runs in found.runs.items()
    }
    reached = _by_method(stacked, stacked["best"]).mean()
    say(
        "# The HGACLUS paper's comparison, rerun\n\n> **Of the paper's five methods, HGACLUS has the best or joint"
        " best mean VRC on {n_led} of {n} data sets: {led}.** The memetic default of this package reached the highest"
        " VRC of any method in {memetic:.0%} of its runs, HGACLUS as published in {paper:.0%}, and k-means with ten"
        " starts in {restarts:.0%}. {tally}",
        n_led=len(led),
        n=len(titles),
        led=listing(led),
        memetic=reached["hgaclus"],
        paper=reached["hgaclus_paper"],
        restarts=reached["kmeans_restarts"],
        tally=_tally(found.claims),
    )
    for name, reason in skipped.items():
        say("**{title} was skipped.** {reason}", title=datasets.manifest(name).title, reason=reason)
    say("## Mean VRC\n\nEach data set links to its report. † marks a method that is not in the paper.")
    means = pd.DataFrame(columns).rename(index=_marked).reset_index(names="Method")
    table(means, formats=dict.fromkeys(columns, ".3f"))
    show(found, "scores")
    say(
        "## Agreement with the known classes\n\nThe adjusted Rand index is 1 for the known classes and about 0 for"
        " chance. A better optimum need not be a truer one. The genes of the CNS data sets were chosen with the class"
        " labels, so agreement there is circular."
    )
    show(found, "classes")


def limits() -> None:
    say(
        "## Limits of this comparison\n\n"
        "- The paper is Pan, Zhu and Han (2003), *Genetic algorithms applied to multi-class clustering for gene"
        " expression data*. Its gene lists and simulated draws are lost, so its exact figures cannot be reproduced.\n"
        '- The paper calls its initial temperature only "large". Here it is the standard deviation of the first'
        " generation's fitness.\n"
        "- COWCLUS is a **reconstruction**: only its abstract and its fitness could be confirmed. It ends with a hill"
        " climb, to which it owes much of its score. KGACLUS follows a second-hand description. Verdicts on these two"
        " are verdicts on our versions.\n"
        "- HGACLUS as published and PAM put each sample with its nearest medoid. The other methods may choose any"
        " partition, so they can reach a higher VRC."
    )


def _by_method(runs: pd.DataFrame, values: pd.Series) -> Any:
    return values.groupby(runs["method"], sort=False, observed=True)


def _leaders(runs: pd.DataFrame) -> pd.Index:
    """Those of the paper's methods that share its highest mean VRC."""
    means = runs[~runs["addition"]].groupby("method", sort=False, observed=True)[["vrc"]].mean()
    return means.index[claims.reaching(means)]


def _titles(methods: Any) -> str:
    in_prose = {"kmeans": "k-means", "cowclus": "our reconstruction of COWCLUS"}
    return listing(in_prose.get(name, METHODS[name].title) for name in methods)


def _marked(method: str) -> str:
    return METHODS[method].title + (" †" if METHODS[method].addition else "")


def _tally(judged: pd.DataFrame) -> str:
    counts = judged["verdict"].value_counts()
    tested = len(judged) - counts.get(claims.UNTESTABLE, 0)
    held = counts.get(claims.HOLDS, 0)
    partly = tested - held - counts.get(claims.FAILS, 0)
    return (
        f"The paper's claims held in {held} of {tested} tests"
        + (f", and in part in {partly} more" if partly else "")
        + "."
    )
