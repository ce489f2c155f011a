"""The layouts of GEO's series matrices and DataSets, and what they say about their samples."""

from collections import Counter

from ._grid import Grid, Layout, padded, trimmed


def is_series_matrix(grid: Grid) -> bool:
    return any(start.startswith((b"!series_", b"!sample_")) for start in grid.row_starts())


def series_layout(grid: Grid) -> Layout:
    """Lines of ``!Series_`` and ``!Sample_`` fields, then the table between two marker lines."""
    markers = {
        grid.cells(row)[0].lower(): row
        for row, line in enumerate(grid.rows)
        if b"!series_matrix" in line[:16].lower()
    }
    begin, end = markers.get("!series_matrix_table_begin"), markers.get("!series_matrix_table_end")
    if begin is None or end is None:
        raise _missing_marker(grid, f"!series_matrix_table_{'begin' if begin is None else 'end'}")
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
        column_annotations=[
            (name, padded(cells, len(header))) for name, cells in _sample_fields(grid).items()
        ],
    )


def series_as_sheet(series: Grid) -> Grid:
    """The fields of a series matrix as a sample sheet: a header, then a row for each sample."""
    fields = _sample_fields(series)
    samples = zip(*(cells[1:] for cells in fields.values()), strict=True)
    rows = ["\t".join(map(_quoted, cells)).encode() for cells in [list(fields), *samples]]
    return Grid(rows, list(range(len(rows))), "\t", unit="sample")


def soft_layout(grid: Grid) -> Layout:
    """A GEO DataSet in the SOFT format: subsets of the samples, then the table between two marker lines."""
    markers = {line.strip(): row for row, line in enumerate(grid.rows) if line.startswith(b"!dataset_table_")}
    if (begin := markers.get(b"!dataset_table_begin")) is None:
        raise ValueError(
            "this is a SOFT file of a GEO series, sample or platform. Download the series matrix instead, or convert "
            "it in R: saveRDS(GEOquery::getGEO(accession), 'data.rds')."
        )
    if (end := markers.get(b"!dataset_table_end")) is None:
        raise _missing_marker(grid, "!dataset_table_end")
    header = trimmed(grid.cells(begin + 1))
    values = [at for at, name in enumerate(header) if name.startswith("GSM")]
    return Layout(
        "GEO SOFT",
        header,
        range(begin + 2, end),
        values=values,
        id_column=0,
        row_annotations=[at for at in range(1, len(header)) if at not in values],
        column_annotations=list(_subsets(grid.rows[:begin], header).items()),
    )


def _subsets(lines: list[bytes], header: list[str]) -> dict[str, list[str]]:
    """For each type of subset, such as "disease state", the description of the subset that each column is in."""
    fields: dict[str, list[str]] = {}
    latest: dict[str, str] = {}
    for line in lines:
        key, _, value = line.decode().partition(" = ")
        latest[key] = value
        if key == "!subset_type":  # It follows the subset's description and samples.
            cells = fields.setdefault(value, [""] * len(header))
            members = latest.get("!subset_sample_id", "").split(",")
            for at, sample in enumerate(header):
                if sample in members:
                    cells[at] = latest.get("!subset_description", "")
    return fields


def _sample_fields(grid: Grid) -> dict[str, list[str]]:
    """The ``!Sample_`` lines of a series matrix by name. Each list starts with an empty cell, for the ID column.

    A characteristic is named in each cell, as in "age: 54", since samples list theirs in any order. Each becomes a
    field. If one of GEO's own fields has the same name, such as "status", that gets the prefix "geo_".
    """
    positions = [row for row, line in enumerate(grid.rows) if line.lstrip(b'"').startswith(b"!Sample_")]
    width = max((len(trimmed(grid.cells(row))) for row in positions), default=0)
    rows = [grid.exact_cells(row, width) for row in positions]
    described = (cell for cells in rows if "characteristics" in cells[0] for cell in cells)
    characteristics = {cell.partition(":")[0] for cell in described if ":" in cell}

    fields: dict[str, list[str]] = {}
    times_seen: Counter[str] = Counter()
    for cells in rows:
        name = cells[0].removeprefix("!Sample_")
        name = f"geo_{name}" if name in characteristics else name
        times_seen[name] += 1
        numbered_name = name if times_seen[name] == 1 else f"{name}_{times_seen[name]}"
        for at, cell in enumerate(cells[1:], 1):
            if not cell:
                continue
            key, value = numbered_name, cell
            if name.startswith("characteristics") and ":" in cell:
                key, value = cell.split(":", 1)
                key += "_ch2" if name.endswith("ch2") else ""
            if key not in fields:
                fields[key] = [""] * width
            earlier = fields[key][at]
            fields[key][at] = f"{earlier}; {value.strip()}" if earlier else value.strip()
    return fields


def _missing_marker(grid: Grid, marker: str) -> ValueError:
    return ValueError(
        f"there is no {marker} up to the last line, {grid.line_numbers[-1]}. The file may be truncated."
    )


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
