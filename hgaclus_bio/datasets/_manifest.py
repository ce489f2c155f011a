"""Data sets by name, and their manifests: where the files are, and how the data are prepared."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import pp
from .._shipped import shipped
from ._files import locate

if TYPE_CHECKING:
    from anndata import AnnData


@dataclass(frozen=True)
class Manifest:
    """The contents of ``data_manifests/<name>.toml``.

    Attributes
    ----------
    name, title, description, source, citation, terms
        What the data are, where they come from, and how they may be used.
    n_clusters
        The number of clusters to look for, where one is known.
    files
        For each file its ``path``, its ``sha256`` and, unless it is bundled, its ``url``.
    preparation
        The steps in order: ``step`` names a function of `hgaclus_bio.pp`, and the other keys are its options.
    settings
        What the data set's own loader or report needs, such as a simulation's design.
    genetic
        The paper's settings for the genetic algorithms. Only the paper's data sets have them.
    claims
        What the paper says of this data set, each with the test that the comparison report applies.
    """

    name: str
    title: str
    description: str
    source: str
    citation: str
    terms: str
    n_clusters: int | None = None
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    preparation: list[dict[str, Any]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    genetic: dict[str, Any] = field(default_factory=dict)
    claims: list[dict[str, Any]] = field(default_factory=list)

    def fetch(self, key: str) -> Path:
        """Return the verified file ``files[key]``, downloading it if need be."""
        return locate(**self.files[key])

    def finish(self, adata: AnnData, *, prepared: bool) -> AnnData:
        """Apply the preparation if asked, and describe the data in ``uns["dataset"]``."""
        if prepared:
            for step in self.preparation:
                options = {name: value for name, value in step.items() if name != "step"}
                getattr(pp, step["step"])(adata, **options)
        facts = ("name", "title", "citation", "n_clusters", "genetic")
        adata.uns["dataset"] = {fact: getattr(self, fact) for fact in facts if getattr(self, fact)}
        return adata


def names() -> list[str]:
    """List the data sets.

    >>> "nci60" in names()
    True
    """
    return sorted(path.stem for path in shipped("data_manifests").glob("*.toml"))


def dataset_name(data: Any) -> str | None:
    """Decide between a data set and a file: `data` if it names a data set and no file has that name, else None."""
    return data if isinstance(data, str) and data in names() and not Path(data).is_file() else None


def manifest(name: str) -> Manifest:
    """Read a data set's manifest.

    >>> manifest("nci60").n_clusters
    9
    """
    if name not in names():
        raise ValueError(f"There is no data set {name!r}. Choose from {', '.join(names())}.")
    return read_manifest(name)


def read_manifest(name: str) -> Manifest:
    """Read ``data_manifests/<name>.toml``, which may also be a collection's, such as "gene_sets/go"."""
    with (shipped("data_manifests") / f"{name}.toml").open("rb") as file:
        return Manifest(name, **tomllib.load(file))


def load(name: str) -> "AnnData":  # noqa: UP037 (help() evaluates it, and the command must start without anndata.)
    """Load a data set by name, prepared.

    >>> load("nci60").shape
    (59, 50)
    """
    from .. import datasets

    return getattr(datasets, manifest(name).name)()
