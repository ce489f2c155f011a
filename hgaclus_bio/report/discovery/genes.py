"""The passages on genes: markers, pathways and the panel."""

import pandas as pd

from ..._anndata.naming import Naming
from ...core.runtime.naming import counted
from ...tl._enrichment import best_sets
from ...tl._markers import N_MARKERS
from ...tl._panel import panel_summary
from ...workflows._result import FDR
from ...workflows._study import Study
from ...workflows._study_plots import SETS_PER_GROUP
from .. import _passages
from .._blocks import Escaped, escape, folded, say, show, table

_LISTED_MARKERS = 10


def markers(study: Study) -> None:
    if (found := study.tables.get("markers")) is not None:
        say(
            "## Markers\n\nThese {genes} are the most raised in each {noun} against the rest, by Wilcoxon's "
            "test. **They are descriptive:** the {noun}s were made from the same values, so such {genes} turn "
            "up even in pure noise. AUC is the chance that a member has a higher value than another sample.",
            noun=study.naming.noun,
            genes="features" if "layer" in found else "genes",
        )
        marker_table(found, Naming.called(study.naming.noun, {}))
    for number in range(1, len(study.layers) + 1):
        show(study, f"heatmap-{number}")


def marker_table(found: pd.DataFrame, naming: Naming) -> None:
    rows = []
    for place, own in found.groupby(["layer", "cluster"] if "layer" in found else ["cluster"], sort=False):
        *layer, name = place
        best = own.drop_duplicates("symbol").head(_LISTED_MARKERS)
        row = {
            naming.title: naming.label(name),
            "Top markers": ", ".join(map(str, best["symbol"])),
            "Mean AUC": best["auc"].mean(),
        }
        rows.append(dict(zip(["Layer"], layer, strict=False)) | row)
    table(pd.DataFrame(rows), formats={"Mean AUC": ".2f"}, max_rows=len(rows))


def pathways(study: Study) -> None:
    if not study.collections:
        return
    say("## Pathways")
    if not all(collection["fault"] for collection in study.collections):
        say(
            "Each {noun}'s markers{where} (at most {most}, with an FDR below {fdr}) were tested for "
            "over-representation, against all measured genes. Up to {count} sets are shown for each, without "
            "those that mostly repeat the genes of a better one.",
            noun=study.naming.noun,
            where=Escaped(f" in {escape(study.gene_set_layer)}" if study.gene_set_layer else ""),
            most=N_MARKERS,
            fdr=FDR,
            count=SETS_PER_GROUP,
        )
    for collection in study.collections:
        if collection["fault"]:
            _passages.untested(collection)
        elif show(study, f"enrichment-{collection['name']}"):
            found = study.found("enrichment")
            best = best_sets(
                found[(found["collection"] == collection["name"]) & (found["fdr"] < FDR)], SETS_PER_GROUP
            )
            with folded(f"{collection['title']}: the numbers"):
                _passages.enriched(best, study.naming.title, study.naming.labels)
        else:
            sets = counted(collection["n_sets"], "set")
            say(
                "{title} ({sets}): none is enriched at an FDR below {fdr}.",
                title=collection["title"],
                sets=sets,
                fdr=FDR,
            )


def panel(study: Study) -> None:
    if (found := study.found("panel")) is None:
        return
    layer, noun = study.best_layer(), study.naming.noun
    say(
        "## A gene panel\n\n{summary} The {noun}s were found in these same samples, so expect less in another"
        " cohort.{where}",
        summary=panel_summary(found).replace("their class", f"their {noun}"),
        noun=noun,
        where=Escaped(f" The panel is from {escape(layer)}, which shows them best." if layer else ""),
    )
    show(study, "panel")
    genes = study.tables["panel"].drop(columns="gene").rename(columns={"symbol": "Gene", "sd": "SD"})
    with folded(f"The {counted(len(genes), 'gene')} and their centroids"):
        say(
            "The table needs no software, for samples from this platform. {rule} A {noun}'s column holds its centroid.",
            rule=found["rule"],
            noun=noun,
        )
        table(genes, formats=dict.fromkeys(genes.columns[1:], ".2f"))
