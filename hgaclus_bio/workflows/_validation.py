"""`validation`: whether the subtypes of a model exist in another cohort, and what they go with there."""

import logging
from collections.abc import Sequence
from typing import Any

from .. import tl
from ..io._reference import known_genes, read_reference
from ._input import input_hashes
from ._study import KEY, Study

log = logging.getLogger("hgaclus_bio.steps")


def validation(
    model: str,
    data: Any,
    *,
    key: str | None,
    model_samples: Any,
    samples: Any,
    reading: dict[str, Any],
    layer: str | None,
    time: str | None,
    event: str | None,
    event_value: Any,
    covariates: Sequence[str],
    rng: int,
) -> Study:
    """All that `hgaclus validate` reports. The study's subtypes are the predicted ones."""
    log.info("Reading the data ...")
    reference, key = read_reference(model, model_samples, key)
    study = Study.of(data, samples, reading | {"genes": known_genes(reference)}, rng)
    study.plan(time, event, event_value, covariates)
    log.info("Placing the samples and testing the subtypes ...")
    tl.validate(study.adata, reference, key, variables=(), layer=layer, rng=rng, key_added=KEY)
    study.hashes |= input_hashes(reference)
    study.test_annotations()
    return study
