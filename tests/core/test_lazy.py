import anndata
import numpy as np
import oracles
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import hgaclus_bio as hb

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def client():
    options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def values():
    return oracles.blobs(60_000, d=12, k=8, gap=1.5)[0].clip(0).astype(np.float32)


@pytest.mark.parametrize(
    ("suffix", "layout"), [("zarr", np.asarray), ("h5ad", np.asarray), ("zarr", sparse.csr_matrix)]
)
def test_a_lazy_file_gives_the_in_memory_result(client, values, tmp_path, suffix, layout):
    path = tmp_path / f"cells.{suffix}"
    adata = AnnData(layout(values))
    adata.obs["half"] = pd.Categorical(np.where(np.arange(len(values)) % 2, "odd", "even"))
    getattr(adata, f"write_{suffix}")(path)
    lazy = anndata.experimental.read_lazy(path)
    for data in (lazy, adata):
        hb.tl.hgaclus(data, 5)
        hb.tl.hgaclus(data, 3, restrict_to=("half", ["odd"]))
    for key in ("hgaclus", "hgaclus_R"):
        assert lazy.uns[key]["score"] == pytest.approx(adata.uns[key]["score"], rel=1e-6)
        assert hb.metrics.vrc(lazy, key) == pytest.approx(lazy.uns[key]["score"])
        assert list(lazy.uns[key]["medoids"]) == list(adata.uns[key]["medoids"])


@pytest.mark.parametrize("objective", ["distance", "radius", "silhouette"])
def test_the_other_objectives_run_there_too(client, objective):
    X, truth = oracles.blobs(40_000, gap=9)
    lazy = AnnData(da.from_array(X, chunks=(10_000, 3)))
    hb.tl.hgaclus(lazy, 3, objective=objective)
    assert oracles.same_partition(lazy.obs["hgaclus"], truth)


def test_bad_values_are_named(client, values):
    X = values.copy()
    X[41_234, 3] = np.nan
    with pytest.raises(ValueError, match=r"1 sample \('41234'\) and 1 gene \('3'\)"):
        hb.tl.hgaclus(AnnData(da.from_array(X, chunks=(10_000, -1))), 3)


def test_a_few_passes_survive_a_lost_worker(client, values, tmp_path):
    reads = tmp_path / "reads"

    def read(block, block_id=None):
        import os

        with reads.open("a") as log:
            log.write(f"{block_id[0]}\n")
        if reads.read_text().split().count("2") == 3 and block_id[0] == 2:
            os._exit(1)
        return block

    before = set(client.scheduler_info()["workers"])
    lazy = AnnData(da.from_array(values, chunks=(20_000, -1)).map_blocks(read, meta=values[:0]))
    hb.tl.hgaclus(lazy, 5)
    assert before - set(client.scheduler_info()["workers"])
    assert lazy.uns["hgaclus"]["score"] == pytest.approx(hb.HGAClus(5).fit(values).score_, rel=1e-6)
    assert reads.read_text().split().count("1") <= 15
