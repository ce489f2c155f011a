"""Formats that fix where a table's parts are: GCT, RES, PCL, CDT, GEO's and NanoString's."""

from collections import Counter

from ._grid import HEAD, Grid, Layout, trimmed
from ._numbers import is_number


def fixed_layout(grid: Grid, suffix: str) -> Layout | None:
    """The layout of a file that is in one of these formats, by its first lines or its extension."""
    starts = [row[:30].lstrip(b'" ').lower() for row in grid.rows[:HEAD]]
    if starts[0].startswith(b"^"):
        return _soft(grid)
    if is_series_matrix(grid):
        return _geo(grid)
    if starts[0].startswith(b"file attributes"):
        return _ncounter(grid)
    for row, start in enumerate(starts[:10]):
        if start.startswith(b"#1.") and trimmed(grid.cells(row)) in (["#1.2"], ["#1.3"]):
            return _gct(grid, row)
    if suffix == ".gct":
        raise ValueError(f"{grid.place(0)} should be #1.2 or #1.3, the version of the GCT format.")
    header = [cell.upper() for cell in grid.cells(0)]
    if suffix == ".res" or (header[:2] == ["DESCRIPTION", "ACCESSION"] and header[3:4] == [""]):
        return _res(grid)
    marks = {start.split(grid.separator.encode())[0].strip(b'" ') for start in starts}
    if (
        "GWEIGHT" in header[1:]
        or b"eweight" in marks
        or (len(grid) > 1 and grid.cells(1)[0] == "AID" and not any(map(is_number, grid.cells(1))))
        or (suffix in (".pcl", ".cdt") and {"NAME", "GID"} & set(header))
    ):
        return _eisen(grid)
    return None


def is_series_matrix(grid: Grid) -> bool:
    return any(
        row[:30].lstrip(b'" ').lower().startswith((b"!series_", b"!sample_")) for row in grid.rows[:HEAD]
    )


def series_fields(grid: Grid) -> list[tuple[str, list[str]]]:
    """What a GEO series matrix says of its samples. Each list of cells starts with an empty one."""
    rows = [row for row, line in enumerate(grid.rows) if line.lstrip(b'"').startswith(b"!Sample_")]
    width = max((len(trimmed(grid.cells(row))) for row in rows), default=0)
    return _geo_fields([grid.fitted(row, width) for row in rows], width)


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
        missing_code=None if is_old else -666,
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
    """PCL, and CDT, which adds the tree's node names. Columns up to GWEIGHT and rows up to EWEIGHT are annotations."""
    header = trimmed(grid.cells(0))
    names = [cell.upper() for cell in header]
    id_column = int(names[0] == "GID")
    # Without those marks, the ID is followed by one column of names, and the header by the tree's node names.
    n_fields = 1 + max(
        id_column + _has_text(grid, id_column + 1),
        *(at for at, name in enumerate(names) if name in ("NAME", "GWEIGHT", "GORDER")),
        0,
    )
    if n_fields >= len(header):
        raise ValueError(f"{grid.place(0)} names no samples.{grid.truncation}")
    marked = (
        row
        for row in range(min(len(grid), HEAD))
        if grid.cells(row)[0].upper() in ("EWEIGHT", "EORDER")
        or (row == 1 and grid.cells(row)[0].upper() == "AID")
    )
    first = 1 + max(marked, default=0)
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


def _has_text(grid: Grid, column: int) -> bool:
    """Whether a column holds no numbers, judging by the last row."""
    return not any(map(is_number, grid.cells(-1)[column : column + 1]))


def _soft(grid: Grid) -> Layout:
    """A GEO DataSet in the SOFT format: subsets of the samples, then the table between two marker lines."""
    marks = {line.strip(): row for row, line in enumerate(grid.rows) if line.startswith(b"!dataset_table_")}
    if (begin := marks.get(b"!dataset_table_begin")) is None:
        raise ValueError(
            "this is a SOFT file of a GEO series, sample or platform. Download the series matrix instead, or convert "
            "it in R: saveRDS(GEOquery::getGEO(accession), 'data.rds')."
        )
    if (end := marks.get(b"!dataset_table_end")) is None:
        raise ValueError(
            f"there is no !dataset_table_end up to the last line, {grid.numbers[-1]}. The file may be truncated."
        )
    header, fields, subset = trimmed(grid.cells(begin + 1)), dict[str, list[str]](), {}
    for line in grid.rows[:begin]:
        name, _, subset[name] = line.decode().partition(" = ")
        if name == "!subset_type":
            cells = fields.setdefault(subset[name], [""] * len(header))
            for at in (
                at
                for at, sample in enumerate(header)
                if sample in subset.get("!subset_sample_id", "").split(",")
            ):
                cells[at] = subset.get("!subset_description", "")
    values = [at for at, name in enumerate(header) if name.startswith("GSM")]
    annotations = [at for at in range(1, len(header)) if at not in values]
    return Layout("GEO SOFT", header, range(begin + 2, end), values, 0, annotations, list(fields.items()))


def _ncounter(grid: Grid) -> Layout:
    """What NanoString's RCC Collector and nSolver export: rows about each lane, then the probes' counts."""
    rows = {grid.cells(row)[0].casefold(): row for row in reversed(range(min(len(grid), HEAD)))}
    if "code class" not in rows:
        raise ValueError(f"this NanoString export has no row 'Code Class' above its counts.{grid.truncation}")
    own, names = (
        trimmed(grid.cells(rows["code class"])),
        grid.cells(rows.get("sample id", rows.get("file name", 0))),
    )
    header = [*own[:3], *trimmed(names)[3:]]
    about = (grid.cells(row) for row in range(rows["code class"]))
    fields = [(cells[0], cells + [""] * len(header)) for cells in about if any(cells[3:]) and cells != names]
    body = range(rows["code class"] + 1, len(grid))
    return Layout("NanoString", header, body, range(3, len(header)), 1, [0, 2], fields)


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
    return Layout(
        "GEO series matrix",
        header,
        range(begin + 2, end),
        values=range(1, len(header)),
        id_column=0,
        column_annotations=[(name, cells + [""] * len(header)) for name, cells in series_fields(grid)],
    )


def _geo_fields(rows: list[list[str]], width: int) -> list[tuple[str, list[str]]]:
    """A column for each characteristic, whose name is in the cell, since samples list theirs in any order.

    One of GEO's own fields that has the same name, such as "status", gives way.
    """
    fields: dict[str, list[str]] = {}
    seen: Counter[str] = Counter()
    characteristics = {
        cell.partition(":")[0]
        for cells in rows
        if "characteristics" in cells[0]
        for cell in cells
        if ":" in cell
    }
    for cells in rows:
        name = cells[0].removeprefix("!Sample_")
        name = f"geo_{name}" if name in characteristics else name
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
