"""The reader's rules of thumb, one at a time, on both sides of their limits."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from hgaclus_bio.io._annotations.among_genes import annotations_among_genes
from hgaclus_bio.io._annotations.among_samples import annotations_among_samples
from hgaclus_bio.io._annotations.columns import roles_in_text
from hgaclus_bio.io._grid import Grid
from hgaclus_bio.io._notes import Notes
from hgaclus_bio.io._numbers import decimal_mark
from hgaclus_bio.io._profiles import TypicalSample, refuse_two_quantities
from hgaclus_bio.io._quantities import headerless_layout
from hgaclus_bio.io._sample_files import sample_files
from hgaclus_bio.io._sample_ids import nested_ids, same_ids
from hgaclus_bio.io._vocabulary import identifiers_name

rng = np.random.default_rng(0)
COUNTS = rng.poisson(rng.lognormal(5, 1.5, 60), (6, 60)).astype(float)
SAMPLES, GENES = [f"T{number}" for number in range(6)], [f"ENSG{number:011}" for number in range(60)]


@pytest.mark.parametrize(
    ("text", "id_column", "annotations", "values"),
    [
        ("gene,a,b | x,1,2 | y,3,4", 0, [], [1, 2]),
        ("a,b | 5,2 | 3,4", None, [], [0, 1]),
        ("n,a | 3,2 | 5,1", 0, [], [1]),  # Rising integers are IDs.
        (",gene,a | 1,x,5 | 2,y,6", 1, [], [2]),  # R's row numbers are dropped,
        (",gene,a | 672,x,5 | 7157,y,6", 0, [1], [2]),  # but Entrez IDs are not.
        ("kind,Name,a | k,x,1 | k,y,2", 1, [0], [2]),
        ("gene,lot,a | x,007,1 | y,12,2", 0, [1], [2]),
        ("gene,a,b | x,low,1 | y,low,2 | z,1,3", 0, [1], [2]),
        ("gene,a,b | x,1,low | y,2,low | z,3,1", 0, [], [1, 2]),  # After the first values, text is an error.
        ("gene,GC,a1,a2 | x,1,2,3 | y,4,5,6", 0, [1], [2, 3]),
        ("id,GC,TP53,MYC | x,1,2,3 | y,4,5,6", 0, [], [1, 2, 3]),
    ],
)
def test_column_roles(text, id_column, annotations, values):
    header, *rows = (row.split(",") for row in text.split(" | "))
    assert roles_in_text(header, list(map(list, zip(*rows, strict=True)))) == (id_column, annotations, values)


@pytest.mark.parametrize(
    ("name", "values", "is_annotation"),
    [
        ("purity", COUNTS[:, 0], True),
        ("zork", COUNTS[:, 0] + 0.5, True),
        ("zork", COUNTS[:, 0] + 1e7, True),
        ("zork", COUNTS[:, 0], False),
        ("ERCC-1", COUNTS[:, 0] + 0.5, False),
        ("XIST", COUNTS[:, 0] + 0.5, False),
    ],
)
def test_a_last_gene_is_an_annotation_by_its_name_or_unusual_values(name, values, is_annotation):
    adata = AnnData(pd.DataFrame(np.column_stack([COUNTS, values]), SAMPLES, [*GENES, name]))
    assert annotations_among_genes(adata, Notes()).tolist() == [False] * 60 + [is_annotation]


def test_a_sample_differs_by_its_type_of_number_level_or_profile():
    typical, sample = TypicalSample(COUNTS), COUNTS[0]
    assert typical.resembles(sample * 10) and not typical.differs_from(np.zeros(60))
    assert typical.differs_from(sample + 0.5)
    assert typical.differs_from(sample * 40)
    assert typical.differs_from(rng.permutation(sample))
    assert typical.is_stronger_than(sample // 100) and not typical.is_stronger_than(sample / 100)


def test_a_sample_that_was_set_aside_for_its_name_is_noticed_but_a_mean_is_not():
    adata, is_gene = AnnData(pd.DataFrame(COUNTS, SAMPLES, GENES)), np.ones(60, bool)
    adata.var["mean"] = COUNTS.mean(axis=0).round()
    assert not annotations_among_samples(adata, is_gene).any()
    adata.var["stage"] = COUNTS[0]
    with pytest.raises(ValueError, match="'stage' is named like an annotation"):
        annotations_among_samples(adata, is_gene)


def test_counts_beside_as_many_fractions_are_two_quantities_given_enough_genes():
    names = pd.Index(SAMPLES)
    with pytest.raises(ValueError, match="whole numbers, such as 'T0', and others fractions, such as 'T3'"):
        refuse_two_quantities(np.vstack([COUNTS[:3], COUNTS[3:] / 7])[:, :30], names)
    refuse_two_quantities(np.vstack([COUNTS[:3], COUNTS[3:] / 7])[:, :29], names)
    refuse_two_quantities(np.vstack([COUNTS[:5], COUNTS[5:] / 7]), names)


@pytest.mark.parametrize(
    ("forward", "strand"), [(810, "forward"), (790, "unstranded"), (210, "unstranded"), (190, "reverse")]
)
def test_a_library_is_stranded_past_four_fifths(forward, strand):
    grid = Grid.from_text(f"N_unmapped\t9\t9000\t9\ng\t1000\t{forward}\t{1000 - forward}\n".encode())
    layout = headerless_layout(grid, None, Notes())
    assert [layout.header[at] for at in layout.values] == [strand]


@pytest.mark.parametrize(
    ("cells", "comma_is_likely", "mark"),
    [
        (["12", "34"], True, None),
        (["1.234", "56"], False, "."),
        (["1,234"], True, ","),
        (["1,234"] * 50, False, ","),
    ],
)
def test_the_decimal_mark_where_no_cell_settles_it(cells, comma_is_likely, mark):
    assert decimal_mark(cells, None, comma_is_likely=comma_is_likely) == mark


def test_three_common_symbols_or_mostly_known_ids_tell_what_names_are():
    assert identifiers_name(["Actb", "TP53", "MYC", "x"]) == "genes"
    assert identifiers_name(["TP53", "MYC", "x"]) is None
    assert identifiers_name(["GSM100", "GSM101", "x"]) == "samples"
    assert identifiers_name(["GSM100", "x"]) is None


def test_ids_match_loosely_only_if_there_is_one_candidate():
    assert same_ids(["X01", "a-b", "a_b"], ["1", "A.B"]) == {"X01": "1"}
    assert nested_ids(["run_123", "run_1234", "P1"], ["123", "1234", "P1_T", "P1_N"]) == {"run_1234": "1234"}


def test_a_table_of_another_length_is_not_a_samples_file(tmp_path):
    for name, n_lines in {
        "a.counts": 100,
        "b.txt": 50,
        "c.txt": 49,
        "d.txt": 201,
        "metadata.txt": 100,
    }.items():
        (tmp_path / name).write_text("g\t1\n" * n_lines)
    assert [path.name for path in sample_files(tmp_path, Notes())] == ["a.counts", "b.txt"]
