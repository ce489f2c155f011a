"""What quantifiers, portals and instruments write."""

import gzip
import warnings

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io as scipy_io
from scipy import sparse

import hgaclus_bio as hb

rng = np.random.default_rng(5)
GENES = [f"ENSG{number:011}" for number in range(1, 61)]
COUNTS = pd.DataFrame(
    rng.poisson(rng.lognormal(5, 1.5, (60, 1)) * np.ones(6)),
    pd.Index(GENES, name="gene"),
    list(map("T{}".format, range(6))),
)
LENGTHS = rng.integers(300, 9000, 60)


def read(path, **options):
    with warnings.catch_warnings(action="ignore"):
        return hb.read(path, **options)


def assert_counts(adata, samples=COUNTS.columns):
    assert list(adata.obs_names) == list(samples) and list(adata.var_names) == GENES
    np.testing.assert_array_equal(sparse.csr_array(adata.X).toarray(), COUNTS.T)


def tsv(header=True, index=GENES, **columns):
    return pd.DataFrame({name: list(values) for name, values in columns.items()}, index).to_csv(
        sep="\t", header=header, index_label="gene_id"
    )


TALLIES = "N_unmapped\t9\t9\t9\nN_multimapping\t5\t5\t5\nN_noFeature\t7\t8\t9\nN_ambiguous\t1\t2\t3\n"
QUANTIFIERS = {
    "{}_ReadsPerGene.out.tab": lambda n: TALLIES + tsv(False, both=n + n // 50, forward=n // 50, reverse=n),
    "{}.htseq.counts": lambda n: tsv(False, count=n) + "__no_feature\t12\n__ambiguous\t3\n",
    "{}/quant.sf": lambda n: tsv(Length=LENGTHS, EffectiveLength=LENGTHS - 99.5, TPM=n / 7, NumReads=n),
    "{}/abundance.tsv": lambda n: tsv(length=LENGTHS, eff_length=LENGTHS - 99.5, est_counts=n, tpm=n / 7),
    "{}.genes.results": lambda n: tsv(
        length=LENGTHS, effective_length=LENGTHS - 99.5, expected_count=n, TPM=n / 7, FPKM=n / 9
    ),
    "case/{}.rna_seq.augmented_star_gene_counts.tsv": lambda n: (
        "# gene-model: GENCODE v36\n"
        + tsv(
            gene_name=GENES, unstranded=n, stranded_first=n // 2, stranded_second=n // 2, tpm_unstranded=n / 7
        )
    ),
}


@pytest.mark.parametrize("pattern", QUANTIFIERS)
def test_a_file_for_each_sample_is_one_cohort(tmp_path, pattern):
    files = [tmp_path / pattern.format(sample) for sample in COUNTS]
    for file, sample in zip(files, COUNTS, strict=True):
        file.parent.mkdir(exist_ok=True)
        file.write_text(QUANTIFIERS[pattern](COUNTS[sample]))
    assert_counts(read(tmp_path))
    assert_counts(read(files))
    assert read(files[0]).shape == (1, 60)


def test_samples_with_different_genes_are_refused(tmp_path):
    (tmp_path / "a.counts").write_text(tsv(False, count=COUNTS["T0"]))
    (tmp_path / "b.counts").write_text(tsv(False, GENES[1:], count=COUNTS["T1"][1:]))
    with pytest.raises(ValueError, match=f"list different genes, such as '{GENES[0]}'"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["gene_length_bp", "start_hg38", "GC_content"])
def test_numbers_about_the_genes_are_no_sample(saved, name):
    values = {"gene_length_bp": LENGTHS, "start_hg38": LENGTHS * 9973, "GC_content": LENGTHS / 9001}[name]
    adata = read(saved(COUNTS.assign(**{name: values})[[name, *COUNTS]].to_csv()))
    assert_counts(adata)
    np.testing.assert_allclose(adata.var[name], values)


def test_a_doubt_is_refused_and_the_option_settles_it(saved):
    path = saved(COUNTS.assign(zork=LENGTHS / 9001).to_csv())
    with pytest.raises(ValueError, match=r"'zork' is unlike the other samples.*annotations="):
        read(path)
    assert_counts(read(path, annotations=["zork"]))
    assert read(path, annotations=[]).n_obs == 7


def test_rows_about_the_samples_are_no_genes(saved):
    header, body = COUNTS.to_csv().split("\n", 1)
    adata = read(saved(f"{header}\ngroup,a,a,a,b,b,b\nage,50,61,47,70,66,58\nN_unmapped,1,2,3,4,5,6\n{body}"))
    assert_counts(adata)
    assert adata.obs["age"].tolist() == [50, 61, 47, 70, 66, 58] and adata.obs["group"].tolist() == list(
        "aaabbb"
    )


def test_a_gene_named_like_an_annotation_stays_a_gene(saved):
    table = COUNTS.iloc[:4].T.set_axis(["GC", "TP53", "MYC", "ESR1"], axis=1)
    assert list(read(saved(table.to_csv(index_label="sample"))).var_names) == ["GC", "TP53", "MYC", "ESR1"]


def test_several_quantities_need_a_pattern(saved):
    both = pd.concat([COUNTS.add_prefix("LFQ intensity "), (COUNTS / 7).add_prefix("iBAQ ")], axis=1)
    path = saved(both.to_csv(sep="\t"))
    with pytest.raises(ValueError, match=r"several quantities for each sample.*columns="):
        read(path)
    assert_counts(read(path, columns="LFQ intensity (.*)"))


def test_parquet(tmp_path):
    COUNTS.to_parquet(tmp_path / "indexed.parquet")
    COUNTS.reset_index().to_parquet(tmp_path / "plain.parquet")
    assert_counts(read(tmp_path / "indexed.parquet"))
    assert_counts(read(tmp_path / "plain.parquet"))


def write_tenx(folder, prefix="", ending=""):
    """The counts and one antibody, in the three files of Cell Ranger 3 and STARsolo."""
    scipy_io.mmwrite(folder / f"{prefix}matrix.mtx", sparse.coo_array(np.vstack([COUNTS, np.ones(6, int)])))
    features = [f"id{gene}\t{gene}\tGene Expression" for gene in GENES] + ["CD3\tCD3\tAntibody Capture"]
    (folder / f"{prefix}features.tsv").write_text("\n".join(features))
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(COUNTS))
    if ending:
        for file in list(folder.iterdir()):
            file.with_name(file.name + ending).write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()


@pytest.mark.parametrize(("prefix", "ending"), [("", ""), ("", ".gz"), ("GSM1_", ".gz")])
def test_a_10x_folder_with_features_is_read_plain_or_gzipped(tmp_path, prefix, ending):
    write_tenx(tmp_path, prefix, ending)
    for path in (tmp_path, tmp_path / f"{prefix}matrix.mtx{ending}"):
        adata = read(path)
        assert_counts(adata)
        assert adata.var["gene_ids"].iloc[0] == f"id{GENES[0]}"


@pytest.mark.parametrize("option", ["columns", "annotations"])
def test_an_option_for_tables_is_refused_for_a_10x_folder(tmp_path, option):
    write_tenx(tmp_path)
    with pytest.raises(ValueError, match=f"{option}.* applies only to a"):
        read(tmp_path, **{option: "CD3"})


def test_a_named_annotation_is_taken_out_of_a_gct_file(tmp_path):
    rows = ["#1.2", "3\t2", "Name\tDescription\ta\tb", "age\t\t61\t47", "TP53\t\t1\t2", "MYC\t\t3\t4"]
    (tmp_path / "x.gct").write_text("\n".join(rows))
    adata = read(tmp_path / "x.gct", annotations="age")
    assert list(adata.var_names) == ["TP53", "MYC"] and list(adata.obs["age"]) == [61, 47]


def test_an_incomplete_10x_folder_is_refused(tmp_path):
    write_tenx(tmp_path)
    (tmp_path / "barcodes.tsv").write_text("T0\n")
    with pytest.raises(ValueError, match="6 cells and 61 genes, but 1 barcodes"):
        read(tmp_path)
    (tmp_path / "features.tsv").unlink()
    with pytest.raises(ValueError, match=r"no features\.tsv beside it"):
        read(tmp_path)


def test_cell_rangers_folder_and_h5(tmp_path):
    matrix = sparse.csc_array(COUNTS.to_numpy())
    scipy_io.mmwrite(tmp_path / "matrix.mtx", matrix)
    (tmp_path / "genes.tsv").write_text("".join(f"id{gene}\t{gene}\n" for gene in GENES))
    (tmp_path / "barcodes.tsv").write_text("\n".join(COUNTS))
    assert_counts(read(tmp_path))
    with h5py.File(tmp_path / "cells.h5", "w") as file:
        texts = {"barcodes": list(COUNTS), "genes": GENES, "gene_names": GENES}
        arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}
        for name, values in (arrays | {name: np.array(text, "S") for name, text in texts.items()}).items():
            file[f"GRCh38/{name}"] = values
    assert_counts(read(tmp_path / "cells.h5"))


@pytest.mark.parametrize(
    ("name", "advice"), [("x.loom", "read_loom"), ("x.gctx", "gctx2gct"), ("x.CEL", "rma")]
)
def test_an_unsupported_format_is_named_with_its_way_out(saved, name, advice):
    with pytest.raises(ValueError, match=advice) as caught:
        read(saved(b"\x89HDF\0\1", name))
    assert "truncated" not in str(caught.value)


def test_gct_has_a_code_for_missing_values(saved):
    adata = read(saved("#1.3\n2\t2\t0\t1\nid\ta\tb\ndose\t-666\t5\ng1\t1.5\t2\ng2\t3\t4\n", "x.gct"))
    assert adata.obs["dose"].isna().tolist() == [True, False]


def test_treeview_annotations_end_at_the_weights(saved):
    text = "GID\tUID\tNAME\tGWEIGHT\ta\tb\nAID\t\t\t\tA0\tA1\ndose\t\t\t\t5\t9\n"
    text += "EWEIGHT\t\t\t\t1\t1\nG0\tg1\tone\t1\t2\t3\n"
    adata = read(saved(text, "x.cdt"))
    assert adata.X.tolist() == [[2], [3]] and adata.obs["dose"].tolist() == [5, 9]


SERIES = (
    '!Series_title\t"x"\n!Sample_title\t"T0"\t"T1"\n!Sample_geo_accession\t"GSM1"\t"GSM2"\n'
    '!Sample_status\t"Public"\t"Public"\n!Sample_characteristics_ch1\t"status: dead"\t"status: alive"\n'
    '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n{}!series_matrix_table_end\n'
)


def test_a_characteristic_outranks_geos_own_field_in_the_data_and_as_a_sheet(saved):
    as_data = read(saved(SERIES.format("g1\t1\t2\n")))
    as_sheet = read(saved(COUNTS[["T0", "T1"]].to_csv()), samples=saved(SERIES.format(""), "series.txt"))
    assert as_data.obs["status"].tolist() == as_sheet.obs["status"].tolist() == ["dead", "alive"]


@pytest.mark.parametrize(
    ("sample", "listed"),
    [
        ("TCGA-AB-100{}-01A-11R-A00Z-07", "TCGA-AB-100{}"),
        ("/data/bams/S{}.sorted.bam", "S{}"),
        ("P{}", "P{}_RNA"),
        ("star/S{}Aligned.sortedByCoord.out.bam", "S{}"),
        ("bam/10{}.bam", "10{}"),
    ],
)
def test_a_sheet_may_name_the_patient_or_the_sample_inside_a_longer_id(saved, sample, listed):
    sheet = "id,age\n" + "".join(f"{listed.format(number)},{50 + number}\n" for number in range(5, -1, -1))
    table = COUNTS.set_axis(map(sample.format, range(6)), axis=1)
    assert read(saved(table.to_csv()), samples=saved(sheet, "s.csv")).obs["age"].tolist() == list(
        range(50, 56)
    )


def test_a_sheet_of_patients_is_joined_through_the_sheet_of_samples(saved):
    patients = saved("patient,age\nAnn,50\nBo,60\nCy,70\n", "patients.csv")
    samples = saved("sample,patient\nT0,Cy\nT1,Cy\nT2,Ann\nT3,Bo\nT4,Bo\nT5,Ann\n", "samples.csv")
    assert read(saved(COUNTS.to_csv()), samples=[patients, samples]).obs["age"].tolist() == [
        70,
        70,
        50,
        60,
        60,
        50,
    ]


def test_repeated_rows_of_a_sheet_are_combined(saved):
    sheet = saved("id,age,dose,drug\nT0,50,1,b\nT0,50,2,a\nT1,60,3,a\n", "s.csv")
    with pytest.warns(UserWarning, match="several rows for 'T0'"):
        obs = hb.read(saved(COUNTS[["T0", "T1"]].to_csv()), samples=sheet).obs
    assert obs["age"].tolist() == [50, 60] and obs["drug"].tolist() == ["a; b", "a"]
    assert obs["dose"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        "gene,S1,S2\nTP53,1,2\nMYC,3,4\nAID,5,6\nBCL6,7,8\n",
        "gene,time_0,time_2,time_4,time_8\nTP53,0,1.5,2.1,0.3\nMYC,0,-0.5,1.2,0.7\n",
        "gene,ctrl,a,b,c\nTP53,1,1.5,2.1,0.3\nMYC,1,0.5,1.2,0.7\n",
        "gene,first,second\nTP53,1,2\nMYC,3,4\n",
        "gene,MM1S,MM1S_LEN,H929,H929_LEN\nTP53,1,2,3,4\nMYC,3,4,5,6\n",
        COUNTS.to_csv() + "tdTomato,90,0,80,0,70,0\n",
        (COUNTS / 7).to_csv() + "Cre,0,0,0,0,0,0\n",
        COUNTS.assign(NTC=np.arange(60) % 2).to_csv(),
    ],
)
def test_a_clean_table_with_unusual_names_is_read_whole(saved, text):
    np.testing.assert_allclose(read(path := saved(text)).X.T, pd.read_csv(path, index_col=0))


def test_a_first_row_that_breaks_the_pattern_of_the_ids_is_in_doubt(saved):
    with pytest.raises(ValueError, match="'Ki67' is not named like the other genes"):
        read(saved(COUNTS.to_csv().replace("\n", "\nKi67,40,90,20,70,50,30\n", 1)))


def test_a_copy_on_another_scale_is_told_by_its_values(saved):
    both = pd.concat([(COUNTS + 0.5).add_suffix(".foo"), (COUNTS * 9.1 + 0.5).add_suffix(".bar")], axis=1)
    with pytest.raises(ValueError, match="repeat the others on another scale"):
        read(saved(both.to_csv()))


def test_a_folder_loses_no_sample_and_mixes_no_strands(tmp_path):
    for name, sample in zip(("T0.counts.txt", "T1.txt", "T2_htseq.out"), COUNTS, strict=False):
        (tmp_path / name).write_text(tsv(False, count=COUNTS[sample]))
    (tmp_path / "samples.csv").write_text("id,age\nT0,50\n")
    assert read(tmp_path).n_obs == 3
    for sample, counts in COUNTS.items():
        forward = counts // (2 if sample == "T0" else 50)
        text = TALLIES + tsv(False, both=counts, forward=forward, reverse=counts - forward)
        (tmp_path / f"{sample}.ReadsPerGene.out.tab").write_text(text)
    assert_counts(read(tmp_path))


def test_a_filtered_parquet_file_keeps_its_gene_ids(tmp_path):
    COUNTS.reset_index().set_axis(np.arange(60) * 2).to_parquet(tmp_path / "x.parquet")
    assert_counts(read(tmp_path / "x.parquet"))


def test_a_part_of_a_name_is_not_looked_for_in_the_stage(saved):
    table = saved("gene,01_T1,01_T2,02_T1,02_T2\nTP53,1,2,3,4\n")
    with pytest.raises(ValueError, match="no column lists the samples"):
        read(table, samples=saved("patient,age,stage\n01,50,T2\n02,60,T1\n", "s.csv"))


def test_numbered_patients_are_not_taken_for_numbered_samples(saved):
    patients = saved("PATIENT_ID,age\n1,51\n2,52\n3,53\n", "p.csv")
    samples = saved("SAMPLE_ID,PATIENT_ID\n1,3\n2,1\n3,2\n", "s.csv")
    for sheets in ([patients, samples], [samples, patients]):
        assert read(saved("gene,1,2,3\nTP53,1.5,2,3\nMYC,4,5,6\n"), samples=sheets).obs["age"].tolist() == [
            53,
            51,
            52,
        ]


def test_sheets_of_different_samples_complete_each_other(saved):
    sheets = [saved("id,age\nT0,50\n", "a.csv"), saved("id,age\nT1,60\n", "b.csv")]
    assert read(saved(COUNTS[["T0", "T1"]].to_csv()), samples=sheets).obs.to_dict("list") == {"age": [50, 60]}
