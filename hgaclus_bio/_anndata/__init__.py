"""The scanpy contract that every clustering tool shares: AnnData to geometry, and result to slots."""

from .formats import FORMAT_VERSION
from .labels import labelled
from .results import result_key, store, stored
from .seeds import Seed, generator
from .selection import MaskVar, RestrictTo, Selection, reselect, select, select_as_asked, whole_matrix

__all__ = [
    "FORMAT_VERSION",
    "MaskVar",
    "RestrictTo",
    "Seed",
    "Selection",
    "generator",
    "labelled",
    "reselect",
    "result_key",
    "select",
    "select_as_asked",
    "store",
    "stored",
    "whole_matrix",
]
