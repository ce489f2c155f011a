"""Formats that fix where a table's parts are: GCT, RES, PCL, CDT and GEO series matrices."""

from collections import Counter

from ._grid import HEAD, Grid, Layout, trimmed


def fixed_layout(grid: Grid, suffix: str) -> Layout | None:
    """The layout of a file that is in one of these formats, by its first lines or its extension."""
    starts = [row[:30].lstrip(b'" ').lower() for row in grid.rows[:HEAD]]
    if any(start.startswith((b"!series_", b"!sample_")) for start in starts):
        return _geo(grid)
    for row, start in enumerate(starts[:10]):
        if start.startswith(b"#1.") and trimmed(grid.cells(row)) in (["#1.2"], ["#1.3"]):
            return _gct(grid, row)
    if suffix == ".gct":
        raise ValueError(f"{grid.place(0)} should be #1.2 or #1.3, the version of the GCT format.")
    header = [cell.upper() for cell in grid.cells(0)]
    if suffix == ".res" or (header[:2] == ["DESCRIPTION", "ACCESSION"] and header[3:4] == [""]):
        return _res(grid)
    if header[0] == "GID" or "GWEIGHT" in header[1:] or (suffix in (".pcl", ".cdt") and "NAME" in header):
        return _eisen(grid)
    return None


def _gct(grid: Grid, version: int) -> Layout:
    """A version, the sizes, a header, rows of sample annotations (1.3 only), then a row for each gene."""
    _require_rows(grid, version + 3)
    is_old = grid.cells(version)[0] == "#1.2"
    sizes = _counts(grid, version + 1, (2,) if is_old else (2, 4))
    n_genes, n_samples, n_gene_fields, n_sample_fields = [*sizes, int(is_old), 0][:4]
    width = 1 + n_gene_fields + n_samples
    header = grid.fitted(version + 2, width)
    first = version + 3 + n_sample_fields
    body = _declared(grid, first, n_genes, version + 1)
    fields = [grid.fitted(row, width) for row in range(version + 3, first)]
    return Layout(
        "GCT 1.2" if is_old else "GCT 1.3",
        header,
        body,
        values=range(1 + n_gene_fields, width),
        id_column=0,
        row_annotations=range(1, 1 + n_gene_fields),
        column_annotations=[(cells[0], cells) for cells in fields],
        no_annotation="" if is_old else "-666",
    )


def _res(grid: Grid) -> Layout:
    """A header, the samples' descriptions, the number of genes, then a value and a call for each sample."""
    _require_rows(grid, 3)
    header = [*trimmed(grid.cells(0)), ""]
    # An empty line of descriptions has gone with the other blank lines.
    count = 1 if len(trimmed(grid.cells(1))) == 1 and grid.cells(1)[0].isdigit() else 2
    body = _declared(grid, count + 1, _counts(grid, count, (1,))[0], count)
    described = grid.cells(1) if count == 2 else []
    if any(described[1::2]):  # GenePattern writes them one column to the left of their samples.
        described = ["", *described]
    return Layout(
        "RES",
        header,
        body,
        values=range(2, len(header), 2),
        id_column=1,
        row_annotations=[0],
        column_annotations=[("description", described + [""] * len(header))] if described else [],
    )


def _eisen(grid: Grid) -> Layout:
    """PCL, and CDT, which adds the tree's node names as the column GID and the row AID."""
    header = trimmed(grid.cells(0))
    names = [cell.upper() for cell in header]
    id_column = int(names[0] == "GID")
    n_fields = 1 + max(
        at for at, name in enumerate(names) if at == id_column or name in ("GID", "NAME", "GWEIGHT", "GORDER")
    )
    if n_fields <= id_column:
        raise ValueError(f"{grid.place(0)} names no samples. The file may be truncated.")
    first = 1
    while first < len(grid) and grid.cells(first)[0].upper() in ("AID", "EWEIGHT", "EORDER"):
        first += 1
    fields = [grid.fitted(row, len(header)) for row in range(1, first)]
    return Layout(
        "CDT" if id_column or any(cells[0] == "AID" for cells in fields) else "PCL",
        header,
        range(first, len(grid)),
        values=range(n_fields, len(header)),
        id_column=id_column,
        row_annotations=[at for at in range(n_fields) if at != id_column],
        column_annotations=[(cells[0], cells) for cells in fields],
    )


def _geo(grid: Grid) -> Layout:
    """Lines of ``!Series_`` and ``!Sample_`` fields, then the table between two marker lines."""
    marks = {
        grid.cells(row)[0].lower(): row
        for row, line in enumerate(grid.rows)
        if b"!series_matrix" in line[:16].lower()
    }
    begin, end = marks.get("!series_matrix_table_begin"), marks.get("!series_matrix_table_end")
    if begin is None or end is None:
        missing = "begin" if begin is None else "end"
        raise ValueError(
            f"there is no !series_matrix_table_{missing} up to the last line, {grid.numbers[-1]}. "
            "The file may be truncated."
        )
    if end <= begin + 2:
        raise ValueError(
            f"the series matrix has an empty table at {grid.place(begin)}. For sequencing studies, GEO keeps "
            "the expression values in the series' supplementary files: read one of those."
        )
    header = trimmed(grid.cells(begin + 1))
    rows = [row for row in range(begin) if grid.cells(row)[0].startswith("!Sample_")]
    return Layout(
        "GEO series matrix",
        header,
        range(begin + 2, end),
        values=range(1, len(header)),
        id_column=0,
        column_annotations=_geo_fields([grid.fitted(row, len(header)) for row in rows], len(header)),
    )


def _geo_fields(rows: list[list[str]], width: int) -> list[tuple[str, list[str]]]:
    """A column for each characteristic, whose name is in the cell, since samples list theirs in any order."""
    fields: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    for cells in rows:
        name = cells[0].removeprefix("!Sample_")
        seen[name] += 1
        own_name = name if seen[name] == 1 else f"{name}_{seen[name]}"
        for at, cell in enumerate(cells):
            key, colon, value = cell.partition(":")
            if not (colon and name.startswith("characteristics")):
                key, value = own_name, cell
            elif name.endswith("ch2"):
                key = f"{key}_ch2"
            if at and cell:
                column = fields.get(key) or fields.setdefault(key, [""] * width)
                column[at] = f"{column[at]}; {value.strip()}" if column[at] else value.strip()
    return list(fields.items())


def _require_rows(grid: Grid, count: int) -> None:
    if len(grid) < count:
        raise ValueError(f"the file ends at {grid.place(-1)}, before its table. It may be truncated.")


def _counts(grid: Grid, row: int, lengths: tuple[int, ...]) -> list[int]:
    cells = " ".join(grid.cells(row)).split()
    if len(cells) not in lengths or not all(cell.isdecimal() and len(cell) < 12 for cell in cells):
        raise ValueError(
            f"{grid.place(row)} should give the size of the table, not {' '.join(cells)[:60]!r}."
        )
    return [int(cell) for cell in cells]


def _declared(grid: Grid, first: int, n_genes: int, declaration: int) -> range:
    body = range(first, len(grid))
    if len(body) != n_genes or not body:
        raise ValueError(
            f"{grid.place(declaration)} declares {n_genes} genes, but {len(body)} follow, up to {grid.place(-1)}."
            + (" The file may be truncated." if len(body) < n_genes else "")
        )
    return body
