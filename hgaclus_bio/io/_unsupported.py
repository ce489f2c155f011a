"""Formats that are not read, each with the way to convert it."""

_ALIGN = "Count them first, with STAR, salmon or featureCounts, and read those files."
_AS_CSV = "Export the table as CSV."

UNSUPPORTED = {
    ".cls": "this holds no expression values, but classes: give it as samples= (--samples).",
    ".gmt": "this holds no expression values, but gene sets: read it with io.read_gmt.",
    ".loom": "this is a loom file. Read it with scanpy.read_loom, and save it as h5ad.",
    ".gctx": "this is a GCTX file. Convert it to GCT with cmapPy's gctx2gct.",
    ".h5seurat": "this is an h5Seurat file. Convert it in R: SeuratDisk::Convert(file, dest = 'h5ad').",
    ".qs": "this is a file of R's qs package. Convert it in R: saveRDS(qs::qread(file), 'data.rds').",
    ".cel": "this is one raw Affymetrix array. Normalise them all in R, with oligo::rma, and save that with saveRDS.",
    ".idat": "this is one raw Illumina array. Read all of them in R, with minfi or limma, and save that with saveRDS.",
    ".rcc": "this is one NanoString RCC file. Export the counts of all of them from nSolver as CSV.",
    **dict.fromkeys((".bam", ".cram", ".sam"), f"this file holds aligned reads. {_ALIGN}"),
    **dict.fromkeys((".fastq", ".fq"), f"this is a FASTQ file of reads. {_ALIGN}"),
    **dict.fromkeys(
        (".tar", ".tgz", ".7z", ".rar"), "this is an archive. Unpack it, and read the file or folder in it."
    ),
    **dict.fromkeys((".pkl", ".pickle"), f"this is a Python pickle. {_AS_CSV}"),
    **dict.fromkeys(
        (".npy", ".npz"),
        "this is a NumPy file. Load it, wrap it in an AnnData object, and save that as h5ad.",
    ),
    **{
        ending: f"this is {kind} file. {_AS_CSV}"
        for ending, kind in {
            ".mat": "a MATLAB",
            ".sav": "an SPSS",
            ".dta": "a Stata",
            ".sas7bdat": "a SAS",
            ".feather": "a Feather",
            ".json": "a JSON",
            ".xml": "an XML",
            ".pdf": "a PDF",
            ".docx": "a Word",
        }.items()
    },
}
