"""The steps and passages of the subtype report. Every statement is computed from the results."""

from .meaning import associations, markers, panel, survival
from .structure import agreement, data, evidence, members, pictures
from .study import Study, announce
from .summary import methods, verdict

__all__ = [
    "Study",
    "agreement",
    "announce",
    "associations",
    "data",
    "evidence",
    "markers",
    "members",
    "methods",
    "panel",
    "pictures",
    "survival",
    "verdict",
]
