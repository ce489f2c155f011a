"""What plots and sentences call the clusters of a column. A study keeps that in ``uns[key + "_names"]``."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .layers import Data


class Naming(NamedTuple):
    title: str
    """The heading of a legend or of a table's column."""
    noun: str
    """Such as "subtype", "group" or "cluster"."""
    labels: Mapping[str, str]
    """Each cluster's name with its description, such as "0 (ESR1, GATA3)"."""

    @classmethod
    def of(cls, adata: Data, key: str) -> Naming:
        if (stored := adata.uns.get(f"{key}_names")) is None:
            return cls(key, "cluster", {})
        return cls.called(stored["noun"], dict(zip(stored["names"], stored["labels"], strict=True)))

    @classmethod
    def called(cls, noun: str, labels: Mapping[str, str]) -> Naming:
        return cls(noun.capitalize(), noun, labels)

    def store(self, adata: Data, key: str) -> None:
        names, labels = np.array(list(self.labels), object), np.array(list(self.labels.values()), object)
        adata.uns[f"{key}_names"] = {"noun": self.noun, "names": names, "labels": labels}

    def label(self, name: Any) -> str:
        return self.labels.get(str(name), str(name))

    def phrase(self, name: Any) -> str:
        """
        >>> Naming.called("subtype", {"0": "0 (ESR1)"}).phrase("0")
        'subtype 0 (ESR1)'
        """
        return f"{self.noun} {self.label(name)}"
