import matplotlib.pyplot as plt
import pandas as pd
import pytest
from anndata import AnnData

import hgaclus_bio as hb

TABLE = pd.DataFrame(
    {
        "method": ["pam", "kgaclus", "kgaclus"],
        "run": [1, 1, 2],
        "vrc": [5.0, 6, 8],
        "silhouette": [0.1, 0.2, 0.4],
    }
)


@pytest.fixture(autouse=True)
def closed():
    yield
    plt.close("all")


def test_comparison_marks_each_methods_mean():
    vrc, silhouette = hb.pl.comparison(TABLE, show=False)
    assert [label.get_text() for label in vrc.get_yticklabels()] == ["PAM", "KGACLUS"]
    for ax, means in ((vrc, [5, 7]), (silhouette, [0.1, 0.3])):
        assert [bar.get_segments()[0][0, 0] for bar in ax.collections[1::2]] == pytest.approx(means)


def test_stacked_tables_get_a_panel_each():
    stacked = pd.concat([TABLE.assign(dataset=name) for name in "ba"])
    assert [ax.get_title() for ax in hb.pl.comparison(stacked, scores="vrc", show=False)] == ["b", "a"]


def test_runs_draws_the_genetic_algorithms_from_uns():
    vrc, _ = hb.pl.runs(AnnData(uns={"compare": {"table": TABLE}}), show=False)
    assert [line.get_xydata().tolist() for line in vrc.lines] == [[[1, 6], [2, 8]]]


@pytest.mark.parametrize("plot", ["comparison", "runs"])
def test_bad_input_is_named(plot):
    with pytest.raises(KeyError, match=r"hb\.tl\.compare"):
        getattr(hb.pl, plot)(AnnData())
    with pytest.raises(ValueError, match="2 panels, and ax gives 1"):
        getattr(hb.pl, plot)(TABLE, ax=plt.gca())
