"""A panel to open for each split of the tree and each nearby number of groups."""

import numpy as np
import pandas as pd

from ..._anndata.naming import Naming
from ...core.runtime.naming import listing
from ...pl._style import p_text
from ...pl._tree import made_splits
from ...workflows._result import FDR
from ...workflows._study import Study
from .._blocks import folded, say, table
from .genes import marker_table
from .outcomes import association_table, survival_table


def comparisons(study: Study) -> None:
    if (found := study.found("comparisons")) is None:
        return
    say(
        "## Other divisions\n\nOpen any entry for its own markers, associations and survival. Nodes are numbered as in"
        " the tree. These comparisons are exploratory: each FDR is corrected within its own entry, and not for the"
        " number of entries. Splits that have no evidence and were not made are left out. The entries for other"
        " numbers of groups, k, need not be cuts of the tree."
    )
    for name in map(str, found["parts"]["comparison"].unique()):
        own = {kind: rows[rows["comparison"] == name] for kind, rows in found.items()}
        is_split, number = name.startswith("node"), int(name.split()[-1])
        naming = Naming.called("node" if is_split else "cluster", {})
        with folded(_split_title(study, number) if is_split else _count_title(study, number)):
            _parts(study, own["parts"], naming)
            if len(own.get("markers", ())):
                marker_table(own["markers"], naming)
            if "associations" in own:
                _associations(own["associations"])
            if len(groups := own.get("survival", ())) and study.found("survival") is not None:
                _survival(study, groups, naming)


def _split_title(study: Study, node: int) -> str:
    nodes = study.result["tree"]
    children, group = nodes[nodes["parent"] == node], nodes["group"][node]
    subject = f"Node {node}"
    if node == 0 or group:
        subject += f", {study.naming.phrase(group) if node else 'the whole cohort'},"
    evidence = children["evidence"].iloc[0].replace("none", "no evidence")
    parts = listing(f"{child} (n = {size:,})" for child, size in children["size"].items())
    made = "" if node in made_splits(nodes) else ", not used in the grouping"
    return f"{subject} into nodes {parts}: {evidence}{made}"


def _count_title(study: Study, k: int) -> str:
    row = study.result["table"].set_index("k").loc[k]
    return f"The best grouping for k = {k}: {'distinct' if row['supported'] else 'not distinct'}"


def _parts(study: Study, counts: pd.DataFrame, naming: Naming) -> None:
    rows = [
        {
            naming.title: name,
            "Samples": own["n"].sum(),
            "Made up of": "; ".join(
                f"{row.n:,} from {study.naming.noun} {row.group}" for row in own.itertuples()
            ),
        }
        for name, own in counts.groupby("cluster", sort=False, observed=True)
    ]
    shown = pd.DataFrame(rows)
    table(shown if study.k > 1 else shown.drop(columns="Made up of"))


def _associations(found: pd.DataFrame) -> None:
    if len(significant := found[found["fdr"] < FDR]):
        association_table(significant)
    elif found["fdr"].count():
        say("No annotation is associated with this division at an FDR below {fdr}.", fdr=FDR)


def _survival(study: Study, groups: pd.DataFrame, naming: Naming) -> None:
    survival_table(groups, naming, study.found("survival"))
    if np.isfinite(p_value := groups["p_value"].iloc[0]):
        say("Log-rank {p}.", p=p_text(p_value))
