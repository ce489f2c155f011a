"""The whole result in one figure: the tree with its evidence, above the annotations and the heatmap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._anndata.layers import Data, is_layered
from ._heatmap import LINE_INCHES, WIDTH, Cells
from ._style import FAINT, INK, finish, panels, swatch
from ._tree import LINES, MEANINGS, made_splits, tree_of

_LEVEL = 2.2
"""The height of a level of the tree, in lines of text."""


def overview(
    adata: Data,
    key: str = "subtype",
    *,
    genes: Sequence[str] | Sequence[int] | None = None,
    n_genes: int = 50,
    annotations: Sequence[str] = (),
    gene_symbols: str | None = None,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
) -> Axes | None:
    """Draw the tree of splits with their evidence, above strips of annotations and a heatmap of the markers.

    The splits that make the groups are black. A group's own best split is grey, if it has any evidence.

    Parameters
    ----------
    adata
        With a result of `tl.subtypes`.
    key, genes, n_genes, annotations, gene_symbols, layer, ax, show
        As in `heatmap`.

    Returns
    -------
    The axes if ``show=False``, else None.
    """
    nodes = tree_of(adata, key)
    cells = Cells.of(adata, key, genes, n_genes, annotations, gene_symbols, layer)
    rows = (
        adata.obs_names.get_indexer(cells.cohort.obs_names[cells.rows]) if is_layered(adata) else cells.rows
    )
    in_node, made = np.asarray(adata.obsm[f"{key}_tree"])[rows], made_splits(nodes)
    is_finer = nodes["parent"].isin(nodes.index[nodes["group"] != ""]) & (nodes["evidence"] != "none")
    drawn = nodes[(nodes["parent"].isin(made) | is_finer) & in_node.any(axis=0)]
    children = {parent: list(own.index) for parent, own in drawn.groupby("parent")}
    blocks = in_node[:, _leaves(children, 0)].argmax(axis=1)
    if len(np.unique(cells.codes)) > 1:
        cells = _along_the_diagonal(cells, blocks)

    depth = _height(children, 0)
    (ax,) = panels(ax, size=(WIDTH, cells.inches + LINE_INCHES * _LEVEL * (depth + 0.5)))
    # Sorted, even noise shows a pattern.
    data = cells.draw(ax, blocks, by_component=bool(children))
    bottom, level = ax.get_ylim()[1], _LEVEL * cells.line
    places = np.argsort(np.argsort(blocks, kind="stable")) + 0.5

    def draw(node: int) -> tuple[float, float]:
        """Draw what is below a node, and return where its own line starts."""
        if node not in children:
            return places[in_node[:, node]].mean(), bottom
        xs, ys = zip(*map(draw, children[node]), strict=True)
        y = bottom - level * _height(children, node)
        style: dict[str, Any] = LINES[nodes["evidence"][children[node][0]]] | {
            "color": INK if node in made else FAINT
        }
        ax.plot([xs[0], xs[0], xs[-1], xs[-1]], [ys[0], y, y, ys[-1]], **style)
        for x, low in zip(xs[1:-1], ys[1:-1], strict=True):
            ax.plot([x, x], [low, y], **style)
        return (xs[0] + xs[-1]) / 2, y

    if children:
        draw(0)
        ax.set_ylim(top=bottom - level * (depth + 0.2))
        _legend(ax, drawn, made)
    return finish(ax, show, data)


def _leaves(children: dict, node: int) -> list[int]:
    if node not in children:
        return [node]
    return [leaf for child in children[node] for leaf in _leaves(children, child)]


def _height(children: dict, node: int) -> int:
    return 1 + max(_height(children, child) for child in children[node]) if node in children else 0


def _along_the_diagonal(cells: Cells, blocks: np.ndarray) -> Cells:
    """Order the genes by the place of the group in which each is highest."""
    means = pd.DataFrame(cells.values).groupby(cells.codes).mean().fillna(0)
    places = pd.Series(blocks).groupby(cells.codes).min()
    order = np.argsort(places[means.idxmax()].to_numpy(), kind="stable")
    return replace(cells, values=cells.values[:, order], genes=cells.genes[order])


def _legend(ax: Axes, drawn: pd.DataFrame, made: set[int]) -> None:
    entries = {}
    for is_made, color in ((True, INK), (False, FAINT)):
        for grade, line in LINES.items():
            if grade in set(drawn["evidence"][drawn["parent"].isin(made) == is_made]):
                text = MEANINGS[grade] if is_made else f"Finer {grade} split, not made"
                entries[text] = swatch(marker="", **line | {"color": color})
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3, "handlelength": 3}
    ax.legend(entries.values(), entries, fontsize=8, frameon=False, **place)
