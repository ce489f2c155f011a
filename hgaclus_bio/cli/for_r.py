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


def discover(request: Json, folder: Path) -> Json:
    return _report(workflows.discover(cohort_from_r(request["data"]), **request["options"]), request, folder)


def validate(request: Json, folder: Path) -> Json:
    reference, options = _reference(request, folder)
    found = workflows.validate(reference, cohort_from_r(request["data"]), **options)
    found.reference = request["of"]
    return _report(found, request, folder)


def hgaclus(request: Json, folder: Path) -> Json:
    data, key = cohort_from_r(request["data"]), "hgaclus"
    (tl.subtypes if is_layered(data) else tl.hgaclus)(data, key_added=key, **request["options"])
    sizes, result = data.obs[key].value_counts(sort=False), data.uns[key]
    clusters = pd.DataFrame({"cluster": sizes.index, "n": sizes.to_numpy(), "medoid": result["medoids"]})
    io.write(data, folder / (file := "clusters.h5mu" if is_layered(data) else "clusters.h5ad"))
    objective = result["params"].get("objective", "vrc")
    return _samples(data, key) | {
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
    data, (reference, options) = cohort_from_r(request["data"]), _reference(request, folder)
    tl.predict(data, reference, **options)
    key = options["key"]
    return _samples(data, key) | {"verdict": data.uns.get(f"{key}_prediction", {}).get("summary", "")}


def plot(request: Json, folder: Path) -> Json:
    import matplotlib
    from PIL import Image

    from ..pl._export import encoded

    matplotlib.use("Agg")
    model, name = request["model"], request["options"]["name"]
    if model["kind"]:
        drawn = _RESULTS[model["kind"]].saved(folder, json.loads(model["state"])).figures[name]
    else:
        drawn = getattr(pl, name)(read_object(folder / model["file"]), model["key"], show=False)
    if request["out"]:
        pl.save(drawn, request["out"])
        return {}
    picture = Image.open(BytesIO(encoded(drawn, "png", dots_per_inch=200)["png"])).convert("RGBA")
    (folder / "picture").write_bytes(picture.tobytes())
    return {"picture": {"file": "picture", "width": picture.width, "height": picture.height}}


def _reference(request: Json, folder: Path) -> tuple[Data, Json]:
    if "file" not in (model := request["model"]):
        return cohort_from_r(model), request["options"]
    return read_object(folder / model["file"]), {"key": model["key"]} | request["options"]


def _report(found: Grouped, request: Json, folder: Path) -> Json:
    found.title = request["title"]
    page = found.write(request["out"]) if request["out"] else None
    io.write(found.adata, folder / found.data_file)
    state = json.dumps(found.state, default=np.generic.item)
    return _samples(found.adata, KEY) | {
        "verdict": found.verdict,
        "tables": {name: frame_for_r(table) for name, table in found.tables.items()},
        "captions": found.figures.captions,
        "report": page and str(page),
        "model": {"file": found.data_file, "key": KEY, "kind": type(found).__name__, "state": state},
    }


def _samples(data: Data, key: str) -> Json:
    columns = [key + suffix for suffix in SUBTYPE_COLUMNS if key + suffix in data.obs]
    return {"names": list(data.obs_names), "samples": frame_for_r(data.obs[columns])}


def answer(folder: Path) -> None:
    request = json.loads((folder / "request.json").read_bytes())
    request["options"] = request["options"] or {}  # R writes an empty list as [].
    verb = {each.__name__: each for each in (discover, validate, hgaclus, predict, plot)}[request["verb"]]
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
