"""The figures of a study, with captions that say what each one shows for this result."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import pl
from ._grouped import KEY, MOST_COUNTED_LEVELS
from ._result import FDR, Plot

if TYPE_CHECKING:
    from ._study import Study

HEATMAP_GENES, MOST_STRIPS, SETS_PER_GROUP = 42, 4, 5


def study_plots(study: Study) -> dict[str, Plot]:
    return dict([*_heatmaps(study), *_structure(study), *_meaning(study)])


def _heatmaps(study: Study) -> Iterator[tuple[str, Plot]]:
    """The layer that shows the groups best is under the tree, and each other has a heatmap of its own."""
    strips, best, nodes = _strips(study), study.best_layer(), study.result["tree"]
    for number, layer in sorted(enumerate(study.layers, 1), key=lambda pair: pair[1] != best):
        if study.measured(layer).X is None:
            continue
        features = "genes" if layer is None else f"features of {layer}"
        genes, what = [], f"the most variable {features}"
        if (markers := study.markers(layer)) is not None and len(markers):
            genes = markers.groupby("cluster").head(max(1, HEATMAP_GENES // study.k))["position"].unique()
            what = f"the {features} that are most raised in each {study.naming.noun}"
        caption = f"Columns are samples, and rows are {what}, each standardised."
        if strips:
            caption += " The strips show the annotations that go with the grouping most clearly."
        options = {
            "genes": genes,
            "annotations": strips,
            "gene_symbols": study.symbols_in(layer),
            "layer": layer,
        }
        if layer == best:
            if study.k > 1 or (nodes["evidence"] != "none").any():
                caption = f"The splits of the cohort with their evidence, above a heatmap. {caption}"
            yield "overview", study.plot_of(pl.overview, caption, **options)
        else:
            yield f"heatmap-{number}", study.plot_of(pl.heatmap, caption, **options)


def _structure(study: Study) -> Iterator[tuple[str, Plot]]:
    result, noun, is_divided = study.result, study.naming.noun, study.k > 1
    if len(result["tree"]) > 1:
        caption = "The whole tree of splits, with the number of samples in each node."
        if is_divided:
            caption += f" The {noun}s have coloured boxes."
        yield "tree", study.plot_of(pl.tree, caption)
    if (result["table"]["k"] > 1).sum() > 1:
        caption = (
            "Each criterion against the number of groups, with the chosen number shaded. In the first panel, a "
            "filled dot means that every split is distinct. Bars on the gap statistic are standard errors."
        )
        yield "criteria", study.plot_of(pl.criteria, caption)
    if len(result.get("layer_support", ())):
        caption = "How well each layer alone agrees with each split, and the weight that it had there."
        yield "layers", study.plot_of(pl.layers, caption)
    if f"{KEY}_{max(study.k, 2)}" in study.adata.obsp:
        caption = (
            "How often two samples fall in the same group when the cohort is resampled and divided afresh. "
        )
        caption += (
            f"A firm {noun} is a solid block."
            if is_divided
            else "This is the best split in two, which was not made."
        )
        yield "consensus", study.plot_of(pl.consensus, caption)
    yield "pca", study.plot_of(pl.pca, "The prepared samples on their first two principal components (PC).")


def _meaning(study: Study) -> Iterator[tuple[str, Plot]]:
    for collection in study.collections:
        found = study.found("enrichment")
        if not collection["fault"] and (found["fdr"][found["collection"] == collection["name"]] < FDR).any():
            caption = (
                f"{collection['title']} that are enriched among each {study.naming.noun}'s markers at an FDR "
                f"below {FDR}. A dot's area shows how many markers are in the set. A {study.naming.noun} with "
                "no such set is left out."
            )
            options = {"n_sets": SETS_PER_GROUP, "collection": collection["name"]}
            yield f"enrichment-{collection['name']}", study.plot_of(pl.enrichment, caption, **options)
    if study.found("panel") is not None:
        yield (
            "panel",
            study.plot_of(
                pl.panel, "Cross-validated accuracy against the size of the panel, for two classifiers."
            ),
        )


def _strips(study: Study) -> list[str]:
    obs = study.adata.obs
    names = [name for name in study.associated["variable"] if name in obs]
    drawable = [
        name for name in names if obs[name].dtype.kind in "iuf" or obs[name].nunique() <= MOST_COUNTED_LEVELS
    ]
    return drawable[:MOST_STRIPS]
