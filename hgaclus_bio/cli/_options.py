"""Arguments and options that the commands share. Heavy imports wait until a command runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from anndata import AnnData

Command = Callable[..., Any]

seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="One seed gives one result."
)


@dataclass(frozen=True)
class Source:
    """DATA, and the options that say how to read it."""

    data: str
    samples: Path | None
    reading: dict[str, Any]

    @property
    def dataset(self) -> str | None:
        """The data set that DATA names, or None for a file."""
        if Path(self.data).is_file() or not self.data.isidentifier():
            return None
        from .. import datasets

        return self.data if self.data in datasets.names() else None

    @property
    def name(self) -> str:
        """A short name for titles."""
        return Path(self.data).name

    @property
    def files(self) -> list[Path]:
        """Every file that `load` reads: the ``inputs`` of `io.atomic_file` and `io.atomic_folder`."""
        return ([] if self.dataset else [Path(self.data)]) + ([self.samples] if self.samples else [])

    def load(self, **dataset_options: Any) -> AnnData:
        """Return samples x genes, with the sample sheet joined. A data set gets `dataset_options`."""
        from .. import io

        if self.dataset:
            from .. import datasets

            return getattr(datasets, self.dataset)(**dataset_options)
        return io.read(self.data, samples=self.samples, **self.reading)


def data_options(*, required: bool = True) -> Callable[[Command], Command]:
    """Add DATA and its reading options; the command gets them as ``source``, None if DATA was left out."""

    def decorate(command: Command) -> Command:
        @click.argument("data", required=required)
        @click.option(
            "--samples",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="A sample sheet (CSV, TSV or xlsx) or CLS file to join to the samples.",
        )
        @click.option(
            "--genes-in",
            type=click.Choice(["rows", "columns"]),
            help="Where a plain table has its genes, if the file leaves that in doubt.",
        )
        @wraps(command)
        def with_source(data: str | None, samples: Path | None, genes_in: str | None, **options: Any) -> Any:
            source = None if data is None else Source(data, samples, {"genes_in": genes_in})
            return command(source=source, **options)

        return with_source

    return decorate
