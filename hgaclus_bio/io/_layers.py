"""Several layers on the same patients as one MuData object."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import TYPE_CHECKING

import pandas as pd
from anndata import AnnData

from .._anndata.layers import require_unique_samples
from ..core.runtime.naming import some
from ._notes import Notes
from ._output import StrPath, files_of
from ._sample_files import distinct_parts

if TYPE_CHECKING:
    from mudata import MuData

_TCGA_SAMPLE = re.compile(r"TCGA[-.]\w\w[-.]\w{4}[-.]\d\d")
_TCGA_SAMPLE_LENGTH = len("TCGA-A1-A0SB-01")


@contextmanager
def quiet_mudata(is_needed: bool = True) -> Iterator[None]:
    """Stop mudata from copying the layers' annotations up, and from warning that layers share gene names."""
    if not is_needed:
        yield
        return
    import mudata

    with warnings.catch_warnings(), mudata.settings.override(pull_on_update=False):
        warnings.filterwarnings(
            "ignore", "(Cannot join columns|var_names are not unique|Variable names are not)"
        )
        yield


def layer_names(paths: Sequence[StrPath] | Mapping[str, StrPath]) -> list[str]:
    """The keys of a dictionary, or else the parts of the files' names that differ."""
    names = list(paths) if isinstance(paths, Mapping) else distinct_parts(files_of(paths))
    if len(set(names)) < len(names) or not all(name and "/" not in name for name in names):
        raise ValueError(
            f"Layers need names that differ and have no '/', not {some(names)}. Name them, as in rna=FILE."
        )
    return names


def as_mudata(layers: Mapping[str, AnnData], notes: Notes, patients: pd.DataFrame | None = None) -> MuData:
    """Join by sample ID. `patients` has annotations for those IDs."""
    from mudata import MuData

    layers = _by_tcga_sample(layers, notes)
    for name, layer in layers.items():
        require_unique_samples(name, layer)
    linked = set()
    for one, other in combinations(layers, 2):
        if layers[one].obs_names.isin(layers[other].obs_names).any():
            linked |= {one, other}
    if len(layers) > 1 and (alone := [name for name in layers if name not in linked]):
        examples = "; ".join(f"{name} has {some(layer.obs_names[:2])}" for name, layer in layers.items())
        raise ValueError(f"The layer {alone[0]!r} shares no sample ID with another: {examples}.")
    with quiet_mudata():
        joined = MuData(dict(layers))
    if patients is not None:
        for column, values in patients.reindex(joined.obs_names).items():
            joined.obs[column] = values
    sizes = ", ".join(f"{layer.n_obs:,} in {name!r}" for name, layer in layers.items())
    notes.add(f"Joined the layers by sample ID, into {joined.n_obs:,} samples: {sizes}.")
    return joined


def _by_tcga_sample(layers: Mapping[str, AnnData], notes: Notes) -> Mapping[str, AnnData]:
    """Cut TCGA barcodes down to the sample. The rest names the vial and aliquot, which differ between layers."""
    if not all(_TCGA_SAMPLE.match(name) for layer in layers.values() for name in layer.obs_names):
        return layers
    trimmed = {}
    for name, layer in layers.items():
        barcodes = layer.obs_names
        samples = pd.Index([barcode[:_TCGA_SAMPLE_LENGTH].replace(".", "-") for barcode in barcodes])
        if not samples.equals(barcodes):
            notes.add(f"Cut the TCGA barcodes of {name!r} to their samples, as in {samples[0]!r}.")
        if (repeats := samples.duplicated()).any():
            notes.warn(
                f"Took one aliquot of each sample in {name!r}, and left out {some(barcodes[repeats])}."
            )
            layer = layer[~repeats].copy()
        layer.obs_names = samples[~repeats]
        trimmed[name] = layer
    return trimmed
