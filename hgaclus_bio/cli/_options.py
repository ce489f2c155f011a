"""Arguments and options that the commands share. Heavy imports wait until a command runs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from anndata import AnnData

Command = Callable[..., Any]
_READING_OPTIONS = ("genes_in", "decimal", "table", "columns", "annotations", "cls_codes")

seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, help="One seed gives one result."
)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for several options, which keep their order in the help."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


@dataclass(frozen=True)
class Source:
    """DATA, and the options that say how to read it."""

    data: str | list[str] | dict[str, str]
    """One file or data set; or a file for each layer, perhaps by name."""
    samples: list[Path]
    reading: dict[str, Any]
    """Further options of `io.read`."""

    @property
    def dataset(self) -> str | None:
        """The data set that DATA names, or None for a file."""
        from ..datasets._manifest import dataset_name

        return dataset_name(self.data)

    @property
    def name(self) -> str:
        """The data set's name, or the first file's."""
        return self.dataset or self.files[0].name

    @property
    def files(self) -> list[Path]:
        """Every file that `load` reads: the ``inputs`` of `io.atomic_file` and `io.atomic_folder`."""
        from ..io._output import files_of

        return ([] if self.dataset else files_of(self.data)) + self.samples

    def load(self, genes: Collection[str] | None = None) -> AnnData:
        """Return samples x genes, with the sheets joined. `genes` are names to expect, as in `io.read`."""
        from ..workflows._input import load

        return load(self.data, samples=self.samples, **self.reading, genes=genes)


def _parse_layers(arguments: tuple[str, ...]) -> str | list[str] | dict[str, str]:
    """DATA from arguments that are all FILE or all NAME=FILE. An existing file may have "=" in its name."""
    named = [text.split("=", 1) for text in arguments if "=" in text and not Path(text).exists()]
    if not named:
        return arguments[0] if len(arguments) == 1 else list(arguments)
    layers = dict(named)
    if len(layers) < len(arguments):
        raise click.UsageError("Give every layer a name of its own, as in rna=FILE, or none.")
    return layers


def _parse_annotations(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> list[str] | None:
    if text is None:
        return None
    return [] if text == "none" else [name.strip() for name in text.split(",")]


def by_layer(convert: Callable[[str], Any]) -> Callable[..., Any]:
    """The callback of a repeatable option that takes VALUE for all layers, or NAME=VALUE for one."""

    def callback(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> Any:
        parts = [text.rpartition("=") for text in given]
        try:
            values = {name: convert(value) for name, _, value in parts}
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
        if "" in values and len(values) > 1:
            raise click.BadParameter("give one value for all layers, or NAME=VALUE for each.")
        return values.get("", values or None)

    return callback


def data_options(*, required: bool = True, layers: bool = False) -> Callable[[Command], Command]:
    """Add DATA and its reading options; the command gets them as ``source``, None if DATA was left out.

    With `layers`, DATA may be several files.
    """

    def decorate(command: Command) -> Command:
        @click.argument("data", required=required, nargs=-1 if layers else 1)
        @click.option(
            "--samples",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            multiple=True,
            help="A sample sheet (CSV, TSV, xlsx or GEO series matrix) or CLS file to join. Repeat it for several.",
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
        @click.option(
            "--columns", metavar="PATTERN", help="A regular expression that finds the samples' columns."
        )
        @click.option(
            "--annotations",
            metavar="A,B",
            callback=_parse_annotations,
            help="The rows or columns of numbers that are annotations, or 'none', if the file leaves that in doubt.",
        )
        @click.option(
            "--cls-codes",
            type=click.Choice(["position", "appearance"]),
            help="How a CLS file's numbers take its names: as in GenePattern, or as in GSEA.",
        )
        @wraps(command)
        def with_source(data: Any, samples: tuple[Path, ...], **options: Any) -> Any:
            reading = {name: options.pop(name) for name in _READING_OPTIONS}
            data = _parse_layers(data) if layers else data
            return command(source=None if data is None else Source(data, list(samples), reading), **options)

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
