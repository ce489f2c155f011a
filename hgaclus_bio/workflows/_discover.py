"""`discover`: from a cohort to its subtypes and what they mean."""

import logging
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from anndata import AnnData

from .. import io, tl
from .._anndata.layers import views
from .._anndata.slots import make_room
from ..core.prepare.recognition import UNLOGGED
from ..tl._transfer.reference import TooFewClassesError
from ._input import id_column, symbol_column
from ._study import KEY, Study

log = logging.getLogger("hgaclus_bio.steps")

OTHER_SEEDS = 3
PANEL_GENES = 50
_SCRATCH_KEY = "subtype_with_another_seed"


def discover(
    data: Any,
    n_clusters: int | None = None,
    *,
    samples: Any = None,
    reading: dict[str, Any] | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    covariates: str | Sequence[str] = (),
    batch: str | Sequence[str] = (),
    regress_out: str | Sequence[str] = (),
    replicates: str | bool | None = None,
    gene_sets: Any = None,
    gene_symbols: str | None = None,
    rng: int = 0,
    **options: Any,
) -> Study:
    """Find subtypes, and all that `hgaclus discover` reports of them: markers, a panel, associations and survival.

    Parameters
    ----------
    data
        An AnnData or MuData object, which is left as it is; or what `read` takes; or the name of a data set.
    n_clusters
        The number of subtypes. By default the data decide.
    samples, reading
        For a file: its sample sheet, and further options of `read`.
    time, event, event_value, covariates
        As in `tl.survival`.
    batch, regress_out, replicates
        The `batch`, `covariates` and `replicates` of `tl.subtypes`.
    gene_sets, gene_symbols
        As in `tl.enrichment`. Of several layers, the first of gene expression is tested.
    rng
        One seed gives one result.
    options
        Further options of `tl.subtypes`, such as `evidence`, `scale` or `layer_weights`.

    Returns
    -------
    A `Study`. Its ``adata`` is the cohort with every result, ``tables`` has them as data frames, and ``write(folder)``
    makes the report.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> study = hb.discover(hb.datasets.model1())
    >>> study.labels.nunique(), "markers" in study.tables
    (3, True)
    """
    if reserved := sorted(options.keys() & {"key_added", "copy", "restrict_to"}):
        raise TypeError(f"discover() has no option {reserved[0]!r}. Call tl.subtypes for that.")
    log.info("Reading the data ...")
    study = Study.of(data, samples, reading or {}, rng)
    study.plan(time, event, event_value, covariates, batch, regress_out, replicates)
    study.n_clusters, study.symbols = n_clusters, _symbols(study, gene_symbols)
    sets = gene_sets if gene_sets is None or isinstance(gene_sets, dict) else io.read_gmt(gene_sets)
    matching, options = [] if sets is None else _layers_that_match(study, sets), study.nuisances | options

    log.info("Finding subtypes among %s samples ...", f"{study.adata.n_obs:,}")
    tl.subtypes(study.adata, n_clusters, rng=rng, **options)
    log.info("Testing markers, annotations and other methods ...")
    if study.k > 1:
        _find_markers(study)
        if sets is not None:
            _test_gene_sets(study, sets, matching)
        _choose_panel(study)
        _repeat(study, options)
    study.test_annotations()
    return study


def _symbols(study: Study, given: str | None) -> str | None:
    annotations = (view.adata.var for view in views(study.adata))
    return symbol_column(max(annotations, key=lambda var: given in var), given)


def _layers_that_match(study: Study, sets: dict[str, Any]) -> list[str | None]:
    """It is an error if none does, which is due before the search."""
    matching, errors = [], []
    for view in views(study.adata):
        try:
            id_column(view.adata.var, sets, study.symbols)
            matching.append(view.name)
        except ValueError as error:
            errors.append(error)
    if not matching:
        raise errors[0]
    return matching


def _find_markers(study: Study) -> None:
    tables = {name: tl.markers(study.expression(name), KEY) for name in study.layers}
    layered = (table.assign(layer=name) for name, table in tables.items())
    study.adata.uns[f"{KEY}_markers"] = (
        tables[None] if None in tables else pd.concat(layered, ignore_index=True)
    )


def _test_gene_sets(study: Study, sets: dict[str, Any], layers: list[str | None]) -> None:
    """Copy numbers and methylation can have gene names too."""
    layer = max(layers, key=lambda name: study.scale_of(name) in (*UNLOGGED, "log"))
    found = tl.enrichment(
        study.expression(layer), sets, key=KEY, gene_symbols=study.symbols, markers=study.markers(layer)
    )
    study.adata.uns[f"{KEY}_enrichment"], study.n_gene_sets, study.gene_set_layer = found, len(sets), layer


def _choose_panel(study: Study) -> None:
    """From the layer that shows the subtypes best; unless that is no more than a panel, or a subtype is too small."""
    layer = study.layers[0]
    if (support := study.result.get("layer_support")) is not None:
        layer = support.query("is_made").groupby("layer", sort=False)["agreement"].mean().fillna(0).idxmax()
    measured = study.adata if layer is None else study.adata[layer]
    if measured.n_vars > PANEL_GENES and measured.X is not None:
        with suppress(TooFewClassesError):
            tl.panel(study.adata, KEY, n_genes=PANEL_GENES, layer=layer)
            study.panel_layer = layer


def _repeat(study: Study, options: dict[str, Any]) -> None:
    """Note the adjusted Rand index of the whole analysis under other seeds, and of other methods at this k."""
    from sklearn.metrics import adjusted_rand_score

    adata, ours = study.adata, study.labels.cat.codes.to_numpy()
    study.agreement["HGACLUS"], options = [], options | {"n_resamples": 1, "key_added": _SCRATCH_KEY}
    for seed in range(study.seed + 1, study.seed + 1 + OTHER_SEEDS):
        with warnings.catch_warnings(action="ignore"):  # The first run gave them.
            tl.subtypes(adata, study.n_clusters, rng=seed, **options)
        study.agreement["HGACLUS"].append(adjusted_rand_score(ours, adata.obs[_SCRATCH_KEY].cat.codes))
    make_room(adata, _SCRATCH_KEY, copy=False)
    components = AnnData(adata.obsm[f"X_{KEY}"][study.members])
    for name, tool in (("PAM", tl.pam), ("K-means", tl.kmeans)):
        tool(components, study.k, rng=study.seed, key_added=KEY)
        study.agreement[name] = [adjusted_rand_score(ours[study.members], components.obs[KEY].cat.codes)]
