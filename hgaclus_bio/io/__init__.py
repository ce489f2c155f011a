"""Read expression data, sample sheets and gene sets, and write results.

`read`, in `_read`, takes a file through these modules in order:

1. `_load` picks a reader by the file's extension. Then there are three ways on:

   - An object (h5ad, h5mu, zarr and Bioconductor's in `_containers`, 10x Genomics' in `_tenx`) skips to step 8.
   - A data frame or matrix from Parquet or R becomes a `Table` in `_frames`, and skips to step 6.
   - Text and workbooks take every step. So does each file of a folder that `_sample_files` then stacks.

2. `_files` unpacks and decodes the bytes.
3. `_grid`, or `_workbook`, cuts them into rows of text cells: a `Grid`.
4. `_formats`, `_geo`, `_quantities` or else `_plain` says where the header, IDs and values are: a `Layout`.
   `_quantities` also narrows it to one column for each sample.
5. `_table` parses the cells, with `_blocks`, `_numbers` and `_cells`, into a `Table`.
6. `_orientation` decides whether the genes are its rows or its columns, and `_load` makes it an AnnData object.
7. `_annotations` moves out of a plain table's values what is neither a gene nor a sample. All decisions about
   annotations are in that package, including those that steps 1 and 4 ask for.
8. `_layers` combines several files into a MuData object.
9. `_join` adds the sample sheets (`_sheet`, `_sample_ids`) and CLS files (`_cls`).

Each step records its decisions in `_notes`. `_write` saves results; `_output` makes them appear whole or not at all.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
