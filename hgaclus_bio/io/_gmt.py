"""Gene sets in the GMT format."""

from pathlib import Path

from ._cells import clean
from ._files import errors_name_file, read_text
from ._grid import Grid
from ._output import StrPath


def read_gmt(path: StrPath) -> dict[str, list[str]]:
    """Read gene sets: on each line a name, a description and the genes, separated by tabs.

    Parameters
    ----------
    path
        A GMT file, compressed or not.

    Returns
    -------
    Each set's genes by its name, in the file's order and without repeats.
    """
    path = Path(path).expanduser()
    sets: dict[str, list[str]] = {}
    with errors_name_file(path):
        lines = read_text(path).splitlines()
        grid = Grid(lines, list(range(1, len(lines) + 1)), "\t")
        for row in range(len(grid)):
            cells = [clean(cell) for cell in grid.cells(row)]
            if not any(cells) or (cells[0].startswith("#") and not any(cells[2:])):
                continue
            if len(cells) < 2 or not cells[0]:
                raise ValueError(
                    f"{grid.place(row)} should have a name, a description and genes, separated by tabs, "
                    f"not {cells[0][:60]!r}."
                )
            genes = list(dict.fromkeys(filter(None, cells[2:])))
            if set(sets.setdefault(cells[0], genes)) != set(genes):
                raise ValueError(
                    f"{grid.place(row)} gives other genes to the set {cells[0]!r}. Rename one of the two."
                )
        if not any(sets.values()):
            raise ValueError("there is no gene set with a gene in it.")
    return sets
