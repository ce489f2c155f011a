"""The passages on the sample sheet: annotations and survival."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..._anndata.naming import Naming
from ...core.runtime.naming import counted, listing
from ...pl._style import p_text
from ...tl._cox import ALL_TERMS
from ...tl._follow_up import time_axis
from ...workflows._grouped import KEY, Grouped
from ...workflows._result import FDR
from .._blocks import Escaped, escape, folded, say, show, table, without_options
from .._passages import P_VALUES

_MOST_VARIABLES, _MOST_CROSSTABS = 30, 8
EVENTS_PER_TERM = 10
"""The usual least for a Cox model."""


def batch_warning(study: Grouped) -> Escaped:
    """A plain warning if the groups follow a batch, or nothing."""
    associated, noun = study.associated, study.naming.noun
    batches = associated[associated["batch"].astype(bool)]
    if batches.empty:
        return Escaped("")
    if batches["variable"].isin(study.batches).all():
        return Escaped(
            f"The {noun}s still follow {listing(map(escape, batches['variable']))}, even with its effect removed. The"
            " batches may hold different kinds of samples."
        )
    figures = listing(
        f"{escape(row.variable)} ({row.effect} {row.effect_size:.2f}, FDR {row.fdr:.2g})"
        for row in batches.itertuples()
    )
    return Escaped(
        f"**The {noun}s follow a batch variable:** {figures}. They may be a technical artefact, or the batches may hold"
        " different kinds of samples."
    )


def associations(study: Grouped) -> None:
    if (found := study.tables.get("associations")) is None:
        return
    tested, untested, noun = found[found["test"] != "none"], found[found["test"] == "none"], study.naming.noun
    say("## Clinical and batch variables")
    if warning := batch_warning(study):
        say("> {warning}", warning=warning)
    elif removed := study.batches:
        say(
            "The effect of {names} was removed, and the {noun}s follow no batch variable.",
            names=listing(removed),
            noun=noun,
        )
    elif tested["batch"].any():
        say(
            "The {noun}s do not detectably follow a batch. Tested as batches: {names}.",
            noun=noun,
            names=listing(tested["variable"][tested["batch"]]),
        )
    else:
        say("No annotation names a batch, so a batch effect is not ruled out.")
    if len(tested):
        say(
            "Effect sizes run from 0 to 1: Cramér's V for categories, and epsilon squared (ε²) for numbers. The false"
            " discovery rate (FDR) corrects for the number of variables.{floor}",
            floor=Escaped(
                " A permuted p-value cannot fall below 1e-05."
                if "chi-squared, permuted" in set(tested["test"])
                else ""
            ),
        )
        association_table(tested)
    show(study, "associations")
    counts = study.tables.get("counts", pd.DataFrame(columns=["variable"]))
    for name, own in list(counts.groupby("variable", sort=False))[:_MOST_CROSSTABS]:
        shown = own.pivot_table("n", "cluster", "level", "sum", observed=True, sort=False)
        shown = shown.rename(index=study.naming.label, columns=lambda level, name=name: f"{name} = {level}")
        with folded(f"Samples by {noun} and {name}"):
            table(shown.rename_axis(study.naming.title).reset_index(allow_duplicates=True))
    if len(untested):
        reasons = (f"{row.variable} ({row.note})" for row in untested.head(_MOST_VARIABLES).itertuples())
        more = Escaped(" and more" if len(untested) > _MOST_VARIABLES else "")
        say("Not tested: {reasons}{more}.", reasons="; ".join(reasons), more=more)


def association_table(tested: pd.DataFrame) -> None:
    shown = {
        "Variable": tested["variable"],
        "Missing": tested["n_missing"],
        "Test": tested["test"].str.replace("-", "\N{NON-BREAKING HYPHEN}"),
        "Effect": [
            f"{'ε²' if row.test == 'Kruskal-Wallis' else 'V'}={row.effect_size:.2f}"
            for row in tested.itertuples()
        ],
        "p": tested["p_value"],
        "FDR": tested["fdr"],
        "Largest difference": tested["note"].where(tested["fdr"] < FDR),
    }
    table(pd.DataFrame(shown).dropna(axis=1, how="all"), formats=P_VALUES, max_rows=_MOST_VARIABLES)


def survival(study: Grouped) -> None:
    if study.no_survival:
        say("## Survival\n\nSurvival was not compared. {reason}", reason=without_options(study.no_survival))
    if (found := study.found("survival")) is None:
        return
    params, groups, naming = found["params"], found["groups"], study.naming
    left_out = {
        f"for lacking follow-up or a {naming.noun}": found["n_missing"],
        f"for a tie between {naming.noun}s": found["n_undecided"],
    }
    say(
        "## Survival\n\nFollow-up is from the column {time}, and an event is {event} = {values}. The analysis "
        "has {events} among {patients}{once}.{left_out}",
        time=params["time"],
        event=params["event"],
        values=" or ".join(params["event_values"]),
        events=counted(groups["n_events"].sum(), "event"),
        patients=counted(groups["n"].sum(), "patient"),
        once=Escaped(", each counted once" if found["n_repeats"] else ""),
        left_out=Escaped(
            "".join(f" It leaves out {count:,} {why}." for why, count in left_out.items() if count)
        ),
    )
    show(study, "survival")
    survival_table(groups, naming, found)
    if len(pairs := found["pairwise"].dropna()) > 1:
        say("Log-rank tests of each pair, with the Benjamini-Hochberg correction:")
        shown = pairs.assign(
            one=list(map(naming.label, pairs["one"])), other=list(map(naming.label, pairs["other"]))
        )
        shown = shown.set_axis([naming.title, "Against", "Chi-squared", "p", "FDR"], axis=1)
        table(shown, formats=P_VALUES | {"Chi-squared": ".2f"})
    if len(found["cox"]):
        _cox(study, found)
    elif reason := found["cox_test"].get("reason"):
        say("The Cox model was left out. {reason}", reason=reason)


def survival_table(groups: pd.DataFrame, naming: Naming, found: Mapping[str, Any]) -> None:
    divisor, unit = time_axis(found["params"], found["curves"]["time"].max())
    shown = {
        naming.title: list(map(naming.label, groups["cluster"])),
        "Patients": groups["n"],
        "Events": groups["n_events"],
        f"Median ({unit})": [_median_text(median) for median in groups["median"] / divisor],
    }
    table(pd.DataFrame(shown))


def _median_text(median: float) -> str:
    if not np.isfinite(median):
        return "not reached"
    return f"{median:,.1f}" if median < 100 else f"{median:,.0f}"


def _cox(study: Grouped, found: Mapping[str, Any]) -> None:
    test, noun = found["cox_test"], study.naming.noun
    text = (
        f"The Cox model has {counted(test['n'], 'patient')} with complete data, and "
        f"{counted(test['n_events'], 'event')}."
    )
    if test["df"]:
        given = ", given the other terms," if len(found["params"]["covariates"]) else ""
        text += f" The likelihood-ratio test of the {noun}s{given} has {p_text(test['p_value'])}."
    if test["n_events"] < EVENTS_PER_TERM * len(found["cox"]):
        text += f" With fewer than {EVENTS_PER_TERM} events for each term, the estimates are rough."
    say("{text}", text=text)
    show(study, "hazards")
    if (drift := found["proportional_hazards"]).empty:
        return say("Proportional hazards could not be tested, since not every term has a finite estimate.")
    names = drift["variable"].astype(object).replace({KEY: study.naming.title, ALL_TERMS: "All terms"})
    drifting = list(names[drift["p_value"] < FDR])
    say(
        "**Proportional hazards are in doubt for {names}** (p below {level}), so read those hazard ratios as "
        "averages over time."
        if drifting
        else "No departure from proportional hazards was detected.",
        names=listing(name for name in drifting if name != "All terms" or len(drifting) == 1)
        .replace("All terms", "the model as a whole")
        .replace(study.naming.title, f"the {noun}s", 1),
        level=FDR,
    )
    shown = drift.assign(variable=names).set_axis(["Term", "Chi-squared", "df", "p"], axis=1)
    table(shown.head(1) if len(shown) == 2 else shown, formats=P_VALUES | {"Chi-squared": ".2f"})
