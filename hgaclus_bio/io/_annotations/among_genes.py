"""Find the supposed genes that annotate the samples, such as a row of ages above the first gene."""

import re

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from ..._gene_ids.symbols import is_symbol
from .._notes import Notes
from .._profiles import are_integers
from .._vocabulary import is_gene_id
from .names import hints_at_annotation, is_annotation_header, is_summary
from .shared import GENES_CHECKED, HOW_TO_LIST_ANNOTATIONS, runs_at_ends

_RARE_SHARE = 0.05
"""A kind of name stands out if less than this share of the genes have it."""
_LOWER_CASE_WORDS = re.compile(r"[a-z][a-z _.]+")
_LOWER_CASE_OR_CAPITALISED_WORDS = re.compile(r"[A-Za-z][a-z][A-Za-z _.]*")
_CONTROL_PROBE = re.compile(r"\d{3}|^[A-Z]+-")
"""Control probes and spike-ins have a long number, or a prefix such as "ERCC-"."""
_PLACEHOLDER = re.compile(r"(line|row) \d+")
"""The name that `read_table` gives to a row without an ID."""


def annotations_among_genes(adata: AnnData, notes: Notes) -> NDArray[np.bool_]:
    """Mark the annotations in ``var_names``. An unusual name with usual values is an error before the first gene."""
    names = list(adata.var_names)
    is_suspect = _unusually_named(names, samples_repeat=not adata.obs_names.is_unique)
    is_annotation = np.zeros(len(names), bool)
    if not is_suspect.any() or is_suspect.all():
        return is_annotation
    usual_values = adata.X[:, np.flatnonzero(~is_suspect)[:: 1 + len(names) // GENES_CHECKED]]
    for at in np.flatnonzero(is_suspect):
        name = names[at]
        is_before_the_genes = is_suspect[:at].all()
        if (
            _is_unlike(adata.X[:, at], usual_values)
            or hints_at_annotation(name)
            or is_annotation_header(name)
        ):
            is_annotation[at] = True
        elif is_before_the_genes:
            raise ValueError(
                f"{name!r} is not named like the other genes, and may be an annotation. {HOW_TO_LIST_ANNOTATIONS}"
            )
        else:  # Transgenes such as tdTomato are added at the end.
            notes.warn(f"Took {name!r} for a gene, by its values, though it is not named like the others.")
    return is_annotation


def _unusually_named(names: list[str], *, samples_repeat: bool) -> NDArray[np.bool_]:
    """Mark the names at either end that are unlike those of the middle half, and are not gene symbols."""
    quarter = len(names) // 4
    middle = names[quarter : len(names) - quarter][:: 1 + len(names) // GENES_CHECKED]
    # If the genes are all in upper case, a capitalised word stands out too.
    is_upper_case = all(name == name.upper() for name in middle)
    word = _LOWER_CASE_OR_CAPITALISED_WORDS if is_upper_case else _LOWER_CASE_WORDS
    words_are_rare = (
        len(middle) > 1 and np.mean([bool(word.fullmatch(name)) for name in middle]) < _RARE_SHARE
    )
    genes_are_ids = len(middle) > 1 and np.mean([is_gene_id(name) for name in middle]) > 1 - _RARE_SHARE

    def is_unusual(name: str) -> bool:
        sounds_like_annotation = not re.search(r"\d", name) and (
            (words_are_rare and hints_at_annotation(name))
            or (is_annotation_header(name) and not is_summary(name))
        )
        breaks_id_pattern = genes_are_ids and not is_gene_id(name) and not _CONTROL_PROBE.search(name)
        is_rare_word = words_are_rare and word.fullmatch(name)
        # A first row without an ID, under repeated sample names, may number the replicates.
        is_second_header = samples_repeat and name == names[0] and _PLACEHOLDER.fullmatch(name)
        stands_out = sounds_like_annotation or breaks_id_pattern or is_rare_word or is_second_header
        return bool(stands_out) and not is_symbol(name)

    return runs_at_ends(names, is_unusual)


def _is_unlike(values: NDArray[np.float64], usual_values: NDArray[np.float64]) -> bool:
    """Whether `values` are integers among fractions or the reverse, or mostly outside the genes' range."""
    if not np.nan_to_num(values).any():  # Any gene may be zero or missing throughout.
        return False
    is_in_range = np.nanmin(usual_values) <= np.nanmedian(values) <= np.nanmax(usual_values)
    return are_integers(values) != are_integers(usual_values) or not is_in_range
