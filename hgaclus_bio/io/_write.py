"""Results as files: AnnData, R objects, and CSV in which users' text stays text in a spreadsheet."""

import re
import warnings
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from anndata import AnnData

from .._anndata.layers import Data, is_layered
from ..core.runtime.naming import some
from ._containers import R_SUFFIXES, read_r
from ._join import same_values
from ._layers import quiet_mudata
from ._notes import Notes
from ._output import StrPath, atomic_file
from ._table import Table

# Spreadsheets evaluate a cell that starts with one of these signs, unless it is a plain number.
_FORMULA = r"(?![+-][\d.]+$)\s*[=+\-@].|[\t\r]"
_NULLABLE = {"i": "Int64", "b": "boolean"}


def write(adata: Data, path: StrPath, *, template: StrPath | None = None) -> None:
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
    ending = Path(path).suffix.lower()
    native = ".h5mu" if is_layered(adata) else ".h5ad"
    can_go_to_r = template is not None or not is_layered(adata)
    if ending != native and not (can_go_to_r and ending in R_SUFFIXES):
        allowed = f"{native}, .rds or .rda" if can_go_to_r else native
        raise ValueError(f"path must end in {allowed}, not {str(path)!r}.")
    with atomic_file(path, inputs=[template]) as staged, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        if ending == native:
            with quiet_mudata(is_layered(adata)):
                adata.write(staged)
        elif template is None:
            from ..r._saved import Saved

            Saved.of(adata).write(staged)
        else:
            _write_over_template(adata, staged, Path(template).expanduser())


def _write_over_template(adata: AnnData, path: Path, template: Path) -> None:
    """Save the R object in `template`, with the columns of ``obs`` that it lacks or has other values for."""
    record = adata.uns.get("read", {})
    content, saved = read_r(template, record.get("table"), Notes())
    samples_in_rows = record.get("genes_in") == "columns"
    obs, original = adata.obs, _sample_annotations(content, samples_in_rows)
    if list(obs.index) == list(original.index):
        changed = _changed_columns(obs, original)
    elif obs.index.is_unique and obs.index.isin(original.index).all():
        # Samples were dropped or reordered. The dropped ones get NA, which takes nullable types.
        comparable = original.loc[obs.index] if original.index.is_unique else original[[]]
        changed = _changed_columns(obs, comparable)
        nullable = {
            name: _NULLABLE[dtype.kind] for name, dtype in changed.dtypes.items() if dtype.kind in _NULLABLE
        }
        changed = changed.astype(nullable).reindex(original.index)
    else:
        raise ValueError(f"The samples, {some(obs.index, 3)}, are not those of {template}.")
    saved.add_columns(changed, samples_in_rows=samples_in_rows)
    saved.write(path)


def _sample_annotations(content: Data | Table, samples_in_rows: bool) -> pd.DataFrame:
    if isinstance(content, Table):
        return content.rows if samples_in_rows else content.columns
    return content.obs


def _changed_columns(obs: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    return obs[[name for name in obs if name not in original or not same_values(original[name], obs[name])]]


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
            safe.isetitem(position, safe.iloc[:, position].map(_escape_formula))
    safe.rename(columns=_escape_formula).to_csv(file, index=False, lineterminator="\n")


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(_FORMULA, value) else value
