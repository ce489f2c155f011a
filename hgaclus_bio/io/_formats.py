"""Recognise a named format, and give the layouts of GCT, RES, PCL, CDT and NanoString's. GEO's are in `_geo`."""

from ._geo import is_series_matrix, series_layout, soft_layout
from ._grid import MAX_HEADER_ROWS, Grid, Layout, padded, trimmed
from ._numbers import is_number, is_size

_GCT_VERSION_ROWS = 10
"""How far down the version line is looked for."""
_GCT_MISSING = -666
_NANOSTRING_FIELDS = 3
"""The columns before the counts: a probe's code class, name and accession."""


def fixed_layout(grid: Grid, suffix: str) -> Layout | None:
    """The layout of a file in a named format, recognised by its first lines or its extension; else None."""
    starts = grid.row_starts()
    if starts[0].startswith(b"^"):
        return soft_layout(grid)
    if is_series_matrix(grid):
        return series_layout(grid)
    if starts[0].startswith(b"file attributes"):
        return _nanostring(grid)
    for row, start in enumerate(starts[:_GCT_VERSION_ROWS]):
        if start.startswith(b"#1.") and trimmed(grid.cells(row)) in (["#1.2"], ["#1.3"]):
            return _gct(grid, row)
    if suffix == ".gct":
        raise ValueError(f"{grid.place(0)} should be #1.2 or #1.3, the version of the GCT format.")
    header = [cell.upper() for cell in grid.cells(0)]
    # In RES, each sample's name is followed by an unnamed column of calls.
    if suffix == ".res" or (header[:2] == ["DESCRIPTION", "ACCESSION"] and header[3:4] == [""]):
        return _res(grid)
    if _is_pcl_or_cdt(grid, header, suffix):
        return _pcl_or_cdt(grid)
    return None


def _is_pcl_or_cdt(grid: Grid, header: list[str], suffix: str) -> bool:
    first_cells = {start.split(grid.separator.encode())[0].strip(b'" ') for start in grid.row_starts()}
    has_weights = "GWEIGHT" in header[1:] or b"eweight" in first_cells
    # AID is also a gene, but a gene's row holds numbers.
    has_array_ids = len(grid) > 1 and grid.cells(1)[0] == "AID" and not any(map(is_number, grid.cells(1)))
    is_named_so = suffix in (".pcl", ".cdt") and ("NAME" in header or "GID" in header)
    return has_weights or has_array_ids or is_named_so


def _gct(grid: Grid, version_row: int) -> Layout:
    """A version, the sizes, a header, rows of sample annotations (1.3 only), then a row for each gene."""
    _require_rows(grid, version_row + 3)
    is_1_2 = grid.cells(version_row)[0] == "#1.2"
    sizes = _declared_sizes(grid, version_row + 1, (2,) if is_1_2 else (2, 4))
    n_genes, n_samples = sizes[:2]
    # Without counts of fields, version 1.2 has its column of descriptions and version 1.3 has nothing.
    n_gene_fields, n_sample_fields = sizes[2:] or (1 if is_1_2 else 0, 0)
    width = 1 + n_gene_fields + n_samples
    header = grid.exact_cells(version_row + 2, width)
    first = version_row + 3 + n_sample_fields
    body = _declared_body(grid, first, n_genes, version_row + 1)
    fields = [grid.exact_cells(row, width) for row in range(version_row + 3, first)]
    return Layout(
        "GCT 1.2" if is_1_2 else "GCT 1.3",
        header,
        body,
        values=range(1 + n_gene_fields, width),
        id_column=0,
        row_annotations=range(1, 1 + n_gene_fields),
        column_annotations=[(cells[0], cells) for cells in fields],
        missing_code=None if is_1_2 else _GCT_MISSING,
    )


def _res(grid: Grid) -> Layout:
    """A header, the samples' descriptions, the number of genes, then a value and a call for each sample."""
    _require_rows(grid, 3)
    header = [*trimmed(grid.cells(0)), ""]
    # An empty line of descriptions was dropped with the other blank lines.
    has_descriptions = not (len(trimmed(grid.cells(1))) == 1 and grid.cells(1)[0].isdigit())
    size_row = 2 if has_descriptions else 1
    (n_genes,) = _declared_sizes(grid, size_row, (1,))
    body = _declared_body(grid, size_row + 1, n_genes, size_row)
    described = grid.cells(1) if has_descriptions else []
    if any(described[1::2]):  # GenePattern writes them one column to the left of their samples.
        described = ["", *described]
    return Layout(
        "RES",
        header,
        body,
        values=range(2, len(header), 2),
        id_column=1,
        row_annotations=[0],
        column_annotations=[("description", padded(described, len(header)))] if described else [],
    )


def _pcl_or_cdt(grid: Grid) -> Layout:
    """PCL, and CDT, which adds the tree's node names. Columns up to GWEIGHT and rows up to EWEIGHT are annotations."""
    header = trimmed(grid.cells(0))
    names = [cell.upper() for cell in header]
    id_column = 1 if names[0] == "GID" else 0
    # Even without GWEIGHT, the ID may be followed by a column of names.
    last_field = id_column + 1 if _has_text(grid, id_column + 1) else id_column
    marked_columns = [at for at, name in enumerate(names) if name in ("NAME", "GWEIGHT", "GORDER")]
    n_fields = 1 + max([last_field, *marked_columns])
    if n_fields >= len(header):
        raise ValueError(f"{grid.place(0)} names no samples.{grid.truncation_hint}")
    first_gene = 1
    for row in range(min(len(grid), MAX_HEADER_ROWS)):
        name = grid.cells(row)[0].upper()
        if name in ("EWEIGHT", "EORDER") or (name == "AID" and row == 1):
            first_gene = row + 1
    fields = [grid.exact_cells(row, len(header)) for row in range(1, first_gene)]
    return Layout(
        "CDT" if id_column or any(cells[0] == "AID" for cells in fields) else "PCL",
        header,
        range(first_gene, len(grid)),
        values=range(n_fields, len(header)),
        id_column=id_column,
        row_annotations=[at for at in range(n_fields) if at != id_column],
        column_annotations=[(cells[0], cells) for cells in fields],
    )


def _has_text(grid: Grid, column: int) -> bool:
    """Whether a column holds no numbers, judging by the last row."""
    return not any(map(is_number, grid.cells(-1)[column : column + 1]))


def _nanostring(grid: Grid) -> Layout:
    """What NanoString's RCC Collector and nSolver export: rows about each lane, then the probes' counts."""
    row_of: dict[str, int] = {}
    for row in range(min(len(grid), MAX_HEADER_ROWS)):
        row_of.setdefault(grid.cells(row)[0].casefold(), row)
    if (top := row_of.get("code class")) is None:
        raise ValueError(
            f"this NanoString export has no row 'Code Class' above its counts.{grid.truncation_hint}"
        )
    samples = grid.cells(row_of.get("sample id", row_of.get("file name", 0)))
    header = trimmed(grid.cells(top))[:_NANOSTRING_FIELDS] + trimmed(samples)[_NANOSTRING_FIELDS:]
    lanes = [
        cells for cells in map(grid.cells, range(top)) if any(cells[_NANOSTRING_FIELDS:]) and cells != samples
    ]
    return Layout(
        "NanoString",
        header,
        range(top + 1, len(grid)),
        values=range(_NANOSTRING_FIELDS, len(header)),
        id_column=1,
        row_annotations=[0, 2],
        column_annotations=[(cells[0], padded(cells, len(header))) for cells in lanes],
    )


def _require_rows(grid: Grid, count: int) -> None:
    if len(grid) < count:
        raise ValueError(f"the file ends at {grid.place(-1)}, before its table. It may be truncated.")


def _declared_sizes(grid: Grid, row: int, lengths: tuple[int, ...]) -> list[int]:
    """The sizes that a row declares. There must be as many as one of `lengths`."""
    cells = " ".join(grid.cells(row)).split()
    if len(cells) not in lengths or not all(map(is_size, cells)):
        raise ValueError(
            f"{grid.place(row)} should give the size of the table, not {' '.join(cells)[:60]!r}."
        )
    return [int(cell) for cell in cells]


def _declared_body(grid: Grid, first: int, n_genes: int, declaration: int) -> range:
    """The rows from `first` on, which must be the `n_genes` that the row `declaration` announces."""
    body = range(first, len(grid))
    if len(body) != n_genes or not body:
        raise ValueError(
            f"{grid.place(declaration)} declares {n_genes} genes, but {len(body)} follow, up to {grid.place(-1)}."
            + (" The file may be truncated." if len(body) < n_genes else "")
        )
    return body
