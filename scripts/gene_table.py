"""Rebuild the bundled table of human and mouse gene IDs, and update its hash in the manifest.

It needs R with the two packages that hgaclus_bio/_gene_ids/manifest.toml names. Set R_LIBS if they are installed apart.
"""

import hashlib
import re
import sqlite3
import subprocess
from io import StringIO
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parents[1] / "hgaclus_bio" / "_gene_ids"
HUMAN_DATABASE = 'cat(system.file("extdata", "org.Hs.eg.sqlite", package = "org.Hs.eg.db", mustWork = TRUE))'
ORTHOLOGUES = """
invisible(lazyLoad(file.path(system.file("R", package = "babelgene", mustWork = TRUE), "sysdata")))
write.csv(orthologs_df[orthologs_df$taxon_id == 10090, ], row.names = FALSE)
"""


def from_r(code: str) -> str:
    return subprocess.run(["Rscript", "-"], input=code, check=True, stdout=subprocess.PIPE, text=True).stdout


def human(orthologues: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Genes with an Ensembl ID or a name of their own. The others are predicted loci and regulatory regions."""
    with sqlite3.connect(from_r(HUMAN_DATABASE)) as database:
        genes, ensembl, aliases = (
            pd.read_sql(query, database)
            for query in (
                "SELECT _id, gene_id AS id, symbol FROM genes JOIN gene_info USING (_id)",
                "SELECT _id, ensembl_id AS id, symbol FROM ensembl JOIN gene_info USING (_id)",
                "SELECT _id, alias_symbol AS id, symbol FROM alias JOIN gene_info USING (_id)",
            )
        )
    # NCBI calls the mitochondrial genes COX1 and so on. Everyone else follows HGNC's MT-CO1.
    official = orthologues[orthologues["human_symbol"].str.startswith("MT-", na=False)]
    renamed = (
        genes.merge(official, left_on="id", right_on="human_entrez").groupby("_id")["human_symbol"].first()
    )
    for rows in (genes, ensembl, aliases):
        rows["symbol"] = rows["_id"].map(renamed).fillna(rows["symbol"])
    genes = genes[genes["_id"].isin(ensembl["_id"]) | ~genes["symbol"].str.match(r"LOC\d+$")]
    symbols = genes.assign(id=genes["symbol"].str.upper())
    aliases = aliases[aliases["_id"].isin(genes["_id"])].assign(id=lambda rows: rows["id"].str.upper())
    aliases = aliases.drop_duplicates(["id", "symbol"]).drop_duplicates("id", keep=False)
    # Of several genes for one Ensembl ID, the oldest is the gene itself, and the others are read-throughs or copies.
    return {
        "human Entrez": genes,
        "Ensembl": ensembl.sort_values("_id", kind="stable"),
        "human symbol": symbols,
        "human alias": aliases[
            ~aliases["id"].isin(symbols["id"]) & aliases["id"].str.fullmatch(r"[A-Z][\w.-]+")
        ],
    }


def mouse(genes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"mouse Entrez": genes.assign(id=genes["entrez"]), "Ensembl": genes.assign(id=genes["ensembl"])}


if __name__ == "__main__":
    orthologues = pd.read_csv(StringIO(from_r(ORTHOLOGUES)), dtype=str)
    kinds = [*human(orthologues).items(), *mouse(orthologues).items()]
    parts = [rows[["id", "symbol"]].assign(kind=kind) for kind, rows in kinds]
    table = pd.concat(parts).dropna().drop_duplicates(["kind", "id"]).sort_values(["symbol", "kind", "id"])
    path, manifest = FOLDER / "genes.parquet", FOLDER / "manifest.toml"
    table.to_parquet(path, index=False, compression="zstd", compression_level=19, use_dictionary=["kind"])
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    manifest.write_text(re.sub(r'sha256 = "\w*"', f'sha256 = "{digest}"', manifest.read_text()))
    print(table["kind"].value_counts())
