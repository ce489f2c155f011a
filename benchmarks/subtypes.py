"""Subtype discovery on the corpus: known classes recovered, beside the peers, and agreement among seeds."""

import pandas as pd
from corpus import bulk_cohorts, labels_of, read, three_scores, with_error
from harness import Table, on_all_cores, show
from sklearn.metrics import adjusted_rand_score

PEERS = {
    "Default": {
        "k-means, best silhouette": "free_kmeans_silhouette",
        "Leiden": "free_leiden",
        "ConsensusClusterPlus, lowest PAC": "free_consensus_pac",
        "Release 0.1.0": "free_release",
    },
    "k given": {
        "Leiden": "given_leiden",
        "k-means": "given_kmeans",
        "ConsensusClusterPlus": "given_consensus",
        "Ward": "given_ward",
        "Release 0.1.0": "given_release",
    },
    "Tree": {"Ward": "f1_ward", "Average linkage": "f1_average"},
}


def recovery(cohorts):
    cohorts = cohorts.join(pd.DataFrame(on_all_cores(three_scores, cohorts["file"])))
    aside = cohorts[cohorts["set_aside"]]
    parts = {"All": cohorts, "Guided the design": cohorts[~cohorts["set_aside"]], "Set aside": aside}
    rows = []
    for score, peers in PEERS.items():
        for method, column in {"**`tl.subtypes`**": score, **peers}.items():
            row = {"Score": score, "Method": method}
            row |= {f"{name} ({len(part)})": f"{part[column].mean():.3f}" for name, part in parts.items()}
            lead = with_error(aside[score] - aside[column], aside["study"]) if column != score else ""
            rows.append(row | {"Our lead, set aside": lead})
    return Table(
        "Known classes recovered",
        "Means over the corpus's bulk cohorts, passed as published and without annotations. *Default* is the adjusted "
        "Rand index of the recommended grouping, and *k given* that with the number of classes. *Tree* is each class's "
        "best F1 among the first 23 nodes. A third of the studies were set aside before the tree was designed, and are "
        "the fair estimate. Two things flatter them a little: release 0.1.0, whose preparation is kept, had seen some "
        "of them, and merging for a given k was chosen on the others only after they had been scored. The peers' "
        "values come with the corpus, and are on the 2,000 most variable logged genes. ± is a standard error "
        "over studies.",
        rows,
    )


def least_agreement(file):
    adata, _ = read(file)
    runs = [labels_of(adata, rng=seed) for seed in range(10)]
    return min(adjusted_rand_score(a, b) for i, a in enumerate(runs) for b in runs[:i])


def seeds(cohorts):
    agree = pd.Series(on_all_cores(least_agreement, cohorts["file"])) >= 0.95
    parts = {"All": agree, "Set aside": agree[cohorts["set_aside"]]}
    return Table(
        "Agreement among seeds",
        "Cohorts on which every two of ten seeds agree on the recommended grouping, at an adjusted Rand index of 0.95.",
        [{"Cohorts": name, "Agree": f"{part.sum()} of {len(part)}"} for name, part in parts.items()],
    )


if __name__ == "__main__":
    show(section(bulk_cohorts()) for section in (recovery, seeds))
