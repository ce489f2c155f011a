import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from types import EllipsisType
from typing import Any, Literal

import numpy as np

from .._anndata import MaskVar, RestrictTo, Seed, generator, result_key, select
from .._anndata.layers import Data, View, check_layer_names, is_layered, patients_of, views
from .._anndata.selection import Selection, restricted_rows
from ..core.geometry.source import Source
from ..core.prepare.preparation import Choices
from ..core.runtime.arrays import Floats
from ..core.runtime.blas import one_blas_thread
from ..core.runtime.counts import check_count
from ..core.runtime.naming import some
from ..core.runtime.threads import thread_map, together
from ..core.subtypes.consensus import cluster_counts
from ..core.subtypes.criteria import rate_on_components, search_ahead
from ..core.subtypes.finder import Finder
from ..core.subtypes.fitting import fit_model
from ..core.subtypes.layers import Joined, join_layers
from ..core.subtypes.members import LEAST_SAMPLES, Members, prepare_members
from ..core.subtypes.rare import draw_with_rare
from ..core.subtypes.resampling import pool_rows
from ._columns import names
from ._findings import check_evidence
from ._input import Described, Samples, describe, naming_layer
from ._subtype_result import Analysis, Repeat, write_result
from ._wording import set_aside


@one_blas_thread()
def subtypes(
    adata: Data,
    n_clusters: int | None = None,
    *,
    evidence: Literal["graded", "distinct"] = "graded",
    max_clusters: int | None = None,
    batch: str | Iterable[str] | None = None,
    covariates: str | Iterable[str] | None = None,
    replicates: str | Literal[False] | None = None,
    sex_genes: bool = False,
    layer_weights: Mapping[str, float] | None = None,
    scale: Literal["counts", "linear", "log", "intensity", "beta", "zscore", "copy_number"] | None = None,
    normalize: bool | None = None,
    floor: bool | None = None,
    n_genes: int | None = None,
    weighted: bool = True,
    imputation: Literal["knn", "mean", "low"] | None = None,
    geometry: Literal["correlation", "euclidean"] | None = None,
    merge: bool = True,
    outliers: bool = True,
    n_resamples: int = 100,
    n_repeats: int = 0,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    layer: str | None = None,
    mask_var: MaskVar = ...,
    restrict_to: RestrictTo = None,
    rng: Seed = 0,
    random_state: Seed | EllipsisType = ...,
    n_jobs: int | None = None,
    key_added: str = "subtype",
    copy: bool = False,
) -> Data | None:
    """Go from an expression matrix to subtypes: a tree of HGACLUS splits, their evidence, and one grouping.

    The cohort is split, and then each part, with its genes chosen anew. A split is "distinct" if a gap separates its
    parts, "graded" if there is no gap but it recurs in other samples and genes, and otherwise "none". The recommended
    grouping is the cut of that tree that shows the main structure.

    ``X`` is left as it is. Each decision is logged and recorded, and each has an option that overrides it. Past
    2,000 samples, the tree is grown on 2,000, drawn so that rare kinds are among them, and the rest are assigned as
    by `tl.predict`.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns: on any `scale`, dense or sparse. Values may be missing. Or a MuData object,
        with a layer for each kind of measurement, of which a patient may lack some. Then `batch`, `covariates`, the
        options from `scale` to `geometry` and those from `use_rep` to `mask_var` may each be a dictionary by layer.
    n_clusters
        The number of groups. The recommended number gives the recommended grouping, and any other the best of a
        finer cut of the tree and a new first split into that many parts.
    evidence
        The least that the grouping may rest on. "distinct" gives all the separate populations, so perhaps one.
    max_clusters
        The most groups to recommend. There is no limit by default.
    batch
        Columns of ``obs`` whose effects are removed. They are estimated within any classes that batches share.
        Any other column that is named like a batch is only tested.
    covariates
        Columns of numbers, such as purity, whose linear effects are removed in the same way.
    replicates
        The column of patient IDs. A patient's samples count once in the evidence, and are never a group by
        themselves. By default it is a column named like "patient" or "donor" that has repeats; False uses none.
    sex_genes
        Let XIST and the Y chromosome's genes shape the splits.
    layer_weights
        For a MuData object: the weights of some layers, by name; 0 leaves one out of every split. The others get
        theirs from the data, anew in each split: near 1 if their features vary together, and 0 if they are noise.
    scale
        What the values are: "counts", also estimated ones; "linear" expression; "log" in any base; protein
        "intensity", where zero means missing; methylation "beta" values; "zscore"; or "copy_number".
    normalize
        Scale samples to a common depth by the median of ratios, and remove the trend that depth leaves in weak genes.
        By default that is done for sequencing data, logged or not, and for arrays that differ more than twofold.
    floor
        Damp differences below the mean expression level, as ``log2(x + mean)`` does. By default that is done
        unless the values are log ratios or it loses most of the signal.
    n_genes
        How many of its most variable genes each split uses; 4,000 by default.
    weighted
        Give the more variable of those genes more weight.
    imputation
        "knn" or "mean", as in `pp.impute`, or "low" for values below detection. The default is "low" where weak
        genes are missing most, and else "knn".
    geometry
        How samples are compared: by correlation, or by Euclidean distance for copy numbers, under 20 genes and with
        `use_rep`.
    merge
        For a given `n_clusters`, also try the optima with one and two more parts, merged down by nearest centres. The
        optimum alone tends to cut a large class and miss a small one.
    outliers
        Set aside samples that lie alone or in a pair, far from all others.
    n_resamples
        How many resamples for each split and each k. They rate the groups, and do not change them.
    n_repeats
        Repeat the search this many times with other random numbers, past 2,000 samples on other draws of them, and
        compare the groups. That does not change them.
    use_rep, n_pcs
        A key of ``obsm``, such as the PCA of single cells, and how many of its columns. They are used as they are.
    layer, mask_var, restrict_to, rng, random_state, n_jobs, key_added, copy
        As in `tl.hgaclus`. Genes outside `mask_var` shape no split, but count toward a sample's total.

    Returns
    -------
    The copy if ``copy=True``, else None. An earlier result under the key is removed, with its markers, survival
    and other tables. These slots are written, with `key_added` in place of "subtype":

    ``obs["subtype"]``, ``obs["subtype_medoid"]``
        As in `tl.hgaclus`. An outlier has the label of its nearest group. A sample that is constant, or lacks most
        of its values, has no label; it counts as an outlier, and a warning names it.
    ``obs["subtype_confidence"]``
        From 0 to 1: the probability of the sample's group, as if the sample were new, times the share of resamples
        without it that would place it there. It is 0 for an outlier, and missing if there is only one group.
    ``obs["subtype_runner_up"]``, ``obs["subtype_outlier"]``
        The group that the sample came closest to joining instead, and whether it is unlike all groups.
    ``var["subtype_weight"]``
        Each gene's mean weight in the splits of the grouping; 0 if none uses it.
    ``obsm["subtype_tree"]``
        Booleans, a column for each node of the tree: the root first, and coarse before fine.
    ``obsm["X_subtype"]``
        The cohort's principal components, at most 50. The first split, `score` and the plots use these.
    ``obsm["subtype_labels"]``
        A column for each k of `table`: the labels that ``n_clusters=k`` gives, or -1 for a sample that took no part.
    ``obsp["subtype_<k>"]``
        The consensus matrix of the chosen k, or of k = 2 if that is 1; up to 2,000 samples.
    ``uns["subtype"]["tree"]``
        Besides the columns of `tl.choose_k`: the shares of the variance in `library_size`, `genes_detected` and
        `mitochondrial_share` that each split explains, and `technical`, for a split that depth alone would produce.
    ``uns["subtype"]``
        `n_clusters`; `evidence`, that of the grouping's weakest split; `n_distinct`, the number of separate
        populations; `verdict`, `tree`, `table`, `clusters` and `outliers` as in `tl.choose_k`; `decisions` (a `step`
        and its `decision` in words); `params`, `medoids`, `score`, `history` and `format_version` as in
        `tl.hgaclus`; the `n_groups` of any `repeats` and their adjusted Rand index (`ari`) with the result;
        the components' `variance_ratio`; and `input`, `preparation` and `model`, for `tl.predict`.
        For a MuData object, each of the `layers` has its own `input`, `preparation` and `params`, and a decision names
        its `layer`. `layer_support` has a row for each split (by its `node`) and `layer`: its `weight`, the adjusted
        Rand index of the split with that layer alone (`agreement`), and whether that `supports` it. `layer_conflicts`
        lists each `sample` that a supporting `layer` would put on another side of a split of the grouping.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> adata = hb.datasets.model1()
    >>> hb.tl.subtypes(adata)
    >>> adata.uns["subtype"]["n_clusters"], adata.uns["subtype"]["evidence"]
    (3, 'graded')
    """
    key = result_key(key_added, "subtype", restrict_to)
    random, seed = generator(rng, random_state)
    check_evidence(evidence)
    n_resamples = check_count("n_resamples", n_resamples)
    for name, count in (
        ("n_clusters", n_clusters),
        ("max_clusters", max_clusters),
        ("n_repeats", n_repeats or None),
    ):
        if count is not None:
            check_count(name, count)
    preparation = Choices(scale, normalize, floor, n_genes, weighted, imputation, geometry)._asdict()
    matrix = {"use_rep": use_rep, "n_pcs": n_pcs, "layer": layer, "mask_var": mask_var}
    check_layer_names(adata, preparation | matrix | {"batch": batch, "covariates": covariates})
    layers = _usable_layers(adata, restrict_to)
    given_weights = _given_weights(adata, layers, layer_weights)
    selections = [_select(view, matrix, n_jobs) for view in layers]
    if not is_layered(adata) and selections[0].params["use_rep"] == f"X_{key}":
        raise ValueError(
            f"key_added={key!r} would overwrite obsm['X_{key}'], which is the input. Choose another."
        )
    are_cells = any(selection.genes is None for selection in selections)
    samples = Samples.of(adata, restrict_to, replicates, are_cells=are_cells)
    described = []
    for view, selection in zip(layers, selections, strict=True):
        with naming_layer(view):
            nuisances = view.own(batch), view.own(covariates)
            described.append(
                describe(samples, view, selection, _choices(view, preparation), nuisances, sex_genes)
            )

    n_threads = selections[0].points.n_threads
    members = _join(described, samples, given_weights, outliers, random, n_threads)
    finder = Finder(members.cohort, members.root, evidence, int(random.integers(2**63)), bool(merge))
    count = None if n_clusters is None else cluster_counts(n_clusters, len(members.rows))[0]

    def repeat(other_seed: int) -> Repeat:
        """Where the tree rests on a draw of the samples, that is repeated too."""
        own = members
        if len(samples.rows) > members.n_drawn:
            own = _join(
                described, samples, given_weights, outliers, np.random.default_rng(other_seed), n_threads
            )
        other = replace(finder, cohort=own.cohort, root=own.root, seed=other_seed)
        return Repeat(own.rows, other.answer(count, max_clusters).labels)

    grouping, searches = together(
        n_threads,
        lambda: finder.answer(count, max_clusters),
        lambda: search_ahead(finder, count, max_clusters, n_resamples),
    )
    criteria, fit, *repeats = together(
        n_threads,
        partial(rate_on_components, finder, grouping, searches),
        partial(fit_model, [each.data for each in described], members, finder, grouping, n_resamples),
        *(partial(repeat, int(other)) for other in random.integers(2**63, size=n_repeats)),
    )

    if len(unlabelled := samples.names[fit.placement.labels < 0]):
        warnings.warn(set_aside(unlabelled), stacklevel=3)
    options = {
        "n_clusters": n_clusters,
        "evidence": evidence,
        "max_clusters": max_clusters,
        "batch": _removed(described, are_batches=True),
        "covariates": _removed(described, are_batches=False),
        "replicates": False if replicates is False else samples.patient_column,
        "sex_genes": bool(sex_genes),
        "merge": bool(merge),
        "outliers": bool(outliers),
        "n_resamples": n_resamples,
        "rng": seed,
    }
    analysis = Analysis(samples, described, members, finder, grouping, fit, criteria, repeats)
    adata = write_result(adata, key, analysis, options, copy)
    return adata if copy else None


def _select(view: View, options: dict[str, Any], n_jobs: int | None) -> Selection:
    """The matrix of one layer. Each of the `options` is for all layers, or a dictionary by layer."""
    defaults = {"mask_var": ...}
    with naming_layer(view):
        own = {name: view.own(option, defaults.get(name)) for name, option in options.items()}
        return select(view.adata, **own, n_jobs=n_jobs)


def _choices(view: View, options: dict[str, Any]) -> Choices:
    """How the user wants one layer prepared."""
    defaults = Choices()._asdict()
    return Choices(**{name: view.own(option, defaults[name]) for name, option in options.items()})


def _join(
    layers: list[Described],
    samples: Samples,
    weights: Floats,
    outliers: bool,
    rng: np.random.Generator,
    n_threads: int,
) -> Joined:
    """Prepare each layer by itself, on the same samples."""
    first = layers[0].data
    is_alone = len(layers) == 1 and isinstance(first.source, Source)
    drawn = draw_with_rare(first, rng, n_threads) if is_alone else pool_rows(first.source.shape[0], rng)
    seed = int(rng.integers(2**63))

    def prepare(number: int) -> Members:
        layer = layers[number]
        with naming_layer(layer.view):
            return prepare_members(
                layer.data, drawn, layer.choices, outliers, seed, n_threads, is_only_layer=len(layers) == 1
            )

    return join_layers(thread_map(prepare, range(len(layers)), n_threads), samples.patients, weights, rng)


def _given_weights(data: Data, layers: list[View], weights: Mapping[str, float] | None) -> Floats:
    """One for each layer; NaN where the data decide."""
    if not isinstance(weights, Mapping | None):
        raise TypeError(f"layer_weights must be a dictionary by layer, not {weights!r}.")
    check_layer_names(data, {"layer_weights": weights})
    if wrong := [
        weight
        for weight in (weights or {}).values()
        if not (isinstance(weight, Real) and 0 <= weight < np.inf)
    ]:
        raise ValueError(f"layer_weights must be numbers from 0 up, not {wrong[0]!r}.")
    given = np.array([view.own(weights or {}, np.nan) for view in layers], float)
    if (given == 0).all():
        raise ValueError("layer_weights leaves every layer out.")
    return given


def _removed(layers: list[Described], *, are_batches: bool) -> np.ndarray:
    """The columns of batches, or else of covariates, that were removed from any layer."""
    terms = (
        zip(each.nuisances["column"], each.nuisances["level"], strict=True)
        for each in layers
        if each.nuisances
    )
    return np.array(names(name for own in terms for name, level in own if bool(level) == are_batches), object)


def _usable_layers(data: Data, restrict_to: RestrictTo) -> list[View]:
    """Of several layers, one that hardly any of the samples have is left out."""
    layers = views(data)
    rows = restricted_rows(patients_of(data), restrict_to)[0] if is_layered(data) else None
    chosen = slice(None) if rows is None else rows
    rare = [
        view.name
        for view in layers
        if view.rows is not None and (view.rows[chosen] >= 0).sum() < LEAST_SAMPLES
    ]
    if len(rare) in (0, len(layers)):
        return layers
    warnings.warn(
        f"Left out the layers that under {LEAST_SAMPLES} of the samples have: {some(rare)}.", stacklevel=4
    )
    return [view for view in layers if view.name not in rare]
