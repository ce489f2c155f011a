"""What every workflow returns: data with results, tables, figures, and a way to write the report."""

import html
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import pandas as pd

from .. import io
from .._anndata.layers import Data, is_layered
from ..io._containers import read_object

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FDR = 0.05
"""The level of every test in a report."""


class Plot(NamedTuple):
    """A figure that has yet to be drawn. `draw` is a plot of `pl`, with all its arguments but `show`."""

    draw: Callable[..., Any]
    caption: str


class Figures(Mapping[str, "Figure"]):
    """A result's figures by name, each drawn anew when it is asked for."""

    def __init__(self, plots: Mapping[str, Plot]) -> None:
        self._plots = plots
        self.captions = {name: plot.caption for name, plot in plots.items()}

    def __getitem__(self, name: str) -> Figure:
        import matplotlib.pyplot as plt

        from ..pl._export import figure_of

        if name not in self._plots:
            raise KeyError(f"There is no figure {name!r}. There are {', '.join(self._plots)}.")
        plt.close(figure := figure_of(self._plots[name].draw(show=False)))
        return figure

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        return f"Figures: {', '.join(self._plots)}"


@dataclass(repr=False, eq=False)
class Result:
    """All fields but `adata` are plain values, since a notebook takes them as parameters."""

    NOTEBOOK: ClassVar[str]

    adata: Data
    name: str
    """The start of its files' names."""
    title: str
    seed: int
    hashes: dict[str, str]
    files: list[str]
    """The inputs, which no output may replace."""

    @property
    def verdict(self) -> str:
        raise NotImplementedError

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: table.drop(columns="position", errors="ignore")
            for name, table in self._tables().items()
            if table is not None and len(table)
        }

    @property
    def figures(self) -> Figures:
        return Figures(self._plots())

    def write(self, folder: str | Path) -> Path:
        from ..report import write_report

        def save(staged: Path) -> None:
            self.save(staged)
            if not (staged / self.data_file).exists():
                io.write(self.adata, staged / self.data_file)

        parameters, folder = {"saved": self.state}, Path(folder).expanduser()
        return write_report(self.NOTEBOOK, parameters, folder, name=self.name, inputs=self.files, before=save)

    def save(self, folder: Path) -> None:
        """Write the files that go with the page."""
        (folder / "tables").mkdir(exist_ok=True)
        for kind, table in self.tables.items():
            io.write_csv(table, folder / "tables" / f"{self.name}-{kind}.csv", index=False)

    @property
    def data_file(self) -> str:
        return f"{self.name}.{'h5mu' if is_layered(self.adata) else 'h5ad'}"

    @property
    def state(self) -> dict[str, Any]:
        """With the data file, all that `saved` needs."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"adata": self.data_file}

    @classmethod
    def saved(cls, folder: Path, state: dict[str, Any]) -> Self:
        """The result that `write` left in a folder."""
        return cls(**state | {"adata": read_object(folder / state["adata"])})

    def __repr__(self) -> str:
        return f"{type(self).__name__} of {self.title}. {self.verdict}"

    def _repr_html_(self) -> str:
        """For Jupyter: the verdict, the first figure and the first table."""
        from ..pl._export import encoded

        tables, figures = self.tables, self.figures
        picture = b64encode(encoded(figures[next(iter(figures))], "png")["png"]).decode()
        return (
            f"<h3>{html.escape(self.title)}</h3><p>{html.escape(self.verdict)}</p>"
            f'<img src="data:image/png;base64,{picture}" style="max-width: 100%">'
            f"{next(iter(tables.values())).to_html(index=False, float_format='{:.3g}'.format, max_rows=30)}"
            f"<p><code>tables</code>: {', '.join(tables)}<br><code>figures</code>: {', '.join(figures)}</p>"
        )

    def _tables(self) -> dict[str, pd.DataFrame | None]:
        raise NotImplementedError

    def _plots(self) -> dict[str, Plot]:
        raise NotImplementedError
