"""The passages of the subtype report. Every statement is computed from the results."""

from .comparisons import comparisons
from .genes import markers, panel, pathways
from .layers import layers
from .methods import methods
from .outcomes import associations, survival
from .structure import agreement, data, evidence, groups
from .summary import verdict

__all__ = [
    "agreement",
    "associations",
    "comparisons",
    "data",
    "evidence",
    "groups",
    "layers",
    "markers",
    "methods",
    "panel",
    "pathways",
    "survival",
    "verdict",
]
