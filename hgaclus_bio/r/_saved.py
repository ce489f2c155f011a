"""The objects of an .rds or .rda file, kept in R so that they can be written back with nothing lost."""

import gzip
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from anndata import AnnData
from scipy import sparse

from ._bioconductor import assemble, from_anndata
from ._session import call
from ._values import pack, unpack, unpack_text


@dataclass
class Saved:
    """An R environment of `objects`, and the one called `name` as Python sees it."""

    objects: Any
    name: str
    r_class: str
    content: AnnData | pd.DataFrame
    others: list[str] = field(default_factory=list)
    """The names of the file's other objects."""
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The other data frames beside a matrix, which often annotate it."""
    left_out: list[str] = field(default_factory=list)
    """The parts of the object that Python has no place for."""
    layers: dict[str, AnnData] = field(default_factory=dict)
    """The experiments of a MultiAssayExperiment, by patient. Its `content` is then the table of patients."""
    replicates: dict[str, list[str]] = field(default_factory=dict)
    """For each of those, the further samples of a patient that were left out."""

    @classmethod
    def read(cls, path: Path, name: str | None) -> Self:
        """Load the object called `name`. Otherwise load the largest; `name` is then one of its assays or layers."""
        found = call("read_saved", path=path, name=name)
        chosen, r_class = found["name"][0], found["class"][0]
        others = [other for other in found["names"] if other != chosen]
        if "layers" in found:
            if name not in (None, chosen, *found["layers"]):
                raise ValueError(f"there is no layer {name!r}, only {list(found['layers'])}.")
            saved = cls(found["objects"], chosen, r_class, unpack(found["patients"], "colData", []), others)
            saved.left_out += list(found["left_out"])
            for layer, parts in found["layers"].items():
                saved.layers[layer], _ = assemble(parts["parts"], None)
                saved.layers[layer].obs_names = unpack_text(parts["patients"])
                if len(repeats := unpack_text(parts["repeats"])):
                    saved.replicates[layer] = list(repeats)
            return saved
        if "parts" in found:
            adata, left_out = assemble(found["parts"], None if name == chosen else name)
            return cls(found["objects"], chosen, r_class, adata, others, left_out=left_out)
        if name not in (None, chosen):
            raise ValueError(f"there is no R object {name!r}, only {list(found['names'])}.")
        left_out = []
        table = unpack(found["table"], chosen, left_out)
        if isinstance(table, pd.DataFrame):
            r_class = "data.frame"
        else:
            rows, columns = (pd.Index(unpack_text(found[side]), dtype=object) for side in ("rows", "columns"))
            table = pd.DataFrame(table.toarray() if sparse.issparse(table) else table, rows, columns)
        frames = unpack(found["frames"], "", [])
        return cls(found["objects"], chosen, r_class, table, others, frames, left_out)

    @classmethod
    def of(cls, adata: AnnData) -> Self:
        """A new Bioconductor object."""
        experiment = from_anndata(adata)
        return cls(call("as_saved_objects", x=experiment), "x", experiment.rclass[0], adata)

    def add_columns(self, columns: pd.DataFrame, *, samples_in_rows: bool) -> None:
        """Add or replace annotations of the samples in the R object."""
        packed = pack(columns, "obs", self.left_out)
        call(
            "add_columns",
            objects=self.objects,
            name=self.name,
            columns=packed,
            samples_in_rows=samples_in_rows,
        )

    def write(self, path: Path) -> None:
        """Save the one object as .rds, or all of them under any other extension."""
        call(
            "write_saved",
            objects=self.objects,
            name=self.name,
            path=path,
            as_rds=path.suffix.lower() == ".rds",
        )
        # R returns normally from a write that a full disk cut short.
        if not _is_complete_gzip(path):
            raise OSError(f"R could not write all of {path.name}, so nothing was replaced. Is the disk full?")


def _is_complete_gzip(path: Path) -> bool:
    """Whether the file is not empty, and can be read up to its checksum."""
    try:
        with gzip.open(path) as file:
            has_content = bool(file.read(1))
            while file.read(2**24):
                pass
    except EOFError, OSError, zlib.error:
        return False
    return has_content
