"""The tree of splits, with their evidence."""

from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from natsort import natsorted

from .._anndata import stored
from .._anndata.layers import Data
from .._anndata.naming import Naming
from ._style import FAINT, INK, finish, key_colors, legend, literal, palette, panels, swatch

LINES: dict[str, dict[str, Any]] = {
    "distinct": {"color": INK, "linewidth": 2.2, "linestyle": "-"},
    "graded": {"color": INK, "linewidth": 1.1, "linestyle": (0, (4, 2))},
    "none": {"color": FAINT, "linewidth": 1.1, "linestyle": ":"},
}
MEANINGS = {
    "distinct": "Distinct split: a gap",
    "graded": "Graded split: no gap",
    "none": "Split without evidence",
}
_LONGEST_BOX = 14


def tree(
    adata: Data, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw the tree of splits from left to right. Lines show each split's evidence, and boxes each node's
    number and size.

    The nodes that are the result's groups are named, and have their colours.

    Parameters
    ----------
    adata
        With a result of `tl.subtypes` or `tl.choose_k`.
    key
        The result's key.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``.
    """
    nodes, naming = tree_of(adata, key), Naming.of(adata, key)
    depths, heights = _positions(nodes)
    groups = [name for name in nodes["group"] if name]
    colors = (
        key_colors(adata, key) if key in adata.obs else dict(zip(groups, palette(len(groups)), strict=True))
    )

    (ax,) = panels(
        ax, size=(min(11, 3 + 1.15 * (depths.max() + 1)), max(2.0, 0.6 + 0.44 * (heights.max() + 1)))
    )
    for node, (parent, size, evidence, group) in enumerate(
        nodes[["parent", "size", "evidence", "group"]].to_numpy()
    ):
        x, y = depths[node], heights[node]
        if parent >= 0:
            ax.plot([x - 0.5, x - 0.5, x], [heights[parent], y, y], zorder=1, **LINES[evidence])
        if len(children := nodes.index[nodes["parent"] == node]):
            ax.plot([x, x + 0.5], [y, y], zorder=1, **LINES[nodes["evidence"][children[0]]])
        color = colors.get(group, INK) if group else FAINT
        box = {
            "boxstyle": "round,pad=0.25",
            "facecolor": "white",
            "edgecolor": color,
            "linewidth": 2.5 if group else 0.6,
        }
        name = f"{naming.title} {group}" if group.isdigit() and naming.labels else group
        text = "\n".join(
            [
                *map(literal, wrap(name, _LONGEST_BOX, max_lines=2, placeholder="…")),
                f"Node {node}",
                f"n = {size:,}",
            ]
        )
        ax.text(x, y, text, ha="center", va="center", size=7, weight="bold" if group else "normal", bbox=box)
    drawn = set(nodes["evidence"][1:])
    entries = {MEANINGS[grade]: swatch(marker="", **line) for grade, line in LINES.items() if grade in drawn}
    legend(ax, entries)
    ax.set(xlim=(-0.5, depths.max() + 0.5), ylim=(heights.max() + 0.7, -0.7))
    ax.set_axis_off()
    return finish(ax, show, nodes.reset_index(names="node"))


def tree_of(adata: AnnData, key: str) -> pd.DataFrame:
    """The table of nodes, with the groups under the names that they have now."""
    if "tree" not in (result := stored(adata, key)):
        raise ValueError(f"key={key!r} has no tree. tl.subtypes and tl.choose_k write one.")
    nodes = result["tree"].reset_index(drop=True)
    if key in adata.obs and f"{key}_tree" in adata.obsm:
        in_node, labels = np.asarray(adata.obsm[f"{key}_tree"]), adata.obs[key]
        for node in nodes.index[nodes["group"] != ""]:
            if len(names := labels[in_node[:, node]].dropna().unique()) == 1:
                nodes.loc[node, "group"] = str(names[0])
    return nodes


def _positions(nodes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each node's depth and height. Leaves are one apart, and a parent is midway between its outer children."""
    depths, heights, n_leaves = np.zeros(len(nodes), int), np.zeros(len(nodes)), 0

    def place(node: int) -> None:
        nonlocal n_leaves
        children = np.flatnonzero(nodes["parent"] == node)
        depths[children] = depths[node] + 1
        for child in children.tolist():
            place(child)
        if len(children):
            heights[node] = (heights[children[0]] + heights[children[-1]]) / 2
        else:
            heights[node], n_leaves = n_leaves, n_leaves + 1

    place(0)
    return depths, heights


def node_names(tree: pd.DataFrame) -> list[str]:
    """Each node by the groups under it, as in "0, 2"; or by its number, if it lies inside a group."""
    groups = [[name] if name else [] for name in tree["group"]]
    for node in reversed(range(1, len(tree))):
        groups[tree["parent"].iloc[node]] += groups[node]
    return [", ".join(natsorted(names)) or f"node {node}" for node, names in enumerate(groups)]


def made_splits(tree: pd.DataFrame) -> set[int]:
    """The nodes above the groups."""
    made: set[int] = set()
    for node in reversed(range(1, len(tree))):
        if tree["group"].iloc[node] or node in made:
            made.add(int(tree["parent"].iloc[node]))
    return made
