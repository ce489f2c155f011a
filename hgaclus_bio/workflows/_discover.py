"""`discover`: from a cohort to its subtypes and what they mean."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import tl
from .._anndata.layers import views
from ..core.prepare.recognition import UNLOGGED
from ..core.subtypes.resampling import rand_index
from ..tl._gene_sets import NoOverlapError
from ..tl._transfer.reference import TooFewClassesError
from ._comparisons import compare_divisions
from ._grouped import KEY
from ._input import input_files, symbol_column
from ._markers import Markers, describe_groups, rename_groups
from ._pathways import Collection, matches, named_collections, own_collection
from ._study import Study

log = logging.getLogger("hgaclus_bio.steps")

OTHER_SEEDS = 3
PANEL_GENES = 50


def discover(
    data: Any,
    n_clusters: int | None = None,
    *,
    names: Sequence[str] | Mapping[Any, str] | None = None,
    samples: Any = None,
    reading: dict[str, Any] | None = None,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    time_unit: str | None = None,
    covariates: str | Sequence[str] = (),
    batch: str | Sequence[str] = (),
    regress_out: str | Sequence[str] = (),
    replicates: str | bool | None = None,
    gene_sets: Any = None,
    gene_symbols: str | None = None,
    rng: int = 0,
    **options: Any,
) -> Study:
    """Find subtypes, and all that `hgaclus discover` reports of them: markers, pathways, associations and survival.

    Parameters
    ----------
    data
        An AnnData or MuData object, which is left as it is; or what `read` takes; or the name of a data set.
    n_clusters
        The number of subtypes. By default the data decide.
    names
        The subtypes' names, in the order of their numbers or as a dictionary by number. They replace the numbers in the
        labels and the model. Without one, a subtype is shown with its top markers.
    samples, reading
        Sample sheets to join; and for a file, further options of `read`.
    time, event, event_value, time_unit, covariates
        As in `tl.survival`.
    batch, regress_out, replicates
        The `batch`, `covariates` and `replicates` of `tl.subtypes`.
    gene_sets
        A GMT file, a dictionary of sets, "hallmark", "go" or "none". By default both of `datasets.gene_sets` are
        tested. Of several layers, the first of gene expression is used.
    gene_symbols
        The column of ``var`` to name and match genes by.
    rng
        One seed gives one result.
    options
        Further options of `tl.subtypes`, such as `evidence`, `scale` or `layer_weights`.

    Returns
    -------
    A `Study`. Its ``adata`` is the cohort with every result, ``tables`` and ``figures`` have all that the report
    shows, and ``write(folder)`` makes that report.

    Examples
    --------
    >>> import hgaclus_bio as hb
    >>> study = hb.discover(hb.datasets.model1())
    >>> study.labels.nunique(), "markers" in study.tables
    (3, True)
    """
    if reserved := sorted(options.keys() & {"key_added", "copy", "restrict_to", "n_repeats"}):
        raise TypeError(f"discover() has no option {reserved[0]!r}. Call tl.subtypes for that.")
    if unknown := sorted(options.keys() - signature(tl.subtypes).parameters.keys()):
        raise TypeError(f"discover() has no option {unknown[0]!r}.")
    log.info("Reading the data ...")
    study = Study.of("subtypes", data, samples, reading or {}, rng)
    study.check_columns(time, event, event_value, time_unit, covariates, batch, regress_out, replicates)
    genes = [view.adata.var for view in views(study.adata)]
    study.symbols = symbol_column(max(genes, key=lambda var: gene_symbols in var), gene_symbols)
    study.n_clusters, options, own_sets = n_clusters, study.nuisances | options, own_collection(gene_sets)
    study.files += input_files(gene_sets)

    log.info("Finding subtypes among %s samples ...", f"{study.adata.n_obs:,}")
    tl.subtypes(study.adata, n_clusters, rng=rng, n_repeats=OTHER_SEEDS, **options)
    log.info("%s", study.verdict)
    if names is not None:
        rename_groups(study, [names] if isinstance(names, str) else names)
    log.info("Testing markers, pathways and annotations ...")
    markers = Markers(study)
    if study.k > 1 and markers.tests:
        tables = [markers.of(study.labels, layer) for layer in markers.tests]
        study.adata.uns[f"{KEY}_markers"] = pd.concat(tables, ignore_index=True)
        _test_gene_sets(
            study, markers, [own_sets] if own_sets else named_collections(gene_sets, genes, study.symbols)
        )
        _choose_panel(study)
    describe_groups(study)
    study.test_annotations()
    if comparisons := compare_divisions(study, markers):
        study.adata.uns[f"{KEY}_comparisons"] = comparisons
    _compare_methods(study)
    return study


def _test_gene_sets(study: Study, markers: Markers, collections: list[Collection]) -> None:
    """In one layer, of gene expression if there is any. Copy numbers and methylation can have gene names too."""

    def merit(layer: str | None) -> tuple[bool, bool]:
        is_known = any(matches(each, study.measured(layer).var, study.symbols) for each in collections)
        return is_known, study.scale_of(layer) in (*UNLOGGED, "log")

    layer = study.gene_set_layer = (
        max(markers.tests, key=merit) if len(markers.tests) > 1 else next(iter(markers.tests))
    )
    is_measured, found, tables = markers.tests[layer].is_measured, study.markers(layer), []
    assert found is not None
    cohort = AnnData(obs=study.adata.obs[[KEY]], var=study.measured(layer).var[is_measured])
    options = {"markers": found.assign(position=(np.cumsum(is_measured) - 1)[found["position"]])}
    for collection in collections:
        try:
            if collection.sets is not None:
                table = tl.enrichment(
                    cohort, collection.sets, gene_symbols=study.symbols_in(layer), **options
                )
                tables.append(table.assign(collection=collection.name))
            study.collections.append(collection.record())
        except NoOverlapError as fault:
            study.collections.append(collection.record(fault))
    if tables:
        study.adata.uns[f"{KEY}_enrichment"] = pd.concat(tables, ignore_index=True)


def _choose_panel(study: Study) -> None:
    """From the layer that shows the subtypes best; unless that is no more than a panel, or a subtype is too small."""
    measured = study.measured(layer := study.best_layer())
    if measured.n_vars > PANEL_GENES and measured.X is not None:
        with suppress(TooFewClassesError):
            tl.panel(study.adata, KEY, n_genes=PANEL_GENES, layer=layer)


def _compare_methods(study: Study) -> None:
    """Note how well the search's repeats agree with the groups, and how well other methods do at this k."""
    study.agreement = study.result["repeats"].assign(method="HGACLUS").to_dict("records")
    if study.k == 1:
        return
    ours = study.labels.cat.codes.to_numpy()[study.members]
    components = AnnData(study.adata.obsm[f"X_{KEY}"][study.members])
    for name, tool in (("PAM", tl.pam), ("K-means", tl.kmeans)):
        tool(components, study.k, rng=study.seed, key_added=KEY)
        theirs = components.obs[KEY]
        study.agreement.append(
            {
                "n_groups": theirs.nunique(),
                "ari": rand_index(ours, theirs.cat.codes.to_numpy()),
                "method": name,
            }
        )
