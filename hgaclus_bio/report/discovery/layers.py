"""The passage on what each of several layers says."""

import pandas as pd

from ...core.runtime.naming import listing
from ...core.subtypes.recurrence import LEAST_SUPPORT
from ...pl._tree import node_names
from ...workflows._grouped import KEY
from ...workflows._study import Study
from .._blocks import say, show, table

_MOST_CONFLICTS = 15


def layers(study: Study) -> None:
    if (support := study.result.get("layer_support")) is None or support.empty:
        return
    say(
        "## What each layer shows\n\nIn each split, a layer's weight comes from how much its features vary "
        "together. Its agreement is the adjusted Rand index (ARI) of the split with the sides that the samples "
        "would take by that layer alone. From {level} on, the layer supports the split. A split that only one "
        "layer supports may be that layer's own biology, or a batch in it.",
        level=LEAST_SUPPORT,
    )
    show(study, "layers")
    if study.k == 1:
        return
    if (conflicts := study.result["layer_conflicts"]).empty:
        say("No layer that supports a split of the grouping would put any sample on another side of it.")
        return
    sides, rows = node_names(study.result["tree"]), []
    for (sample, own, other), found in conflicts.groupby(["sample", "part", "layer_part"], sort=False):
        rows.append(
            {
                "Sample": sample,
                f"Its side ({study.naming.noun}s)": sides[own],
                "The other side": sides[other],
                "Chosen by": listing(found["layer"]),
            }
        )
    shown = pd.DataFrame(rows)
    shown["Confidence"] = study.adata.obs[f"{KEY}_confidence"][shown["Sample"]].to_numpy()
    say(
        "Where the layers disagree: for {n:,} of the {all:,} samples, a layer that supports a split of the grouping"
        " would choose another side of it. The least confident come first.",
        n=shown["Sample"].nunique(),
        all=study.adata.n_obs,
    )
    table(
        shown.sort_values("Confidence", kind="stable"),
        formats={"Confidence": ".2f"},
        max_rows=_MOST_CONFLICTS,
    )
