"""What the verdict must add about batches: one that was not removed, or one that cannot be told from biology."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from .._anndata.slots import written_columns
from ..core.prepare.adjustment import LEAST_LINK
from ..core.runtime.naming import some
from ._associations import associations, is_batch_name
from ._columns import as_groups

BATCH_FDR = 0.05
LEAST_BATCH_EFFECT = 0.3
"""Of Cramér's V. In a large cohort even a slight imbalance is significant."""
NEARLY_ALL = 0.95
"""A group fills a batch if it has this share of its samples."""
FOLLOWS_BATCH = "The groups follow"
REPEAT_WITHOUT = "If it is technical, repeat the analysis with it named as a batch"


def unremoved_batch(
    adata: AnnData, rows: NDArray[np.intp], labels: NDArray[np.integer], removed: Sequence[str]
) -> str:
    """The opening of the verdict if the groups follow a column that is named like a batch; else nothing."""
    ignored = {*removed, *written_columns(adata)}
    suspects = [name for name in adata.obs.columns if name not in ignored and is_batch_name(str(name))]
    if not suspects or not labels.any():
        return ""
    sheet = AnnData(obs=adata.obs[suspects].iloc[rows].set_axis(np.arange(len(rows)).astype(str)))
    sheet.obs["group"] = labels
    found = associations(sheet, "group", suspects)
    is_strong = (found["effect"] == "Cramér's V") & (found["effect_size"] >= LEAST_BATCH_EFFECT)
    found = found[is_strong & (found["fdr"] < BATCH_FDR)]
    if found.empty:
        return ""
    name, effect = found["variable"].iloc[0], found["effect_size"].iloc[0]
    rerun = [*removed, name]
    return (
        f"{FOLLOWS_BATCH} {name!r}, which looks like a batch (Cramér's V {effect:.2f}). It was not removed, since it "
        f"may be biology. {REPEAT_WITHOUT}; pass batch={rerun if removed else name!r}, or "
        f"{' '.join(f'--batch {shlex.quote(column)}' for column in rerun)} on the command line. "
    )


def confounding(
    adata: AnnData,
    rows: NDArray[np.intp],
    labels: NDArray[np.integer],
    removed: Sequence[str],
    has_subtypes: bool,
) -> str:
    """A closing sentence for each removed batch column that the groups do not tie together."""
    text = ""
    for name in removed:
        batches = as_groups(adata.obs[name].iloc[rows])
        if labels.any() and (batches.isna().groupby(labels).mean() >= NEARLY_ALL).any():
            text += f" A group consists of samples whose {name!r} is missing, so it may be a batch. Fill those in."
        counts = pd.crosstab(batches.array, labels)
        shares = counts.div(counts.sum(axis=1), axis=0)[counts.sum(axis=1) >= LEAST_LINK]
        if len(shares) < 2:
            continue
        if not has_subtypes:
            text += (
                f" No distinct subtype spans the batches of {name!r}, so batch and biology cannot be told apart "
                "between them: any biological difference may have been removed with the batch."
            )
        elif len(pure := shares.index[shares.max(axis=1) >= NEARLY_ALL]):
            text += (
                f" In {name!r}, a single group fills {some(pure)}, so there batch and biology are confounded and "
                "cannot be told apart with certainty."
            )
    return text
