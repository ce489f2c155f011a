"""Results as files: AnnData, R objects, and CSV in which users' text stays text in a spreadsheet."""

import re
import warnings
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from anndata import AnnData

from .._anndata.layers import is_layered
from ..core.runtime.naming import some
from ._containers import is_r_file, read_r
from ._layers import quiet_mudata
from ._notes import Notes
from ._output import StrPath, atomic_file
from ._sheet import same_values
from ._table import Table

# Spreadsheets evaluate a cell that starts with one of these signs, unless it is a plain number.
FORMULA = r"(?![+-][\d.]+$)\s*[=+\-@].|[\t\r]"


def write(adata: AnnData, path: StrPath, *, template: StrPath | None = None) -> None:
    """Save `adata` as .h5ad, .rds or .rda, or a MuData object as .h5mu. The file appears whole or not at all.

    Parameters
    ----------
    adata
        What to save.
    path
        Where; the extension names the format.
    template
        The R file that `adata` was read from. The output is then that file's own object, of the same class and
        with nothing dropped, plus the columns of ``obs`` that are new or changed. A matrix carries them as the
        data frame ``attr(x, "hgaclus")``. Without a template, the object is made by `r.from_anndata`.
    """
    kind = Path(path).suffix.lower()
    own = ".h5mu" if is_layered(adata) else ".h5ad"
    takes_r = template is not None or own == ".h5ad"
    if kind != own and not (takes_r and is_r_file(f"x{kind}")):
        raise ValueError(f"path must end in {own}{', .rds or .rda' * takes_r}, not {str(path)!r}.")
    with atomic_file(path, inputs=[template]) as staged, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        if kind == own:
            with quiet_mudata(is_layered(adata)):
                adata.write(staged)
        elif template is None:
            from ..r._saved import Saved

            Saved.of(adata).write(staged)
        else:
            _write_over_template(adata, staged, Path(template).expanduser())


def _write_over_template(adata: AnnData, path: Path, template: Path) -> None:
    record = adata.uns.get("read", {})
    content, saved = read_r(template, record.get("table"), Notes())
    samples_in_rows = record.get("genes_in") == "columns"
    before = (
        (content.rows if samples_in_rows else content.columns) if isinstance(content, Table) else content.obs
    )
    after = adata.obs
    if list(after.index) != list(before.index):
        if not (after.index.is_unique and after.index.isin(before.index).all()):
            raise ValueError(f"The samples, {some(after.index, 3)}, are not those of {template}.")
        kept = before.loc[after.index] if before.index.is_unique else before[[]]
    else:
        kept = before
    changed = after[[name for name in after if name not in kept or not same_values(kept[name], after[name])]]
    if kept is not before:
        kinds = {"i": "Int64", "b": "boolean"}
        nullable = {name: kinds[dtype.kind] for name, dtype in changed.dtypes.items() if dtype.kind in kinds}
        changed = changed.astype(nullable).reindex(before.index)
    saved.add_columns(changed, samples_in_rows=samples_in_rows)
    saved.write(path)


def write_csv(table: pd.DataFrame, file: StrPath | TextIO, *, index: bool = True) -> None:
    """Write `table` as UTF-8 CSV, with an apostrophe before any text that a spreadsheet would evaluate.

    Parameters
    ----------
    table
        What to write.
    file
        A path or an open text stream.
    index
        Whether the index is the first column.

    Examples
    --------
    >>> import sys
    >>> write_csv(pd.DataFrame({"x": [-1.5]}, index=pd.Index(["=1+1"], name="sample")), sys.stdout)
    sample,x
    '=1+1,-1.5
    """
    safe = table.reset_index(allow_duplicates=True) if index else table.copy()
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, safe.iloc[:, position].map(_as_text))
    safe.rename(columns=_as_text).to_csv(file, index=False, lineterminator="\n")


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value) else value
