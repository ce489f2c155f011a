import pandas as pd
import pytest

import hgaclus_bio as hb
from hgaclus_bio.tl._compare import METHODS
from hgaclus_bio.workflows.claims import GENERAL, judge

RUNS = pd.DataFrame(
    [
        ("kmeans", False, 1, 9.0, 0.30, 1.0),
        ("pam", False, 1, 8.9, 0.10, 0.5),
        ("kgaclus", False, 1, 9.0, 0.30, 1.0),
        ("kgaclus", False, 2, 9.0, 0.30, 1.0),
        ("cowclus", False, 1, 2.0, 0.00, 0.1),
        ("cowclus", False, 2, 9.0, 0.10, 1.0),
        ("hgaclus_paper", False, 1, 8.8, 0.20, 0.9),
        ("hgaclus_paper", False, 2, 10.0, 0.22, 1.0),
        ("hgaclus", True, 1, 99.0, 0.90, 1.0),
    ],
    columns=["method", "addition", "run", "vrc", "silhouette", "ari"],
)


@pytest.mark.parametrize(
    ("test", "method", "options", "verdict", "evidence"),
    [
        ("beat", "hgaclus_paper", {"rivals": ["pam"]}, "holds", "HGACLUS 9.4000, PAM 8.9000"),
        ("beat", "hgaclus_paper", {"rivals": ["pam", "kmeans"]}, "holds for VRC only", "K-means 0.300"),
        ("beat", "hgaclus_paper", {"rivals": ["pam"], "run": "worst"}, "holds for silhouette only", "8.800"),
        ("beat", "kgaclus", {"rivals": ["kmeans"]}, "does not hold", "9.000"),
        ("match", "kgaclus", {"rivals": ["kmeans"]}, "holds", "9.000"),
        ("trail", "cowclus", {"rivals": ["pam", "kmeans"]}, "holds", "COWCLUS 5.500"),
        ("steady", "hgaclus_paper", {"rivals": ["cowclus"]}, "holds", "HGACLUS 0.8485"),
        ("steady", "hgaclus_paper", {"rivals": ["cowclus", "kgaclus"]}, "does not hold", "KGACLUS 0.000"),
        ("agree", "kmeans pam", {}, "holds for VRC only", "K-means 9.0000, PAM 8.9000"),
        ("recover", "kmeans cowclus", {"share": [0.9, 1]}, "does not hold", "COWCLUS in 1 of 2"),
        ("stop_short", "hgaclus_paper", {"share": [0.5, 0.5]}, "holds", "below VRC 10.000"),
        (
            "vary",
            "kgaclus cowclus",
            {"share": [0.5, 1]},
            "does not hold",
            "KGACLUS in 0 of 2 and COWCLUS in 1",
        ),
        ("quote", "cowclus", {"run": "worst"}, "cannot be tested", "VRC 2.00000"),
    ],
)
def test_each_kind_of_claim_by_hand(test, method, options, verdict, evidence):
    (row,) = judge(RUNS, [{"says": "", "test": test, "methods": method.split(), **options}]).itertuples()
    assert row.verdict == verdict
    assert evidence in row.evidence


def test_one_run_cannot_show_steadiness():
    assert judge(RUNS[RUNS["run"] == 1], GENERAL)["verdict"][1] == "cannot be tested"


@pytest.mark.parametrize("name", ["model1", "model2", "cns1", "cns2", "nci60"])
def test_every_claim_of_a_manifest_is_judged_on_the_methods_that_it_names(name):
    claims = hb.datasets.manifest(name).claims
    for claim, row in zip(claims, judge(RUNS, claims).itertuples(), strict=True):
        named = [METHODS[method].title for method in claim["methods"]]
        assert row.claim == claim["says"]
        assert row.verdict == "cannot be tested" or any(title in row.evidence for title in named)
