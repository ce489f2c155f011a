"""Whole analyses, each of which returns an object with its results. The reports only render those."""

from ._discover import discover
from ._input import load, title
from ._study import Study
from ._validation import validation

__all__ = ["Study", "discover", "load", "title", "validation"]
