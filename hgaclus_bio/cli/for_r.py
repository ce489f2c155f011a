"""Answer one request of the R package in rpackage/. Run as ``python -m hgaclus_bio.cli.for_r FOLDER``.

R leaves request.json and its matrices in the folder, and reads answer.json from it. That takes neither rpy2 nor
reticulate, so any R works with any Python.
"""

import json
import re
import sys
import warnings
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import io, pl, tl, workflows
from .._anndata.layers import Data, is_layered
from .._anndata.slots import SUBTYPE_COLUMNS
from ..io._containers import read_object
from ..workflows._grouped import KEY, Grouped
from . import one_line
from ._r_values import cohort_from_r, frame_for_r

Json = dict[str, Any]
_RESULTS: dict[str, type[Grouped]] = {"Study": workflows.Study, "Validation": workflows.Validation}
_SHELL_HINT = re.compile(r" \((--|HGACLUS_DEBUG)[^)]*\)")
"""Advice for the command line, such as " (--genes-in)", which is of no use in R."""


def discover(request: Json, folder: Path) -> Json:
    return _result_for_r(
        workflows.discover(cohort_from_r(request["data"]), **request["options"]), request, folder
    )


def validate(request: Json, folder: Path) -> Json:
    reference, options = _reference(request, folder)
    result = workflows.validate(reference, cohort_from_r(request["data"]), **options)
    result.reference = request["of"]
    return _result_for_r(result, request, folder)


def hgaclus(request: Json, folder: Path) -> Json:
    data, key = cohort_from_r(request["data"]), "hgaclus"
    cluster = tl.subtypes if is_layered(data) else tl.hgaclus
    cluster(data, key_added=key, **request["options"])
    sizes, result = data.obs[key].value_counts(sort=False), data.uns[key]
    clusters = pd.DataFrame({"cluster": sizes.index, "n": sizes.to_numpy(), "medoid": result["medoids"]})
    file = "clusters.h5mu" if is_layered(data) else "clusters.h5ad"
    io.write(data, folder / file)
    objective = result["params"].get("objective", "vrc")
    return _sample_columns(data, key) | {
        "verdict": (
            f"{len(sizes)} clusters of {data.n_obs:,} samples. The score ({objective}) is {result['score']:.6g}."
        ),
        "tables": {"clusters": frame_for_r(clusters)},
        "captions": {
            "pca": "The clusters on two principal components.",
            "silhouettes": "Each sample's silhouette width.",
        },
        "model": {"file": file, "key": key, "kind": "", "state": ""},
    }


def predict(request: Json, folder: Path) -> Json:
    data = cohort_from_r(request["data"])
    reference, options = _reference(request, folder)
    tl.predict(data, reference, **options)
    key = options["key"]
    return _sample_columns(data, key) | {"verdict": data.uns.get(f"{key}_prediction", {}).get("summary", "")}


def plot(request: Json, folder: Path) -> Json:
    """Save a figure to the file that was asked for, or else leave its RGBA pixels for R to draw."""
    import matplotlib
    from PIL import Image

    from ..pl._export import encoded

    matplotlib.use("Agg")
    model, name = request["model"], request["options"]["name"]
    if model["kind"]:  # A workflow's result. A plain clustering has no kind.
        figure = _RESULTS[model["kind"]].saved(folder, json.loads(model["state"])).figures[name]
    else:
        figure = getattr(pl, name)(read_object(folder / model["file"]), model["key"], show=False)
    if request["out"]:
        pl.save(figure, request["out"])
        return {}
    picture = Image.open(BytesIO(encoded(figure, "png", dots_per_inch=200)["png"])).convert("RGBA")
    (folder / "picture").write_bytes(picture.tobytes())
    return {"picture": {"file": "picture", "width": picture.width, "height": picture.height}}


def _reference(request: Json, folder: Path) -> tuple[Data, Json]:
    """The cohort to predict from, and the options: an earlier result's file, or a cohort with known classes."""
    if "file" not in (model := request["model"]):
        return cohort_from_r(model), request["options"]
    return read_object(folder / model["file"]), {"key": model["key"]} | request["options"]


def _result_for_r(result: Grouped, request: Json, folder: Path) -> Json:
    """Write the report if one was asked for, and return what R keeps of a workflow's result."""
    result.title = request["title"]
    page = result.write(request["out"]) if request["out"] else None
    io.write(result.adata, folder / result.data_file)
    state = json.dumps(result.state, default=np.generic.item)
    return _sample_columns(result.adata, KEY) | {
        "verdict": result.verdict,
        "tables": {name: frame_for_r(table) for name, table in result.tables.items()},
        "captions": result.figures.captions,
        "report": page and str(page),
        "model": {"file": result.data_file, "key": KEY, "kind": type(result).__name__, "state": state},
    }


def _sample_columns(data: Data, key: str) -> Json:
    columns = [key + suffix for suffix in SUBTYPE_COLUMNS if key + suffix in data.obs]
    return {"names": list(data.obs_names), "samples": frame_for_r(data.obs[columns])}


def answer(folder: Path) -> None:
    """Run the request's verb, and write its reply or error, with any warnings, to answer.json."""
    request = json.loads((folder / "request.json").read_bytes())
    request["options"] = request["options"] or {}  # R writes an empty list as [].
    verbs = {"discover": discover, "validate": validate, "hgaclus": hgaclus, "predict": predict, "plot": plot}
    verb = verbs[request["verb"]]
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("ignore", ".* names are not unique")
        try:
            reply = verb(request, folder)
        except Exception as error:
            reply = {"error": _SHELL_HINT.sub("", one_line(error))}
    reply["warnings"] = list(
        dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning)
    )
    (folder / "answer.json").write_text(json.dumps(reply, allow_nan=False), "utf-8")


if __name__ == "__main__":
    answer(Path(sys.argv[1]))
