"""Gene IDs: their symbols, by a bundled table of human and mouse genes, and the genes that two cohorts share."""

from .matching import GeneMatch, match_genes
from .symbols import as_text, comparable, gene_symbols, id_columns, shown_names

__all__ = ["GeneMatch", "as_text", "comparable", "gene_symbols", "id_columns", "match_genes", "shown_names"]
