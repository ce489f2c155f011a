"""The ``hgaclus`` command. Each subcommand is the ``command`` of the module of its name."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from .. import __version__

COMMANDS = ("cluster", "compare", "discover", "genes", "panel", "predict", "validate")
# What the package raises for bad input or a missing tool. Any other exception is a fault of ours.
_EXPECTED = (ValueError, TypeError, KeyError, OSError, MemoryError, ImportError, RuntimeError)
_logger = logging.getLogger("hgaclus_bio")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in COMMANDS if find_spec(f"{__name__}.{name}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            import_module(f"{__name__}.{cmd_name}").command if cmd_name in self.list_commands(ctx) else None
        )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _messages_on_stderr(), _cleaning_up_when_killed():
                return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)
        except Exception as error:
            if os.environ.get("HGACLUS_DEBUG"):
                raise
            raise click.ClickException(one_line(error)) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="hgaclus")
def main() -> None:
    """Find subtypes in gene expression data.

    DATA is a file (CSV, TSV, xlsx, GCT, RES, PCL, CDT, GEO, Parquet, h5ad, zarr, .rds or .rda), a folder from 10x
    Genomics or with a file for each sample, or the name of a data set, such as nci60.
    """


@contextmanager
def _cleaning_up_when_killed() -> Iterator[None]:
    """Python's default for SIGTERM, which a scheduler sends at its time limit, would leave scratch folders behind."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _messages_on_stderr() -> Iterator[None]:
    """Show the package's decisions, and any warning, as plain lines."""
    handler, level = logging.StreamHandler(sys.stderr), _logger.level
    _logger.addHandler(handler)
    _logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _logger.warning("Warning: %s", message)
            yield
    finally:
        _logger.removeHandler(handler)
        _logger.setLevel(level)


def one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    text = " ".join(str(error.args[0] if isinstance(error, KeyError) and error.args else error).split())
    if isinstance(error, _EXPECTED) and text:
        return text
    return f"{type(error).__name__}: {text} (HGACLUS_DEBUG=1 shows the traceback)"
