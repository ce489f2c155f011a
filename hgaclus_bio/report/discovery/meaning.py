"""The passages on what the subtypes mean: markers, gene sets, annotations and survival."""

import numpy as np
import pandas as pd

from ... import pl
from ..._gene_ids import shown_names
from ...pl._outcomes import p_text
from ...tl._columns import as_groups
from ...tl._panel import panel_summary, panel_table
from ...workflows._study import KEY, Study
from .. import _passages
from .._blocks import Escaped, escape, figure, listing, say, table
from .._passages import FDR, P_VALUES

_LISTED_MARKERS, _MOST_VARIABLES, _MOST_CROSSTABS, _MOST_LEVELS, _EVENTS_A_TERM = 12, 30, 3, 12, 10


def markers(study: Study) -> None:
    if study.found("markers") is None:
        return
    say(
        "## Markers\n\nThese genes are highest in each subtype against the rest, by Wilcoxon's test. **They are"
        " descriptive:** the subtypes were made from the same values, so such genes turn up even in pure noise. AUC"
        " is the chance that a member has a higher value than another sample, here for the first gene."
    )
    rows = [row for layer in study.layers for row in _marker_rows(study, layer)]
    if rows:
        table(pd.DataFrame(rows), formats={"AUC": ".2f"})
    if (sets := study.found("enrichment")) is None:
        return
    say(
        "### Gene sets\n\nEach subtype's markers{where} (at most 200, with an FDR below {fdr}) are tested against"
        " {n:,} gene sets, with all measured genes as the background.",
        fdr=FDR,
        n=study.n_gene_sets,
        where=_in_layer(study.gene_set_layer),
    )
    if (sets["fdr"] < FDR).any():
        figure(
            pl.enrichment(study.adata, KEY, n_sets=5, show=False), "The five best gene sets of each subtype."
        )
        _passages.enriched(sets, "Subtype", 5, study.adata.obs[KEY].cat.categories)
    else:
        say("No gene set is enriched at an FDR below {fdr}.", fdr=FDR)


def _marker_rows(study: Study, layer: str | None) -> list[dict[str, object]]:
    var, found = study.expression(layer).var, study.markers(layer)
    assert found is not None
    symbols = shown_names(var, study.symbols if study.symbols in var else None)
    return [
        ({} if layer is None else {"Layer": layer})
        | {
            "Subtype": name,
            "Markers": ", ".join(part["gene"].unique()[:_LISTED_MARKERS]),
            "AUC": part["auc"].iloc[0],
        }
        for name, part in found.assign(gene=symbols[found["position"]].astype(str)).groupby(
            "cluster", sort=False
        )
    ]


def _in_layer(layer: str | None) -> Escaped:
    return Escaped("" if layer is None else f" in {escape(layer)}")


def panel(study: Study) -> None:
    if (found := study.found("panel")) is None:
        return
    say(
        "## A gene panel\n\n{summary} The subtypes were found in these same samples, so expect less in another"
        " cohort.{where}",
        summary=panel_summary(found),
        where=Escaped(
            f" The panel is from {escape(study.panel_layer)}, which shows them best."
            * bool(study.panel_layer)
        ),
    )
    figure(pl.panel(study.adata, KEY, show=False), "Accuracy against the number of genes.")
    say(
        "The table needs no software, for samples from this platform. {rule} A subtype's column holds its centroid.",
        rule=found["rule"],
    )
    genes = panel_table(found).rename(columns={"symbol": "Gene"})
    table(genes, formats=dict.fromkeys(genes.columns[1:], ".2f"))


def batch_warning(study: Study) -> Escaped:
    """A plain warning if the subtypes follow a batch, or nothing."""
    found = study.found("associations")
    if found is None or (batches := found[found["batch"] & (found["fdr"] < FDR)]).empty:
        return Escaped("")
    if batches["variable"].isin(study.batches).all():
        return Escaped(
            f"The groups still follow {listing(map(escape, batches['variable']))}, even with its effect"
            " removed. The batches may hold different kinds of samples."
        )
    figures = listing(
        f"{escape(row.variable)} ({row.effect} {row.effect_size:.2f}, FDR {row.fdr:.2g})"
        for row in batches.itertuples()
    )
    return Escaped(
        f"**Warning: the subtypes follow a batch variable:** {figures}. They may be a technical artefact, or the"
        " batches may hold different kinds of samples. Check that they also appear within single batches."
    )


def associations(study: Study) -> None:
    if (found := study.found("associations")) is None:
        return
    tested, untested = found[found["test"] != "none"], found[found["test"] == "none"]
    say("## Clinical and batch variables")
    if warning := batch_warning(study):
        say("> {warning}", warning=warning)
    elif removed := study.batches:
        say(
            "The effect of {names} was removed, and the groups follow no batch variable.",
            names=listing(removed),
        )
    elif tested["batch"].any():
        say(
            "No batch effect was detected. Tested as batches: {names}.",
            names=listing(tested["variable"][tested["batch"]]),
        )
    else:
        say("No batch variable was tested, so a batch effect is not ruled out.")
    if len(tested):
        say(
            "Effect sizes run from 0 to 1: Cramér's V for categories, and epsilon squared (ε²) for numbers. The false"
            " discovery rate (FDR) corrects for the number of tests.{floor}",
            floor=Escaped(
                " A permuted p-value cannot fall below 1e-05."
                * ("chi-squared, permuted" in set(tested["test"]))
            ),
        )
        shown = {
            "Variable": tested["variable"],
            "Missing": tested["n_missing"],
            "Test": tested["test"],
            "Effect": [
                f"{'ε²' if row.test == 'Kruskal-Wallis' else 'V'}={row.effect_size:.2f}"
                for row in tested.itertuples()
            ],
            "p": tested["p_value"],
            "FDR": tested["fdr"],
            "Largest difference": tested["note"]
            .str.replace(" cluster ", " subtype ")
            .where(tested["fdr"] < FDR),
        }
        table(pd.DataFrame(shown), formats=P_VALUES, max_rows=_MOST_VARIABLES)
    if len(tested) > 2:
        figure(
            pl.associations(study.adata, KEY, show=False), "How closely each variable follows the subtypes."
        )
    _crosstabs(study, tested)
    if len(untested):
        reasons = (f"{row.variable} ({row.note})" for row in untested.head(_MOST_VARIABLES).itertuples())
        say(
            "Not tested: {reasons}{more}.",
            reasons="; ".join(reasons),
            more=Escaped(" and more" * (len(untested) > _MOST_VARIABLES)),
        )


def _crosstabs(study: Study, tested: pd.DataFrame) -> None:
    """The counts behind the strongest categories, batches first."""
    strong = tested[(tested["fdr"] < FDR) & (tested["test"] != "Kruskal-Wallis")]
    obs = study.adata.obs.reset_index(drop=True)
    names = strong.sort_values("batch", ascending=False, kind="stable")["variable"]
    for name in [name for name in names if obs[name].nunique() <= _MOST_LEVELS][:_MOST_CROSSTABS]:
        counts, coded = pd.crosstab(obs[KEY], as_groups(obs[name])), obs[name].dtype.kind in "iuf"
        say("Samples by subtype and {name}:", name=name)
        table(
            counts.rename(columns=str)
            .add_prefix(f"{name} = " * coded)
            .rename_axis("Subtype")
            .reset_index(allow_duplicates=True)
        )


def survival(study: Study) -> None:
    if study.no_survival:
        say("## Survival\n\nSurvival was not compared. {reason}", reason=study.no_survival)
    if (found := study.found("survival")) is None:
        return
    params, groups, test = found["params"], found["groups"], found["cox_test"]
    say(
        "## Survival\n\nThe time is {time}, and an event is {event} = {values}. There are {events:,} events among"
        " {n:,} {units}.{missing}{undecided}",
        units="patients, each counted once" if found["n_repeats"] else "samples",
        undecided=Escaped(
            f" Patients left out because their samples tie between groups: {found['n_undecided']:,}."
            * bool(found["n_undecided"])
        ),
        time=params["time"],
        event=params["event"],
        values=" or ".join(params["event_values"]),
        events=groups["n_events"].sum(),
        n=groups["n"].sum(),
        missing=Escaped(f" Follow-up is missing for {found['n_missing']:,} more." * bool(found["n_missing"])),
    )
    figure(pl.survival(study.adata, KEY, show=False), "Kaplan-Meier curves. Ticks mark censoring.")
    medians = [f"{median:,.5g}" if np.isfinite(median) else "not reached" for median in groups["median"]]
    table(
        pd.DataFrame(
            {
                "Subtype": groups["cluster"],
                "Samples": groups["n"],
                "Events": groups["n_events"],
                "Median": medians,
            }
        )
    )
    if (cox := found["cox"]).empty:
        if test.get("reason"):
            say("The Cox model was left out. {reason}", reason=test["reason"])
        return
    _cox_sentence(test, len(cox), bool(len(params["covariates"])))
    shown = {
        "Term": [
            f"{t.variable} {t.level} against {t.reference}" if t.level else t.variable
            for t in cox.itertuples()
        ],
        "Hazard ratio": cox["hazard_ratio"].where(cox["finite"]),
        "95% interval": [
            f"{t.lower:#.3g} to {t.upper:#.3g}" if t.finite else "no estimate" for t in cox.itertuples()
        ],
        "p": cox["p_value"].where(cox["finite"]),
    }
    table(pd.DataFrame(shown), formats=P_VALUES | {"Hazard ratio": "#.3g"})


def _cox_sentence(test: dict[str, float], n_terms: int, adjusted: bool) -> None:
    text = (
        "The Cox model has {n:,} complete samples with {n_events:,} events, and assumes proportional hazards."
    )
    if adjusted:
        text += " A number's hazard ratio is for one unit more."
    if test["df"]:
        text += (
            " The likelihood-ratio test of the subtypes" + ", given the other terms," * adjusted + " has {p}."
        )
    if test["n_events"] < _EVENTS_A_TERM * n_terms:
        text += " With under ten events a term, the estimates are rough."
    say(text, **test, p=p_text(test["p_value"]))
