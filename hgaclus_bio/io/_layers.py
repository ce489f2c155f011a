"""Several layers on the same patients as one MuData object."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from anndata import AnnData

from ..core.runtime.naming import some
from ._notes import Notes
from ._output import StrPath
from ._sample_files import distinct_parts

if TYPE_CHECKING:
    from mudata import MuData

_TCGA_SAMPLE = re.compile(r"TCGA[-.]\w\w[-.]\w{4}[-.]\d\d")


@contextmanager
def quiet_mudata(is_needed: bool = True) -> Iterator[None]:
    """Keep annotations where they are. Layers often share gene names, which does no harm here."""
    if not is_needed:
        yield
        return
    import mudata

    with warnings.catch_warnings(), mudata.set_options(pull_on_update=False):
        warnings.filterwarnings(
            "ignore", "(Cannot join columns|var_names are not unique|Variable names are not)"
        )
        yield


def files_of(data: StrPath | Sequence[StrPath] | Mapping[str, StrPath]) -> list[Path]:
    """The files in any first argument of `read`."""
    return (
        [Path(data)]
        if isinstance(data, str | PathLike)
        else list(map(Path, data.values() if isinstance(data, Mapping) else data))
    )


def named_layers(paths: Sequence[StrPath] | Mapping[str, StrPath]) -> dict[str, Path]:
    """Files without a name of their own are called by the part of theirs that differs."""
    files = files_of(paths)
    names = list(paths) if isinstance(paths, Mapping) else distinct_parts(files)
    if len(set(names)) < len(names) or not all(name and "/" not in name for name in names):
        raise ValueError(
            f"Layers need names that differ and have no '/', not {some(names)}. Name them, as in rna=FILE."
        )
    return dict(zip(names, files, strict=True))


def join_layers(
    layers: Mapping[str, AnnData], notes: Notes, patients: pd.DataFrame | None = None
) -> "MuData":
    """Join by sample ID. `patients` has annotations for those IDs."""
    from mudata import MuData

    _trim_barcodes(layers, notes)
    for name, layer in layers.items():
        if not layer.obs_names.is_unique:
            repeated = layer.obs_names[layer.obs_names.duplicated()].unique()
            raise ValueError(f"Layers are joined by sample ID, and {name!r} repeats {some(repeated)}.")
    linked = {
        name
        for pair in combinations(layers, 2)
        for name in pair
        if _share_samples(*map(layers.__getitem__, pair))
    }
    if len(layers) > 1 and (alone := [name for name in layers if name not in linked]):
        examples = "; ".join(f"{name} has {some(layer.obs_names[:2])}" for name, layer in layers.items())
        raise ValueError(f"The layer {alone[0]!r} shares no sample ID with another: {examples}.")
    with quiet_mudata():
        joined = MuData(dict(layers))
    for column, values in () if patients is None else patients.reindex(joined.obs_names).items():
        joined.obs[column] = values
    sizes = ", ".join(f"{layer.n_obs:,} in {name!r}" for name, layer in layers.items())
    notes.add(f"Joined the layers by sample ID, into {joined.n_obs:,} samples: {sizes}.")
    return joined


def _share_samples(one: AnnData, other: AnnData) -> bool:
    return bool(one.obs_names.isin(other.obs_names).any())


def _trim_barcodes(layers: Mapping[str, AnnData], notes: Notes) -> None:
    """TCGA's barcodes go on, past the sample, to name the aliquot, which differs between layers."""
    if not all(_TCGA_SAMPLE.match(name) for layer in layers.values() for name in layer.obs_names):
        return
    for name, layer in layers.items():
        samples = pd.Index([barcode[:15].replace(".", "-") for barcode in layer.obs_names])
        if not samples.equals(layer.obs_names):
            layer.obs_names = samples
            notes.add(f"Cut the TCGA barcodes of {name!r} to their samples, as in {samples[0]!r}.")
