"""The passages of the subtype report. Every statement is computed from the results."""

from .layers import layers
from .meaning import associations, markers, panel, survival
from .structure import agreement, data, evidence, members, pictures
from .summary import methods, verdict

__all__ = [
    "agreement",
    "associations",
    "data",
    "evidence",
    "layers",
    "markers",
    "members",
    "methods",
    "panel",
    "pictures",
    "survival",
    "verdict",
]
