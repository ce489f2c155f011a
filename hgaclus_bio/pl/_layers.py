"""Which layers support each split."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from .._anndata import stored
from .._anndata.layers import Data
from .._anndata.naming import Naming
from ._style import INK, MISSING, finish, panels, short
from ._tree import node_names, tree_of

_MOST_SPLITS = 12


def layers(
    adata: Data, key: str = "subtype", *, ax: Axes | None = None, show: bool | None = None
) -> Axes | None:
    """Draw how well each layer alone agrees with each split of the grouping, and the weight that it had there.

    Parameters
    ----------
    adata
        A MuData object with a result of `tl.subtypes`.
    key
        The result's key.
    ax, show
        As in scanpy.

    Returns
    -------
    The axes if ``show=False``. With one group, the best split is drawn. At most twelve are.
    """
    result = stored(adata, key)
    if (support := result.get("layer_support")) is None or support.empty:
        raise ValueError(f"uns[{key!r}] has no split of several layers.")
    nodes = support["node"][support["is_made"] | (support["node"] == 0)].unique()[:_MOST_SPLITS]
    names, tree = list(result["layer_names"]), tree_of(adata, key)
    agreement, weight = (
        support.pivot(index="node", columns="layer", values=name).loc[nodes, names].to_numpy()
        for name in ("agreement", "weight")
    )
    (ax,) = panels(ax, size=(4.5 + 1.1 * len(names), 1.1 + 0.6 * len(nodes)))
    image = ax.imshow(
        agreement, cmap=colormaps["Blues"].with_extremes(bad=MISSING), vmin=0, vmax=1, aspect="auto"
    )
    for (row, column), value in np.ndenumerate(agreement):
        text = f"{'n/a' if np.isnan(value) else f'{max(value, 0):.2f}'}\nweight {weight[row, column]:.0%}"
        ax.text(
            column, row, text, ha="center", va="center", size="small", color="white" if value > 0.6 else INK
        )
    sides = node_names(tree)
    splits = [" | ".join(sides[child] for child in tree.index[tree["parent"] == node]) for node in nodes]
    ax.set_xticks(range(len(names)), map(short, names))
    ax.set_yticks(range(len(nodes)), map(short, splits))
    ax.set(xlabel="Layer", ylabel=f"Split, by {Naming.of(adata, key).noun}s")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, label="Agreement (ARI)", aspect=3 + 4 * len(nodes))
    return finish(ax, show, support[support["node"].isin(nodes)])
