"""Strips of colour over a heatmap, for clusters and annotations, with their keys beneath it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgba_array
from matplotlib.image import BboxImage
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation, TransformedBbox

from .._anndata.naming import Naming
from ..tl._associations import is_batch_name
from ._style import FAINT, categories, draw_cells, key_colors, literal, short

_MOST_CODES = 6
"""Numbers with more values than this get a colour bar, and fewer are listed, like grades."""
_MOST_SHADES = 2
"""Categories with more levels than this get a colour each, and fewer get shades of one."""
_MOST_BATCHES = 12
"""Numbers that are named like a batch count as categories up to this many."""
_MOST_KEY_LINES = 6
UNKNOWN, _PALEST_TINT = "white", 0.2
_COLOUR_SETS = ("tab20b", "tab20c", "Set3", "Dark2", "Paired")
_AS_SEEN = np.array([3, 4, 2])
"""Weights of the squared differences in red, green and blue that roughly follow the eye."""
_MOST_LIGHTNESS, _LEAST_SATURATION = 0.55, 0.35
"""Of the colour at the dark end of a scale."""
# In points: a key's line, its font, a swatch, and a colour bar.
_LINE, _FONT, _SWATCH, _BAR = 13, 8, 8, 70


@dataclass
class Strip:
    name: str
    values: np.ndarray
    colors: np.ndarray
    """Each sample's."""
    key: dict[str, Any]
    """The colour of each category; or, with a `scale`, of its two ends."""
    scale: Colormap | None = None


def cluster_strip(adata: AnnData, key: str) -> Strip:
    naming = Naming.of(adata, key)
    strip = _of_categories(naming.title, categories(adata, key), list(key_colors(adata, key).values()))
    strip.key = {naming.label(name): color for name, color in strip.key.items()}
    return strip


def annotation_strips(adata: AnnData, names: Sequence[str], key: str, taken: Strip) -> list[Strip]:
    """A strip for each column but `key`, in colours that are far from those `taken` and from each other."""
    strips, supply = [], _other_colors(list(taken.key.values()))
    for name in dict.fromkeys([names] if isinstance(names, str) else names):
        if name == key:
            continue
        groups = categories(adata, name).remove_unused_categories()
        count, is_number = len(groups.categories), adata.obs[name].dtype.kind in "iuf"
        are_categories = not is_number or (is_batch_name(name) and count <= _MOST_BATCHES)
        if are_categories and count > _MOST_SHADES:
            strips.append(_of_categories(name, groups, list(islice(supply, count))))
            continue
        scale = _next_scale(name, supply)
        if count > _MOST_CODES:
            strips.append(_of_numbers(name, adata.obs[name].to_numpy(float, na_value=np.nan), scale))
        else:
            strips.append(_of_categories(name, groups, list(scale(np.linspace(1, 0.15, count)[::-1]))))
    return strips


def _next_scale(name: str, colors: Iterator[Any]) -> Colormap:
    """From a pale tint to the next of the `colors` that is dark and strong enough."""
    dark = next(
        color for color in colors if np.mean(color) < _MOST_LIGHTNESS and np.ptp(color) > _LEAST_SATURATION
    )
    pale = 1 - _PALEST_TINT * (1 - np.array(dark))
    return LinearSegmentedColormap.from_list(name, [pale, dark]).with_extremes(bad=UNKNOWN)


def _other_colors(taken: list[Any]) -> Iterator[Any]:
    """Each is as far as can be from those before it. They come round again once all are used."""
    pool = np.concatenate([colormaps[name](range(colormaps[name].N))[:, :3] for name in _COLOUR_SETS])

    def apart(colors: np.ndarray) -> np.ndarray:
        return ((pool[:, None] - colors[:, :3]) ** 2 @ _AS_SEEN).min(axis=1)

    pool = pool[np.ptp(pool, axis=1) > 0.1]  # Greys look like missing values.
    from_clusters = apart(to_rgba_array([*taken, UNKNOWN]))
    while True:
        # Looking like a cluster is worse than looking like another annotation.
        room = from_clusters / 3
        while room.max() > 0:
            yield tuple(chosen := pool[room.argmax()])
            room = np.minimum(room, apart(chosen[None]))


def draw_strips(
    ax: Axes, strips: Sequence[Strip], order: np.ndarray, width: float, height: float
) -> list[float]:
    """Stack the strips, each `height` high, above y = 0 with their samples in `order`; return their centres."""
    centres = [-height * (line + 0.7) for line in range(len(strips))]
    for strip, centre in zip(strips, centres, strict=True):
        extent = (0, width, centre + 0.45 * height, centre - 0.45 * height)
        draw_cells(ax, strip.colors[None, order], extent=extent)
    figure = ax.get_figure(root=True)
    assert figure is not None
    room = 72 * ax.get_position().width * figure.get_figwidth()
    corner = ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    in_points = Affine2D().scale(1 / 72) + figure.dpi_scale_trans + corner
    y = -_LINE
    for strip in strips:
        y = _draw_key(ax, strip, y, room, in_points) - _LINE
    return centres


def strip_table(strips: Sequence[Strip], names: pd.Index, order: np.ndarray) -> pd.DataFrame:
    """A row for each sample that is drawn."""
    columns = [pd.Series(strip.values[order], name=strip.name) for strip in strips]
    return pd.concat([pd.Series(names[order], name="sample"), *columns], axis=1)


def _of_categories(name: str, groups: pd.Categorical, colors: list[Any]) -> Strip:
    labels = [f"{level:g}" if isinstance(level, float) else str(level) for level in groups.categories]
    key = dict(zip(labels, colors, strict=True)) | ({"unknown": UNKNOWN} if (groups.codes < 0).any() else {})
    return Strip(name, np.asarray(groups, object), to_rgba_array([*colors, UNKNOWN])[groups.codes], key)


def _of_numbers(name: str, values: np.ndarray, scale: Colormap) -> Strip:
    # This also replaces R's NA, a signalling NaN, on which arithmetic warns.
    values = np.where(np.isfinite(values), values, np.nan)
    low, high = np.nanmin(values), np.nanmax(values)
    ends = {f"{float(f'{end:.3g}'):,g}": scale(at) for end, at in ((low, 0.0), (high, 1.0))}
    return Strip(name, values, scale((values - low) / (high - low)), ends, scale)


def _draw_key(ax: Axes, strip: Strip, y: int, room: float, in_points: Any) -> int:
    """Draw from `y` down, in lines of at most `room` points, and return the last line's `y`."""

    def write(text: str, x: float, **style: Any) -> float:
        drawn = ax.text(x, y, text, size=_FONT, va="center", transform=in_points, **style)
        return x + drawn.get_window_extent().width * 72 / ax.figure.dpi

    def box(x: float, width: float, **style: Any) -> Rectangle:
        shape = Rectangle((x, y - _SWATCH / 2), width, _SWATCH, transform=in_points, clip_on=False, **style)
        ax.add_artist(shape)
        return shape

    x = start = write(short(strip.name), 0, weight="bold") + _SWATCH
    if strip.scale is not None:
        x = write(next(iter(strip.key)), x) + 3
        place = TransformedBbox(Bbox(box(x, _BAR, fill=False, linewidth=0.4, zorder=3).get_bbox()), in_points)
        bar = BboxImage(place, cmap=strip.scale, data=np.linspace(0, 1, 64)[None], clip_on=False)
        ax.add_artist(bar)
        write(list(strip.key)[-1], x + _BAR + 3)
        return y
    last_line = y - _LINE * (_MOST_KEY_LINES - 1)
    for shown, (level, color) in enumerate(strip.key.items()):
        if x > start and x + _SWATCH + 0.6 * _FONT * len(short(level)) > room:
            if y == last_line:
                write(literal(f"and {len(strip.key) - shown} more"), x)
                break
            x, y = start, y - _LINE
        box(x, _SWATCH, facecolor=color, edgecolor=FAINT, linewidth=0.3)
        x = write(short(level), x + _SWATCH + 3) + _SWATCH
    return y
