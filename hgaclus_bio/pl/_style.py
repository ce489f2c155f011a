"""What every plot shares: axes, colours, legends, literal text and scanpy's ``show``."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, then four of Paul Tol's: both sets are made for colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000"),
    *("#882255", "#999933", "#332288", "#999999"),
)
MARKERS = "os^DvPX<>ph*"
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
INK, FAINT, MISSING = "#222222", "#888888", "#d9d9d9"
PLOTTED: WeakKeyDictionary[Axes, pd.DataFrame] = WeakKeyDictionary()
"""The numbers that each plot shows, under its first axes."""
SHARP_PIXELS = 600
_LEGEND_ROWS, _LEGEND_ENTRIES, _LONGEST_NAME = 15, 45, 48


def panels(
    ax: Axes | Sequence[Axes] | None,
    count: int = 1,
    *,
    size: tuple[float, float] = (5, 3.6),
    columns: int | None = None,
    **subplot_options: Any,
) -> list[Axes]:
    """Return `count` axes: the caller's, or those of a new figure with panels of `size` inches."""
    if ax is not None:
        given = list(np.ravel(np.array(ax, object)))
        if len(given) != count:
            raise ValueError(f"This plot has {count} panels, and ax gives {len(given)}.")
        return given
    columns = min(columns or count, count)
    rows = -(-count // columns)
    figsize = (size[0] * columns, size[1] * rows)
    _, grid = plt.subplots(
        rows, columns, figsize=figsize, layout="constrained", squeeze=False, **subplot_options
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for axes in grid.flat[:count]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(False)
    return list(grid.flat[:count])


def finish[Drawn](drawn: Drawn, show: bool | None, data: pd.DataFrame) -> Drawn | None:
    """As in scanpy, show the figure or else return its axes. None follows ``scanpy.settings.autoshow``."""
    PLOTTED[drawn[0] if isinstance(drawn, list) else drawn] = data  # type: ignore[index]
    if show is None:
        show = sys.modules["scanpy"].settings.autoshow if "scanpy" in sys.modules else True
    if not show:
        return drawn
    plt.show()
    return None


def draw_cells(ax: Axes, values: np.ndarray, **options: Any) -> Any:
    """Draw a matrix as an image. A vector file holds a small one cell for cell."""
    is_small = max(values.shape[:2]) <= SHARP_PIXELS
    return ax.imshow(values, aspect="auto", interpolation="none" if is_small else "nearest", **options)


def whole_numbers() -> MaxNLocator:
    """Ticks for an axis that counts."""
    return MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def literal(text: object) -> str:
    r"""Keep matplotlib from reading a user's text as mathematics.

    >>> print(literal("$1 to $2"))
    \$1 to \$2
    """
    return str(text).replace("$", r"\$")


def short(name: str) -> str:
    """`literal`, cut to a length that leaves room for the plot."""
    return literal(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…")


def palette(count: int) -> list[str]:
    """Return `count` distinct colours. Past twelve, no set is safe for every reader: add labels or shapes."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    golden_steps = np.arange(count) * (np.sqrt(5) - 1) / 2 % 1
    return [to_hex(color) for color in plt.get_cmap("turbo")(golden_steps)]


def categories(adata: AnnData, key: str) -> pd.Categorical:
    """Return ``obs[key]`` as a categorical, in the order that scanpy gives it."""
    if key not in adata.obs:
        raise KeyError(f"{key!r} is not in adata.obs, which has {list(adata.obs)}.")
    values = pd.Categorical(adata.obs[key])
    if isinstance(adata.obs[key].dtype, pd.CategoricalDtype):
        return values
    from natsort import natsorted

    return values.reorder_categories(natsorted(values.categories))


def usual_key(adata: AnnData, *usual: str) -> str:
    """The first of the `usual` keys that ``obs`` has, or else the first."""
    return next((key for key in usual if key in adata.obs), usual[0])


def key_colors(adata: AnnData, key: str) -> dict[Any, str]:
    """Map each category of ``obs[key]`` to its colour in ``uns[key + "_colors"]``, where scanpy keeps them.

    If there are none, ours are stored there, so that scanpy's later plots match.
    """
    names = categories(adata, key).categories
    colors = list(adata.uns.get(f"{key}_colors", ()))
    if len(colors) < len(names):
        colors = palette(len(names))
        if not adata.is_view and "/" not in key:
            adata.uns[f"{key}_colors"] = colors
    return dict(zip(names, map(to_hex, colors), strict=False))


def swatch(color: str, marker: str = "o", **options: Any) -> Line2D:
    """A legend's symbol."""
    return Line2D([], [], color=color, marker=marker, **{"linestyle": "", **options})


def legend(ax: Axes, entries: Mapping[Any, Any], title: str | None = None) -> None:
    """Put a legend to the right of `ax`. `entries` maps a user's labels to colours or to artists."""
    shown = list(entries.items())[:_LEGEND_ENTRIES]
    if len(entries) > len(shown):
        shown[-1] = (f"and {len(entries) - len(shown) + 1} more", "none")
    ax.legend(
        [swatch(symbol) if isinstance(symbol, str) else symbol for _, symbol in shown],
        [literal(label) for label, _ in shown],
        title=None if title is None else literal(title),
        ncols=max(1, -(-len(shown) // _LEGEND_ROWS)),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        alignment="left",
        fontsize="small",
        frameon=False,
    )


def p_text(p_value: float) -> str:
    """
    >>> p_text(0.0123), p_text(0)
    ('p = 0.012', 'p < 1e-300')
    """
    return "p < 1e-300" if p_value < 1e-300 else f"p = {p_value:.2g}"


def result_of(adata: AnnData, key: str, entry: str) -> Any:
    if f"{key}_{entry}" not in adata.uns:
        tool = "validate" if entry == "validation" else entry
        raise KeyError(f"There is no result for key={key!r}. Run hgaclus_bio.tl.{tool} first.")
    return adata.uns[f"{key}_{entry}"]
