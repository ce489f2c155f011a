"""This package's Cox model beside statsmodels' PHReg."""

from functools import partial

import numpy as np
import pandas as pd
from harness import Table, duration, show, timed
from statsmodels.duration.hazard_regression import PHReg

from hgaclus_bio.tl._cox import cox_model


def measure(n):
    rng = np.random.default_rng(0)
    groups, numbers = rng.integers(4, size=n), rng.normal(size=(n, 3))
    time, event = rng.exponential(1000 + 300 * groups).round(), rng.random(n) < 0.6
    terms = pd.DataFrame(numbers).assign(subtype=groups.astype(str)).iloc[:, ::-1]
    design = np.column_stack([groups[:, None] == [1, 2, 3], numbers[:, ::-1]])
    ours, our_seconds = timed(partial(cox_model, pd.Series(time), pd.Series(event), terms), 3)
    # The likelihood-ratio test takes a second model, without the subtypes.
    theirs, their_seconds = timed(
        lambda: [PHReg(time, each, event, ties="efron").fit() for each in (design, numbers)]
    )
    np.testing.assert_allclose(ours["cox"]["coef"], theirs[0].params, atol=1e-6)
    times = {"Ours": duration(our_seconds), "PHReg": duration(their_seconds)}
    return {"Patients": f"{n:,}", **times, "Speed-up": f"{their_seconds / our_seconds:.0f}x"}


if __name__ == "__main__":
    method = (
        "Four subtypes and three covariates, with and without the subtypes, under Efron's method. The "
        "coefficients agree. Ours also tests proportional hazards, which PHReg cannot."
    )
    show([Table("The Cox model", method, [measure(n) for n in (150, 1000, 10_000)])])
