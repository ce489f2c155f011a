from types import EllipsisType
from typing import Literal

import numpy as np
from anndata import AnnData

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select_as_asked, store
from ..core.baselines import som as core
from ..core.baselines.grid import Grid


def som(
    adata: AnnData,
    shape: tuple[int, int] = (6, 5),
    *,
    topology: Literal["rectangular", "hexagonal"] = "rectangular",
    toroidal: bool = False,
    schedule: Literal["genecluster", "encode"] = "genecluster",
    n_steps: int | None = None,
    n_runs: int = 1,
    metric: str = "euclidean",
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "som",
    copy: bool = False,
) -> AnnData | None:
    """Cluster the observations on a self-organizing map, whose neighbouring nodes hold similar rows.

    The nodes start on random rows. Step i of T draws a row p, finds its nearest node, and moves each node f
    within a radius of that one on the grid by ``rate * (p - f)``. Each row then joins its nearest node. A node
    that gets no row is no cluster. To cluster genes, pass ``adata.T``.

    Parameters
    ----------
    adata
        Observations in rows.
    shape
        The grid's rows and columns; 100,000 nodes at most.
    topology
        "rectangular", or "hexagonal", with six neighbours to a node.
    toroidal
        Join opposite edges. A hexagonal torus needs an even number of rows or of columns.
    schedule
        "genecluster" (Tamayo et al. 1999): the rate is 0.02 T / (T + 100 i), and the radius falls linearly from
        3 to 0. "encode" (Mortazavi et al. 2013), which suits large maps: the rate decays exponentially from 0.2
        to 0.01, and the radius to 0.5 from a third of the longer side (15 on a 30 x 45 map; at least 2). The first
        gives the smoother map, but may leave nodes empty between distinct groups; the second, tighter clusters.
    n_steps
        T. By default 10,000 for each node, at least 100,000 and at most a million.
    n_runs
        Train this many maps, side by side on threads, and keep the one with the least quantisation error.
    metric, use_rep, n_pcs, layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`, except that "manhattan" is refused.

    Returns
    -------
    The copy if ``copy=True``, else None. These slots are written:

    ``obs[key_added]``
        Categories "0", "1", ..., largest cluster first.
    ``obs[key_added + "_medoid"]``
        True for the row nearest to each occupied node.
    ``obsm["X_" + key_added]``
        The position of each row's node, down and across: its row and column on a rectangular grid. Neighbours
        are 1 apart on a hexagonal grid too. NaN for the rows that `restrict_to` leaves out.
    ``uns[key_added]``
        `codebook` (every node's profile, row by row, in the metric's coordinates), `nodes` (each cluster's row
        of the codebook), `quantization_error` (the mean distance from a row to its node, also as `score`),
        `topographic_error` (the share of rows whose two nearest nodes do not touch; diagonal ones do),
        `history` (each run's quantisation error), and `params`, `medoids` and `model` as in `tl.hgaclus`.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = AnnData(np.array([[0.0], [0.1], [0.2], [10.0], [10.1]]))
    >>> hb.tl.som(adata, (2, 1))
    >>> adata.obs["som"].tolist()
    ['0', '0', '0', '1', '1']
    """
    key = result_key(key_added, "som", restrict_to)
    random, seed = generator(rng, random_state)
    grid = Grid(shape, topology, toroidal)
    n_steps = core.default_steps(grid) if n_steps is None else n_steps
    selection = select_as_asked(locals())
    clustering = core.som(selection.points, grid, schedule, n_steps, n_runs, random)
    positions = np.full((adata.n_obs, 2), np.nan)
    rows = slice(None) if selection.rows is None else selection.rows
    positions[rows] = grid.positions[clustering.details["nodes"][clustering.labels]]
    params = {
        "n_clusters": len(clustering.medoids),
        "shape": np.array(shape, int),
        "topology": topology,
        "toroidal": bool(toroidal),
        "schedule": schedule,
        "n_steps": int(n_steps),
        "n_runs": int(n_runs),
        "rng": seed,
    }
    copied = store(adata, selection, clustering, key, params, copy=copy)
    (adata if copied is None else copied).obsm[f"X_{key}"] = positions
    return copied
