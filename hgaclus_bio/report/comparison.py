"""The passages of the comparison report and its overview. Every statement is computed from the results."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import datasets, r
from ..tl._compare import GENETIC, METHODS
from ..workflows._input import input_hashes
from . import claims
from ._blocks import Escaped, listing, say, table

_VERDICTS = {claims.HOLDS: "✓", claims.FAILS: "✗", claims.UNTESTABLE: "–"}


@dataclass(frozen=True)
class Subject:
    """The data of one report. `manifest` is None for a user's own."""

    title: str
    manifest: datasets.Manifest | None

    @classmethod
    def of(cls, data: str, adata: AnnData) -> "Subject":
        name = adata.uns.get("dataset", {}).get("name")
        manifest = datasets.manifest(data) if name == data else None
        return cls(manifest.title if manifest else adata.uns.get("read", {}).get("file", data), manifest)

    def verdicts(self, runs: pd.DataFrame) -> pd.DataFrame:
        return claims.judge(runs, claims.with_general(self.manifest.claims if self.manifest else []))


def classes_and_k(adata: AnnData, label: str | None, k: int | None) -> tuple[str | None, int]:
    """Fill in the column of known classes, and the number of clusters."""
    if label is not None and label not in adata.obs:
        raise ValueError(f"There is no column {label!r} of classes. The samples have {list(adata.obs)}.")
    if k is None and label is None:
        k = adata.uns.get("dataset", {}).get("n_clusters")
    label = label or ("label" if "label" in adata.obs else None)
    if k is None and label is None:
        raise ValueError("Give the number of clusters (-k), or a column of known classes (--label).")
    return label, int(k or adata.obs[label].nunique())


def at_most(adata: AnnData, n_samples: int, seed: int) -> AnnData:
    """A copy with at most `n_samples` random samples."""
    chosen = np.sort(np.random.default_rng(seed).permutation(adata.n_obs)[:n_samples])
    return adata[chosen].copy()


def best_seed(runs: pd.DataFrame, method: str) -> int:
    own = runs[runs["method"] == method]
    return int(own.loc[own["vrc"].idxmax(), "seed"])


def papers_settings(adata: AnnData) -> dict[str, Any]:
    """The settings that the comparison gave the paper's genetic algorithms."""
    return {name: adata.uns["compare"]["params"][name] for name in GENETIC}


def finding(subject: Subject, runs: pd.DataFrame) -> None:
    """The title, and what the comparison shows."""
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
        title=subject.title,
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
        tally=_tally(subject.verdicts(runs)),
    )


def describe(subject: Subject, loaded: AnnData, adata: AnnData, *, imputed: bool) -> None:
    """What was clustered, and how."""
    params = adata.uns["compare"]["params"]
    if subject.manifest:
        say(
            "{text} Source: {citation}", text=subject.manifest.description, citation=subject.manifest.citation
        )
    else:
        say("{notes}", notes=" ".join(loaded.uns["read"]["notes"]))
    if adata.n_obs < loaded.n_obs:
        say("**All results are for a random {n:,} of the {all:,} samples.**", n=adata.n_obs, all=loaded.n_obs)
    if imputed:
        say("Missing values were filled from the nearest samples.")
    masked = params["mask_var"] is not None
    say(
        "Each method makes {n_clusters} clusters of {n:,} samples, on {d:,} {genes}, with the {metric} metric and no"
        " further scaling. The paper's three genetic algorithms have a population of {population_size},"
        " {n_generations} generations, crossover rate {crossover_rate} and mutation rate {mutation_rate}.",
        n=adata.n_obs,
        d=adata.var[params["mask_var"]].sum() if masked else adata.n_vars,
        genes="selected genes" if masked or adata.n_vars < loaded.n_vars else "genes",
        **params,
    )
    if params["label_key"] is not None and adata.uns.get("genes_chosen_by") == params["label_key"]:
        say(
            "**The genes were chosen with the class labels, so agreement with those labels is circular.** Such"
            " genes would separate the classes even in noise. The adjusted Rand index below is no evidence that"
            " clustering would discover them."
        )


def scores(runs: pd.DataFrame) -> None:
    """One row a method."""
    grouped = runs.groupby("method", sort=False)
    summary = pd.DataFrame(
        {
            "Method": grouped["method"].first().map(_marked),
            "Runs": grouped.size(),
            "Mean VRC": grouped["vrc"].mean(),
            "Worst": grouped["vrc"].min(),
            "Best": grouped["vrc"].max(),
            "Silhouette": grouped["silhouette"].mean(),
            "ARI": grouped["ari"].mean(),
            "Time (ms)": grouped["seconds"].median() * 1000,
        }
    ).dropna(axis=1, how="all")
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


def verdicts(subject: Subject, runs: pd.DataFrame) -> None:
    judged = subject.verdicts(runs)
    marked = judged["verdict"].map(lambda verdict: f"{_VERDICTS.get(verdict, '◐')} {verdict}")
    table(pd.DataFrame({"The paper says": judged["claim"], "Here": marked, "Evidence": judged["evidence"]}))
    say(
        'A ranking is judged on both indices, between the two methods that decide it. "Similar" means within'
        " {share:.0%}. K-means runs once, as in the paper, so a verdict that rests on it can change with the seed.",
        share=claims.SIMILAR,
    )


def crosstab(adata: AnnData, classes: pd.Series | None) -> None:
    """Each cluster's size, medoid and known classes."""
    clusters = adata.obs["hgaclus"]
    rows = {
        "Cluster": clusters.cat.categories,
        "Samples": np.bincount(clusters.cat.codes),
        "Medoid": adata.uns["hgaclus"]["medoids"],
    }
    if classes is not None:
        counts = [classes[(clusters == name).to_numpy()].value_counts() for name in clusters.cat.categories]
        rows["Known classes"] = [
            ", ".join(f"{name} ({n})" for name, n in each.head(12).items() if n) for each in counts
        ]
    table(pd.DataFrame(rows))


def crosscheck(adata: AnnData) -> None:
    if not r.available():
        say(
            "R was absent, so these figures were not recomputed in it. Install R and the `[r]` extra to add that."
        )
        return
    checked = r.crosscheck(adata, "hgaclus")
    ours, theirs = checked[["vrc", "silhouette"]].to_numpy(), checked[["vrc_r", "silhouette_r"]].to_numpy()
    agrees = np.allclose(ours, theirs, rtol=claims.SAME, atol=claims.SAME)
    say(
        "**R {verdict}** with our VRC and silhouette to nine digits, for the clusters above and for those of its own"
        " `cluster::pam`. {version} computed both from the values and the labels alone.",
        verdict="agrees" if agrees else "does not agree",
        version=checked.attrs["r_version"],
    )
    titles = {
        "vrc": "VRC",
        "vrc_r": "VRC in R",
        "silhouette": "Silhouette",
        "silhouette_r": "Silhouette in R",
    }
    shown = checked[list(titles)].rename(columns=titles, index={"hgaclus": METHODS["hgaclus"].title})
    table(shown.reset_index(names="Clusters"), formats=dict.fromkeys(titles.values(), ".9f"))


def overview(tables: Mapping[str, pd.DataFrame], skipped: Mapping[str, str]) -> pd.DataFrame:
    """The overview's finding and table. Return the runs of all data sets, stacked."""
    columns, judged, led, parts = {}, [], [], []
    for name, runs in tables.items():
        manifest = datasets.manifest(name)
        judged.append(Subject(manifest.title, manifest).verdicts(runs))
        led += [manifest.title] * ("hgaclus_paper" in _leaders(runs))
        columns[Escaped(f"[{manifest.title}]({name}.md)")] = _by_method(runs, runs["vrc"]).mean()
        parts.append(runs.assign(dataset=manifest.title, best=claims.reaching(runs)))
    stacked = pd.concat(parts, ignore_index=True)
    reached = _by_method(stacked, stacked["best"]).mean()
    say(
        "# The HGACLUS paper's comparison, rerun\n\n> **Of the paper's five methods, HGACLUS has the best or joint"
        " best mean VRC on {n_led} of {n} data sets: {led}.** The memetic default of this package reached the highest"
        " VRC of any method in {memetic:.0%} of its runs, HGACLUS as published in {paper:.0%}, and k-means with ten"
        " starts in {restarts:.0%}. {tally}",
        n_led=len(led),
        n=len(tables),
        led=listing(led),
        memetic=reached["hgaclus"],
        paper=reached["hgaclus_paper"],
        restarts=reached["kmeans_restarts"],
        tally=_tally(pd.concat(judged)),
    )
    for name, reason in skipped.items():
        say("**{title} was skipped.** {reason}", title=datasets.manifest(name).title, reason=reason)
    say("## Mean VRC\n\nEach data set links to its report. † marks a method that is not in the paper.")
    means = pd.DataFrame(columns).rename(index=_marked).reset_index(names="Method")
    table(means, formats=dict.fromkeys(columns, ".3f"))
    return stacked


def dataset_hashes(names: list[str]) -> dict[str, str]:
    hashes = {name: input_hashes(datasets.load(name)) for name in names}
    return {f"{what} ({name})": digest for name in names for what, digest in hashes[name].items()}


def _by_method(runs: pd.DataFrame, values: pd.Series) -> Any:
    return values.groupby(runs["method"], sort=False)


def _leaders(runs: pd.DataFrame) -> pd.Index:
    """Those of the paper's methods that share its highest mean VRC."""
    means = runs[~runs["addition"]].groupby("method", sort=False)[["vrc"]].mean()
    return means.index[claims.reaching(means)]


def _titles(methods: Any) -> str:
    in_prose = {"kmeans": "k-means", "cowclus": "our reconstruction of COWCLUS"}
    return listing(in_prose.get(name, METHODS[name].title) for name in methods)


def _marked(method: str) -> str:
    return METHODS[method].title + " †" * METHODS[method].addition


def _tally(judged: pd.DataFrame) -> str:
    counts = judged["verdict"].value_counts()
    tested = len(judged) - counts.get(claims.UNTESTABLE, 0)
    held = counts.get(claims.HOLDS, 0)
    partly = tested - held - counts.get(claims.FAILS, 0)
    return (
        f"The paper's claims held in {held} of {tested} tests"
        + f", and in part in {partly} more" * bool(partly)
        + "."
    )
