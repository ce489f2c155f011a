"""Rebuild the bundled GO biological processes, and update their hash in the manifest.

It needs R with the two packages that data_manifests/gene_sets/go.toml names.
"""

import hashlib
import re
import sqlite3
from pathlib import Path

import pandas as pd
from gene_table import HUMAN_DATABASE, from_r

ROOT = Path(__file__).parents[1]
GO_DATABASE = 'cat(system.file("extdata", "GO.sqlite", package = "GO.db", mustWork = TRUE))'
FEWEST_GENES, MOST_GENES = 15, 300
"""Smaller terms are seldom significant, and larger ones say little."""
MEMBERS = "SELECT DISTINCT go_id, symbol AS gene FROM go_bp_all JOIN gene_info USING (_id)"

if __name__ == "__main__":
    with sqlite3.connect(from_r(HUMAN_DATABASE)) as genes, sqlite3.connect(from_r(GO_DATABASE)) as ontology:
        table = pd.read_sql(MEMBERS, genes).merge(pd.read_sql("SELECT go_id, term FROM go_term", ontology))
    table = table[table.groupby("term")["gene"].transform("size").between(FEWEST_GENES, MOST_GENES)]
    table = table[["term", "gene"]].sort_values(["term", "gene"]).astype("category")
    path, manifest = (
        ROOT / "hgaclus_bio/datasets/bundled/go.parquet",
        ROOT / "data_manifests/gene_sets/go.toml",
    )
    table.to_parquet(path, index=False, compression="zstd", compression_level=19)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    manifest.write_text(re.sub(r'sha256 = "\w*"', f'sha256 = "{digest}"', manifest.read_text()))
    print(table.nunique(), len(table))
