"""``rng`` and its other name, ``random_state``."""

from numbers import Integral
from types import EllipsisType

import numpy as np

Seed = int | np.random.Generator | np.random.RandomState | np.random.SeedSequence | None


def generator(rng: Seed, random_state: Seed | EllipsisType = ...) -> tuple[np.random.Generator, int | str]:
    """Return a generator, and the seed to record in the result.

    For None, a fresh seed is drawn, so that the run can be repeated. Of a Generator, only its type is recorded.
    """
    if random_state is not ...:
        rng_is_default = isinstance(rng, Integral) and rng == 0
        if not rng_is_default:
            raise ValueError("Give rng or random_state, not both.")
        rng = random_state
    if rng is None:
        rng = int(np.random.default_rng().integers(2**31))
    if isinstance(rng, np.random.RandomState):
        rng = int(rng.randint(2**31 - 1))
    if isinstance(rng, np.random.Generator | np.random.SeedSequence):
        return np.random.default_rng(rng), type(rng).__name__
    if not isinstance(rng, Integral) or rng < 0:
        raise ValueError(f"rng must be a non-negative integer, a numpy Generator or None, not {rng!r}.")
    # HDF5 and zarr hold 64 bits at most.
    return np.random.default_rng(rng), int(rng) if rng < 2**63 else str(rng)
