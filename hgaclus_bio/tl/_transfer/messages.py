"""Sentences that several errors and warnings of a prediction share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.prepare.scale import Scaling
from ...core.runtime.arrays import Floats
from ...core.runtime.naming import some
from ...core.transfer.transfer import MIN_COHORT

NO_SAMPLE = "No sample can be placed: each is constant, or lacks over half of the genes in use."


def missing_genes(missing: NDArray[Any], n_present: int) -> str:
    return f"{len(missing):,} of the reference's {len(missing) + n_present:,} genes are missing: {some(missing)}."


def other_scale(scaling: Scaling, values: Floats) -> str:
    return (
        f"The reference had {scaling.scale} values, up to about {scaling.peak:,.4g}, and these go up to "
        f"{np.nanmax(values):,.4g}, so they are not on the same scale."
    )


def too_few_to_align(n_samples: int) -> str:
    return (
        f"Another platform is aligned to the reference as a cohort, which takes at least {MIN_COHORT} samples of "
        f"two or more classes, and not {n_samples}. Give them together with others from their platform."
    )
