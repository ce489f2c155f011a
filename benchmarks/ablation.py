"""What each step of subtype discovery adds, on the cohorts that guided the design."""

from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from corpus import bulk_cohorts, three_scores, with_error
from harness import Table, on_all_cores, show

WITHOUT = {
    "The floor": ({"floor": False}, {}),
    "Gene weights": ({"weighted": False}, {}),
    "Merging, for a given k": ({"merge": False}, {}),
    "Smoothing": ({}, {"embedding.MOST_NEIGHBOURS": 0}),
    "Damped components": ({}, {"split.DAMPED_COMPONENTS": (0,)}),
    "The parent's division": ({}, {"tree.FAINT_RECURRENCE": -np.inf}),
    "Leaving minor splits out": ({}, {"grouping.MINOR_SPLIT": 0}),
    "Leaving shared programmes uncut": ({}, {"grouping.SHARED_SPREAD": np.inf}),
}


def scores(options, constants, file):
    with ExitStack() as stack:
        for name, value in constants.items():
            stack.enter_context(patch(f"hgaclus_bio.core.subtypes.{name}", value))
        return three_scores(file, **options)


def run():
    cohorts = bulk_cohorts().query("not set_aside").reset_index()
    full, rows = pd.DataFrame(on_all_cores(three_scores, cohorts["file"])), []
    for step, changes in WITHOUT.items():
        change = pd.DataFrame(on_all_cores(partial(scores, *changes), cohorts["file"])) - full
        rows.append({"Without": step} | {name: with_error(change[name], cohorts["study"]) for name in change})
    yield Table(
        "What each step adds",
        f"The change in each score when one step is left out, on the {len(cohorts)} cohorts that guided the design, so "
        "the gains are optimistic. The simulations below need the damped components, the parent's division and the "
        "rule on shared programmes.",
        rows,
    )


if __name__ == "__main__":
    show(run())
