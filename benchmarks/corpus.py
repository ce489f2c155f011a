"""The corpus of labelled cohorts, the third of its studies that is set aside, and the scores of a subtype result."""

import hashlib
import warnings

import anndata as ad
import numpy as np
import pandas as pd
from harness import data_dir
from sklearn.metrics import adjusted_rand_score

import hgaclus_bio as hb

TREE_NODES = 23
"""As many as a binary tree of 12 leaves has."""


def bulk_cohorts():
    """A row for each cohort, with the peers' scores. Every third study, in the order of a hash, is `set_aside`."""
    index = pd.read_csv(data_dir() / "corpus" / "index.tsv", sep="\t")
    index = index[index["file"].str.startswith("bulk/")]
    studies = sorted(set(index["study"]), key=lambda name: hashlib.sha256(name.encode()).hexdigest())
    index = index.assign(set_aside=index["study"].isin(studies[::3]), cohort=index["file"].str[5:-5])
    return index.merge(pd.read_csv(data_dir() / "corpus" / "peers.tsv", sep="\t"), on="cohort")


def read(file):
    """A cohort as published, without annotations, and its classes."""
    with warnings.catch_warnings(action="ignore"):
        adata = ad.read_h5ad(data_dir() / "corpus" / file)
        return ad.AnnData(adata.X, var=adata.var[[]]), adata.obs["label"].to_numpy()


def labels_of(adata, n_clusters=None, **options):
    """Resamples do not change the labels, so one is enough."""
    hb.tl.subtypes(adata, n_clusters, n_resamples=1, n_jobs=1, **options)
    return adata.obs["subtype"].to_numpy()


def three_scores(file, **options):
    adata, classes = read(file)
    default = adjusted_rand_score(classes, labels_of(adata, **options))
    nodes, members = adata.obsm["subtype_tree"][:, :TREE_NODES], classes[:, None] == np.unique(classes)
    f1 = 2 * (nodes.T.astype(int) @ members) / (nodes.sum(axis=0)[:, None] + members.sum(axis=0))
    given = adjusted_rand_score(classes, labels_of(adata, members.shape[1], **options))
    return {"Default": default, "k given": given, "Tree": f1.max(axis=0).mean()}


def with_error(differences, studies):
    """The mean of paired differences, and its standard error over studies."""
    return f"{differences.mean():+.3f} ± {differences.groupby(studies).mean().sem():.3f}"
