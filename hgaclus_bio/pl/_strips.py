"""Strips of colour over a heatmap, for clusters and annotations, with their keys beneath it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy

from ._style import MISSING, SEQUENTIAL, categories, key_colors, literal, short, swatch

_MOST_LEVELS, _MOST_KEY_LINES = 6, 4
# tab20b has four shades of five hues. In this order, neighbours differ in both.
_LIGHT_THEN_DARK = [4 * (i % 5) + 2 * (1 - i % 2) + i // 10 for i in range(20)]
# In points: a key's line, an average letter, and a swatch with its gaps.
_LINE, _LETTER, _SWATCH = 13, 5, 21


@dataclass
class Strip:
    name: str
    colors: np.ndarray
    """Each sample's."""
    key: dict[str, Any]


def cluster_strip(adata: AnnData, key: str) -> Strip:
    return _of_categories(key, categories(adata, key), list(key_colors(adata, key).values()))


def annotation_strips(adata: AnnData, names: Sequence[str], key: str) -> list[Strip]:
    """A strip for each column but `key`. Their colours are not the clusters', and as far as possible not shared."""
    strips, supply = [], cycle(colormaps["tab20b"](_LIGHT_THEN_DARK))
    for name in dict.fromkeys([names] if isinstance(names, str) else names):
        if name == key:
            continue
        groups = categories(adata, name)
        if adata.obs[name].dtype.kind in "iuf" and len(groups.categories) > _MOST_LEVELS:
            strips.append(_of_numbers(name, adata.obs[name].to_numpy(float, na_value=np.nan)))
        else:
            strips.append(_of_categories(name, groups, list(islice(supply, len(groups.categories)))))
    return strips


def draw_strips(
    ax: Axes, strips: Sequence[Strip], order: np.ndarray, width: float, height: float
) -> list[float]:
    """Stack the strips, each `height` high, above y = 0 with their samples in `order`; return their centres."""
    centres = [-height * (line + 0.7) for line in range(len(strips))]
    for strip, centre in zip(strips, centres, strict=True):
        extent = (0, width, centre + 0.45 * height, centre - 0.45 * height)
        ax.imshow(strip.colors[None, order], extent=extent, aspect="auto", interpolation="nearest")
    figure = ax.get_figure(root=True)
    assert figure is not None
    room = 72 * ax.get_position().width * figure.get_figwidth()
    style: dict[str, Any] = {"frameon": False, "fontsize": 8, "handletextpad": 0, "columnspacing": 0.6}
    for line, entries in enumerate(entries for strip in strips for entries in _key_lines(strip, room)):
        key = Legend(
            ax,
            [swatch(color, "s") for _, color in entries],
            [label for label, _ in entries],
            loc="upper left",
            bbox_to_anchor=(-0.04, 0),
            bbox_transform=offset_copy(ax.transAxes, figure, y=-_LINE * line, units="points"),
            ncols=len(entries),
            **style,
        )
        ax.add_artist(key).set_clip_on(False)
    return centres


def _of_categories(name: str, groups: pd.Categorical, colors: list[Any]) -> Strip:
    labels = [f"{level:g}" if isinstance(level, float) else str(level) for level in groups.categories]
    return Strip(
        name, to_rgba_array([*colors, MISSING])[groups.codes], dict(zip(labels, colors, strict=True))
    )


def _of_numbers(name: str, values: np.ndarray) -> Strip:
    # This also replaces R's NA, a signalling NaN, on which arithmetic warns.
    values = np.where(np.isfinite(values), values, np.nan)
    low, high = np.nanmin(values), np.nanmax(values)
    colormap = colormaps[SEQUENTIAL].with_extremes(bad=MISSING)
    ends = {f"{float(f'{end:.3g}'):,g}": colormap(at) for end, at in ((low, 0.0), (high, 1.0))}
    return Strip(name, colormap((values - low) / (high - low)), ends)


def _key_lines(strip: Strip, room: float) -> Iterator[list[tuple[str, Any]]]:
    """The key in lines of at most `room` points. A wider one would make the layout squeeze the plot."""
    line, n_lines = [(f"{literal(strip.name)}:", "none")], 1
    for level, color in strip.key.items():
        entry = (short(level), color)
        if sum(_LETTER * len(label) + _SWATCH for label, _ in [*line, entry]) > room:
            if n_lines == _MOST_KEY_LINES:
                line.append(("…", "none"))
                break
            yield line
            line, n_lines = [("", "none")], n_lines + 1
        line.append(entry)
    yield line
