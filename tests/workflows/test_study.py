"""The objects that the workflows return, and the files that they write."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from inline import run_inline
from nbclient import NotebookClient
from populations import expression_cohort, layered_cohort
from scipy.stats import kruskal, mannwhitneyu

import hgaclus_bio as hb
from hgaclus_bio.pl._strips import annotation_strips, cluster_strip
from hgaclus_bio.report._kernel import own_kernel

SET = "mitotic spindle organization"


def cohort():
    """Two subtypes, with the genes of one GO process raised in the first."""
    rng, sets = np.random.default_rng(0), hb.datasets.gene_sets("go")
    adata = expression_cohort([25, 20], n_genes=400)
    others = sorted({gene for genes in list(sets.values())[::40] for gene in genes} - set(sets[SET]))
    adata.var_names = [*sets[SET][:40], *others[:360]]
    adata.X[:25, :40] += 3
    adata.obs = adata.obs.assign(
        age=rng.normal(50, 5, 45) + 20 * (np.arange(45) < 25), died=rng.integers(2, size=45)
    )
    adata.obs["os_time"] = rng.exponential(30, 45)
    return adata


@pytest.fixture(scope="module")
def study():
    options = {"time": "os_time", "event": "died", "time_unit": "months", "gene_sets": "go"}
    return hb.discover(cohort(), names={0: "Cycling <b>"}, **options)


def test_names_reach_the_labels_the_model_and_the_sentences(study):
    assert study.labels.value_counts().to_dict() == {"Cycling <b>": 25, "1": 20}
    assert hb.tl.predict(cohort(), study.adata, copy=True).obs["subtype"].tolist() == study.labels.tolist()
    best = study.tables["markers"].query("cluster == '1'")["symbol"][:2]
    assert study.tables["groups"]["label"].tolist() == ["Cycling <b>", f"1 ({', '.join(best)})"]
    assert "in subtype Cycling <b>" in study.tables["associations"].set_index("variable").loc["age", "note"]
    assert "Cycling &lt;b&gt;" in study._repr_html_()


@pytest.mark.parametrize(
    ("names", "message"), [(["a"], "1 name, but"), (["a", "a"], "of its own"), ({5: "a"}, "'5'")]
)
def test_names_must_fit_the_groups(names, message):
    with pytest.raises(ValueError, match=message):
        hb.discover(cohort(), 2, names=names)


def test_a_planted_pathway_is_found_with_no_set_up(study):
    assert study.tables["enrichment"].iloc[0][["cluster", "gene_set"]].tolist() == ["Cycling <b>", SET]


def test_sets_that_do_not_match_cost_only_their_section():
    with pytest.warns(UserWarning, match="gene sets were not tested"):
        found = hb.discover(cohort(), 2, gene_sets={"fly": ["zip", "abo", "w"]})
    assert "markers" in found.tables and "enrichment" not in found.tables and found.collections[0]["fault"]


def test_a_nodes_own_results_are_those_of_its_samples_alone(study):
    nodes, in_node = study.result["tree"], study.adata.obsm["subtype_tree"]
    name = study.tables["comparison-parts"]["comparison"].unique()[1]
    parent = int(name.removeprefix("node "))
    children = nodes.index[nodes["parent"] == parent]
    ages = study.tables["comparison-associations"].query("comparison == @name and variable == 'age'")
    assert ages["p_value"].item() == pytest.approx(
        kruskal(*(study.adata.obs["age"][in_node[:, at]] for at in children))[1]
    )
    best = study.tables["comparison-markers"].query("comparison == @name").iloc[0]
    values, inside = study.adata[:, best["gene"]].X.ravel(), in_node[:, int(best["cluster"])]
    rest = in_node[:, parent] & ~inside
    assert best["auc"] == pytest.approx(
        mannwhitneyu(values[inside], values[rest])[0] / inside.sum() / rest.sum()
    )


def test_axes_have_real_labels_and_no_annotation_has_a_subtypes_colour(study):
    axes = study.figures["survival"].axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Time (months)", "Overall survival probability")
    clusters = cluster_strip(study.adata, "subtype")
    for strip in annotation_strips(study.adata, ["age", "label", "died"], "subtype", clusters):
        assert np.abs(strip.colors[:, None] - clusters.colors).max(axis=2).min() > 0.15


def test_the_overview_draws_each_sample_once_under_its_own_branch(study):
    drawn = hb.pl.plotted(study.figures["overview"]).set_index("sample")
    assert (
        drawn["Subtype"].to_dict() == study.labels.to_dict()
        and (drawn["Subtype"] != drawn["Subtype"].shift()).sum() == 2
    )
    gene = study.adata[drawn.index, drawn.columns[-1]].X.ravel()
    np.testing.assert_allclose(drawn.iloc[:, -1], (gene - gene.mean()) / gene.std(), atol=0.05)


def test_the_written_figures_are_editable_and_the_notebook_reruns(study, tmp_path):
    page = study.write(tmp_path)
    for name in study.figures:
        stem = f"{tmp_path}/figures/subtypes-{name}"
        with open(f"{stem}.svg") as svg, open(f"{stem}.pdf", "rb") as pdf:  # noqa: PTH123
            assert "<text" in svg.read() and b"FontFile2" in pdf.read()
        assert len(pd.read_csv(f"{stem}.csv"))
    assert {path.stem.removeprefix("subtypes-") for path in (tmp_path / "tables").iterdir()} == set(
        study.tables
    )
    cited = set(
        re.findall(
            r"\(([^()]+? \d{4})\)", page.read_text().partition('id="methods"')[2].partition("References")[0]
        )
    )
    assert len(cited) > 12

    notebook = nbformat.read(tmp_path / "subtypes.ipynb", 4)
    with own_kernel(HGACLUS_REPORT_DIR=str(tmp_path)) as kernel:
        NotebookClient(notebook, km=kernel).execute()
    assert "2 distinct subtypes" in str(notebook.cells[3].outputs)


def test_the_page_says_when_the_number_of_groups_depends_on_the_seed(tmp_path, study):
    study.save(tmp_path)
    runs = [run | {"n_groups": number, "ari": 0.5} for number, run in enumerate(study.agreement, 4)]
    page = run_inline("discover", tmp_path, saved=study.state | {"agreement": runs})
    assert "depends on the seed:** they chose 4, 5 and 6. None gave exactly" in page


def test_graded_groups_are_not_called_subtypes(tmp_path):
    page = run_inline("discover", tmp_path, data="model1", save=False)
    assert page.startswith("# Graded groups in") and "## Markers" in page
    assert "subtype" not in page.replace("No distinct subtypes", "")


def test_the_other_workflows_write_their_reports(study, tmp_path):
    results = [
        hb.workflows.validate(study, cohort()),
        hb.workflows.genes(cohort(), 4, n_genes=100),
        hb.workflows.compare(hb.datasets.model1(), n_runs=2),
    ]
    for found in results:
        assert found.write(tmp_path) == tmp_path / f"{found.name}.html"
        assert len(list(tmp_path.glob(f"figures/{found.name}-*.pdf"))) == len(found.figures) > 1
    assert "{" not in (tmp_path / "validation.html").read_text().partition("<main>")[2]
    assert results[0].tables["subtypes"]["confirmed"].all()


def test_a_layered_study_of_one_group_can_be_written(tmp_path):
    noise = hb.discover(layered_cohort([40], [[0], [0]], n_genes=200, factors=0))
    assert noise.k == 1 and "No evidence of subtypes" in noise.write(tmp_path).read_text()
