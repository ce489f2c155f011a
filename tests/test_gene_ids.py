import hashlib
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from populations import planted

import hgaclus_bio as hb
from hgaclus_bio import _gene_ids
from hgaclus_bio._anndata.special_genes import sex_specific
from hgaclus_bio._gene_ids import match_genes, shown_names

# From the genes' pages at HGNC.
SPELLINGS = {
    "symbol": ["TP53", "ESR1", "ERBB2", "MT-CO1", "PCLAF", "NANOG"],
    "lower case": ["tp53", "Esr1", "Erbb2", "mt-Co1", "Pclaf", "Nanog"],
    "former symbol": ["TP53", "ESR1", "ERBB2", "MT-CO1", "KIAA0101", "NANOG"],
    "Entrez": ["7157", "2099", "2064", "4512", "9768", "79923"],
    "Ensembl": [f"ENSG00000{n}" for n in ("141510", "091831", "141736", "198804", "166803", "111704")],
}
SPELLINGS["versioned"] = [f"{name}.{version}" for version, name in enumerate(SPELLINGS["Ensembl"], 8)]
SPELLINGS["joined"] = [f"{a}|{b}" for a, b in zip(SPELLINGS["symbol"], SPELLINGS["Entrez"], strict=True)]


def var(names, **columns):
    return pd.DataFrame(columns, index=list(names))


@pytest.mark.parametrize("ours", SPELLINGS)
@pytest.mark.parametrize("theirs", SPELLINGS)
def test_every_spelling_matches_every_other(ours, theirs):
    match = match_genes(var(SPELLINGS[ours]), var(SPELLINGS[theirs][::-1]))
    assert match.n_shared == 6 and match.reference.tolist() == match.new[::-1].tolist()


def test_probes_match_through_an_annotation_and_several_measure_one_gene():
    probes = var(["p1", "p2", "p3", "p4"], ENTREZ_GENE_ID=[79923.0, 2099.0, np.nan, 79923.0])
    for match in (
        match_genes(probes, var(["ESR1", "NANOG"])),
        match_genes(var(["ESR1", "NANOG"]), probes)[::-1],
    ):
        assert match[0].tolist() == [match[1][1], match[1][0], -1, match[1][1]]


def test_row_numbers_and_other_annotations_are_no_ids():
    numbered = var(map(str, range(8000)), gene_id_source=["havana"] * 8000)
    assert match_genes(numbered, var(SPELLINGS["Entrez"], gene_id_source="havana")).n_shared == 0
    assert match_genes(numbered.iloc[::2], var(SPELLINGS["symbol"])).n_shared == 0
    assert shown_names(numbered.iloc[7157:7158]).tolist() == ["7157"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(*[st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=9)] * 2)
def test_columns_share_a_number_only_if_they_share_a_name(ours, theirs):
    match = match_genes(var(ours), var(theirs))
    for names, numbers, others in ((ours, match.reference, theirs), (theirs, match.new, ours)):
        assert [number >= 0 for number in numbers] == [name in others for name in names]
    pairs = set(zip([*match.reference, *match.new], ours + theirs, strict=True))
    assert len({pair for pair in pairs if pair[0] >= 0}) == match.n_shared


@pytest.mark.parametrize(
    ("data", "sets"), [("versioned", "symbol"), ("symbol", "Entrez"), ("Entrez", "Ensembl")]
)
def test_markers_and_gene_sets_use_the_mapping_and_show_symbols(data, sets):
    adata = planted([15, 15], p=60, markers=6, effect=3)
    adata.var_names = [*SPELLINGS[data], *adata.var_names[6:]]
    found = hb.tl.markers(adata, "label", n_genes=6).query("cluster == '0'")
    assert set(found["symbol"]) == set(SPELLINGS["symbol"]) and set(found["gene"]) == set(SPELLINGS[data])
    best = hb.tl.enrichment(adata, {"set": SPELLINGS[sets]}, key="label").iloc[0]
    assert (best["cluster"], best["genes"].split()) == ("0", sorted(SPELLINGS["symbol"]))


def test_sex_genes_are_known_by_entrez_id():
    assert sex_specific(var(["7503", "6192", "79923"])).tolist() == [True, True, False]


def test_the_table_is_the_one_that_its_manifest_describes():
    folder = Path(_gene_ids.__file__).parent
    manifest = tomllib.loads((folder / "manifest.toml").read_text())
    assert hashlib.sha256((folder / manifest["path"]).read_bytes()).hexdigest() == manifest["sha256"]


def test_symbols_outrank_row_numbers_that_contradict_them():
    ours, theirs = (var("234567", symbol=names) for names in (SPELLINGS["symbol"], SPELLINGS["symbol"][::-1]))
    match = match_genes(ours, theirs)
    assert match.reference.tolist() == match.new[::-1].tolist()
