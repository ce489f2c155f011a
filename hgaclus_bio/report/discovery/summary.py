"""The opening of the report: its verdict, and the figure that tells the story."""

import numpy as np

from ...core.runtime.naming import counted, listing
from ...core.subtypes.technical import FOLLOWS_DEPTH
from ...core.subtypes.tree import DISTINCT, GRADED
from ...pl._style import p_text
from ...pl._tree import made_splits
from ...tl._caveats import FOLLOWS_BATCH, REPEAT_WITHOUT
from ...tl._follow_up import endpoint
from ...workflows._grouped import DOUBTFUL, KEY, Grouped
from ...workflows._result import FDR
from ...workflows._study import Study
from .._blocks import Escaped, contents, escape, say, show, without_options
from .outcomes import batch_warning

_MOST_NAMED = 4


def verdict(study: Study) -> None:
    text, warning = without_options(study.verdict), batch_warning(study)
    if text.startswith(FOLLOWS_BATCH):
        caveat, end, text = text.partition(f"{REPEAT_WITHOUT}. ")
        warning = bold_opening(caveat + end)
    findings = [bold_opening(text), _sizes(study)]
    if study.k > 1:
        findings += [_confidence(study), outcomes(study)]
    findings.append(_depth(study))
    kind = {DISTINCT: "Subtypes", GRADED: "Graded groups"}.get(study.result["evidence"], "Unsupported groups")
    say(
        "# {kind} in {name}\n\n" + ("> {warning}\n>\n" if warning else "") + "> {findings}",
        kind=kind if study.k > 1 else "A search for subtypes",
        name=study.title,
        findings=Escaped(" ".join(filter(None, findings))),
        warning=warning,
    )
    show(study, "overview")
    contents()


def bold_opening(text: str) -> Escaped:
    headline, _, rest = text.partition(". ")
    return Escaped(f"**{escape(headline.removesuffix('.'))}.** {escape(rest)}".strip())


def outcomes(study: Grouped) -> str:
    """What the groups go with, as sentences of a verdict."""
    return " ".join(filter(None, [_annotations(study), _survival(study)]))


def _sizes(study: Study) -> str:
    sizes = listing(f"{size:,}" for size in study.labels.value_counts(sort=False))
    text = (
        f"The {study.naming.noun}s have {sizes} samples."
        if study.k > 1
        else f"All {sizes} samples are in one group."
    )
    if unlabelled := study.labels.isna().sum():
        text += f" That leaves out {counted(unlabelled, 'sample')} with too few values."
    return text


def _depth(study: Study) -> str:
    nodes = study.result["tree"]
    if not (nodes["library_size"][nodes["parent"].isin(made_splits(nodes))] > FOLLOWS_DEPTH).any():
        return ""
    return "At least one split also follows the samples' total signal closely, so check that it is not technical."


def _confidence(study: Study) -> str:
    obs, n = study.adata.obs, study.labels.count()
    sure = (obs[f"{KEY}_confidence"] >= DOUBTFUL).sum()
    outliers = (obs[f"{KEY}_outlier"] & obs[KEY].notna()).sum()
    unlike = (
        f", and {outliers:,} {'is' if outliers == 1 else 'are'} unlike every {study.naming.noun}"
        if outliers
        else ""
    )
    count = (
        f"All {n:,} samples are"
        if sure == n
        else f"Of the {n:,} samples, {sure:,} {'is' if sure == 1 else 'are'}"
    )
    return f"{count} placed with a confidence of {DOUBTFUL} or more{unlike}."


def _annotations(study: Grouped) -> str:
    if (found := study.found("associations")) is None or not (found["fdr"].notna() & ~found["batch"]).any():
        return ""
    if not (names := list(study.associated.query("not batch")["variable"].map(escape))):
        return f"No association with a clinical annotation reached an FDR below {FDR}."
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"]
    return f"The {study.naming.noun}s are associated with {listing(names)} (FDR below {FDR})."


def _survival(study: Grouped) -> str:
    if (found := study.found("survival")) is None or np.isnan(p_value := found["logrank"]["p_value"]):
        return ""
    differs = "differs" if p_value < FDR else "does not differ detectably"
    text = (
        f"{endpoint(found['params'])} {differs} between the {study.naming.noun}s (log-rank {p_text(p_value)}"
    )
    if len(covariates := found["params"]["covariates"]) and found["cox_test"]["df"]:
        text += f"; {p_text(found['cox_test']['p_value'])} after adjusting for {escape(listing(covariates))}"
    return text + ")."
