"""Write the labels of `cluster` and `predict`, and the table of `panel`, to standard output or a file."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ._options import Source

if TYPE_CHECKING:
    from anndata import AnnData
    from pandas import DataFrame

_SUFFIXES = (".csv", ".h5ad", ".h5mu", ".rds", ".rda")

output_option = click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .csv of labels, or the data with the labels added as .h5ad, .h5mu, .rds or .rda. [default: CSV on stdout]",
)


@contextmanager
def label_writer(
    output: Path | None, source: Source, other_inputs: Sequence[Path] = ()
) -> Iterator[Callable[[AnnData, list[str]], None]]:
    """Check the destination before any work, and yield a call that writes some columns of ``obs`` to it."""
    from .. import io, r

    def write(staged: Path | None, adata: AnnData, columns: list[str]) -> None:
        if staged is None or staged.suffix.lower() == ".csv":
            write_table(adata.obs[columns].rename_axis("sample"), staged)
        else:
            is_from_r = isinstance(source.data, str) and io.is_r_file(source.data)
            io.write(adata, staged, template=source.files[0] if is_from_r else None)

    if output is None:
        yield partial(write, None)
        return
    with io.atomic_file(output, inputs=[*source.files, *other_inputs]) as staged:
        if output.suffix.lower() not in _SUFFIXES:
            raise ValueError(f"-o must end in one of {', '.join(_SUFFIXES)}, not {str(output)!r}.")
        if io.is_r_file(output):
            r.version()  # Fail before the work if R is missing.
        yield partial(write, staged)
    click.echo(f"Wrote {output}.", err=True)


def write_table(table: DataFrame, file: Path | None) -> None:
    """Write CSV to `file`, or else to standard output, in UTF-8 whatever the locale."""
    from .. import io

    text = StringIO()
    io.write_csv(table, text)
    if file is None:
        sys.stdout.buffer.write(text.getvalue().encode())
        sys.stdout.flush()
    else:
        file.write_bytes(text.getvalue().encode())
