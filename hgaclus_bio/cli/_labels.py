"""Where `cluster` and `predict` put their labels: standard output, or a file of any kind."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ._options import Source

if TYPE_CHECKING:
    from anndata import AnnData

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

    def csv(adata: AnnData, columns: list[str]) -> bytes:
        text = StringIO()
        io.write_csv(adata.obs[columns].rename_axis("sample"), text)
        return text.getvalue().encode()

    def to_stdout(adata: AnnData, columns: list[str]) -> None:
        sys.stdout.buffer.write(csv(adata, columns))
        sys.stdout.flush()

    def to_file(adata: AnnData, columns: list[str]) -> None:
        if staged.suffix.lower() == ".csv":
            staged.write_bytes(csv(adata, columns))
        else:
            io.write(
                adata,
                staged,
                template=source.files[0]
                if isinstance(source.data, str) and io.is_r_file(source.data)
                else None,
            )

    if output is None:
        yield to_stdout
        return
    with io.atomic_file(output, inputs=[*source.files, *other_inputs]) as staged:
        if output.suffix.lower() not in _SUFFIXES:
            raise ValueError(f"-o must end in one of {', '.join(_SUFFIXES)}, not {str(output)!r}.")
        if io.is_r_file(output):
            r.version()  # It says what to install if R is missing.
        yield to_file
    click.echo(f"Wrote {output}.", err=True)
