"""Arguments and options that the commands share. Heavy imports wait until a command runs."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from anndata import AnnData

Command = Callable[..., Any]

seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="One seed gives one result."
)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for several options, which keep their order in the help."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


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

    def load(self, genes: Collection[str] | None = None, **dataset_options: Any) -> AnnData:
        """Return samples x genes, with the sheet joined. `io.read` gets `genes`, and a data set the other options."""
        from .. import datasets, io

        if not self.dataset:
            if self.data.isidentifier() and not Path(self.data).exists():
                names = ", ".join(datasets.names())
                raise FileNotFoundError(f"{self.data!r} is neither a file nor one of the data sets {names}.")
            return io.read(self.data, samples=self.samples, **self.reading, genes=genes)
        if self.reading["genes_in"] or self.reading["table"]:
            raise ValueError(f"--genes-in and --table apply to a file, and {self.data} is a data set.")
        adata = getattr(datasets, self.dataset)(**dataset_options)
        if self.samples:
            io.add_samples(adata, self.samples, decimal=self.reading["decimal"])
        return adata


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
        @click.option(
            "--decimal",
            type=click.Choice([".", ","]),
            help="The decimal mark, if numbers such as 1,234 leave it in doubt.",
        )
        @click.option("--table", metavar="NAME", help="The worksheet, R object or assay to read.")
        @wraps(command)
        def with_source(data: str | None, samples: Path | None, **options: Any) -> Any:
            reading = {name: options.pop(name) for name in ("genes_in", "decimal", "table")}
            return command(source=None if data is None else Source(data, samples, reading), **options)

        return with_source

    return decorate


output_folder = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    default="out",
    show_default=True,
    help="The folder to write in.",
)
