"""`validate`: whether the subtypes of a model exist in another cohort, and what they go with there."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .. import pl, tl
from .._anndata.naming import Naming
from ..io._reference import known_genes, read_reference
from ..pl._style import key_colors
from ..tl._validate import noun_of
from ._grouped import KEY, Grouped
from ._input import input_files, input_hashes, is_object, title
from ._result import Plot

log = logging.getLogger("hgaclus_bio.steps")


@dataclass(repr=False, eq=False)
class Validation(Grouped):
    """What `validate` found, with the attributes of a `Study`. Its ``labels`` are the predicted ones."""

    NOTEBOOK = "validate"

    reference: str = ""
    """What the model is called."""

    @property
    def verdict(self) -> str:
        return self.found("validation")["verdict"]

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        found = self.found("validation")
        return {"subtypes": found["table"], "markers": found["markers"], **super()._tables()}

    def _plots(self) -> dict[str, Plot]:
        noun = self.naming.noun
        markers = (
            f"Each {noun}'s best markers: their difference from the other {noun}s in both cohorts, in standard "
            "deviations (SD). The dashed line marks equal differences. The samples were placed by these genes, "
            "so some likeness is to be expected."
        )
        return {
            "markers": self.plot_of(pl.validation, markers),
            "confidence": self.plot_of(pl.confidence, f"Each sample's confidence, by {noun}."),
            **super()._plots(),
        }


def validate(
    model: Any,
    data: Any,
    *,
    key: str | None = None,
    model_samples: Any = None,
    samples: Any = None,
    reading: dict[str, Any] | None = None,
    layer: str | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    time_unit: str | None = None,
    covariates: str | Sequence[str] = (),
    rng: int = 0,
) -> Validation:
    """Test a model's subtypes in another cohort, and find all that `hgaclus validate` reports.

    Parameters
    ----------
    model
        A `Study`, its ``adata`` or its file; or any cohort with a column of classes.
    data, samples, reading, time, event, event_value, time_unit, covariates, rng
        The new cohort, as in `discover`.
    key, model_samples
        The model's result or column of classes, by default "subtype"; and a sample sheet for a model in a file.
    layer
        As in `tl.predict`.

    Returns
    -------
    A `Validation`.
    """
    log.info("Reading the data ...")
    model = model.adata if isinstance(model, Grouped) else model
    reference, key = (model, key or KEY) if is_object(model) else read_reference(model, model_samples, key)
    found = Validation.of(
        "validation", data, samples, (reading or {}) | {"genes": known_genes(reference)}, rng
    )
    found.check_columns(time, event, event_value, time_unit, covariates)
    log.info("Placing the samples and testing the subtypes ...")
    tl.validate(found.adata, reference, key, variables=(), layer=layer, rng=rng, key_added=KEY)

    names, known = found.labels.cat.categories, Naming.of(reference, key)
    noun = noun_of(reference.uns.get(key, {}).get("evidence"))
    Naming.called(noun, {name: known.label(name) for name in names}).store(found.adata, KEY)
    key_colors(found.adata, KEY)
    found.reference = title(reference, "the reference") if is_object(model) else Path(model).name
    found.hashes |= {f"{name} (the reference)": digest for name, digest in input_hashes(reference).items()}
    found.files += input_files(model, model_samples)
    found.test_annotations()
    return found
