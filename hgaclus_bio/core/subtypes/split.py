"""The best division of one node. Every candidate is an HGACLUS optimum on the node's principal components.

Distinct parts come first. They are sought in the smoothed samples, then in the plain ones, and then with more and more
leading components damped, since a strong continuous programme draws the optimum to itself and hides groups behind it.
Where no parts are distinct, the split is the best division of the smoothed samples.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.scores import Labels, silhouette_widths
from ..runtime.arrays import Floats
from ..runtime.random import Stream, new_streams
from ..runtime.threads import thread_map, threads_for
from ..search.genetic.settings import Effort
from ..search.subsets import search_subsets
from .embedding import Embedding
from .recurrence import LEAST_SUPPORT, placed_alone
from .resampling import Centroids, count_distinct
from .separation import LEAST_MEMBERS, Gap, measure_gap, patient_groups
from .spaces import Rows

MOST_PARTS = 8
"""In one split. More groups than this come from splitting the parts again."""
MOST_HIDDEN_PARTS = 3
"""In a split of the plain or damped samples, where one gap is enough to make a start."""
DAMPED_COMPONENTS = (0, 1, 3, 7)
"""Damping more found mostly minor splits, and made the answer depend on the seed."""
SAMPLES_PER_COMPONENT = 3
"""With fewer samples for each damped component, any set of samples can be made to look like a group."""
NEARLY_AS_GOOD = 0.85
"""The split with the fewest parts wins if it has this share of the best silhouette. Its parts can be split again."""
NEARLY_WHOLE = 0.8
"""Two optima never agree on every border sample. A part of one lies in a part of the other if this share does."""
MOST_STRAYS = 0.1
"""The share of a node that may be set aside for taking a part for itself."""
THOROUGH = Effort(population_size=36, stall=800)
THOROUGH_SAMPLES = 150
"""Cohorts up to this size get the thorough search, so that seeds agree on them. Near-optima of more samples differ only
at the borders, so the effort falls from here. A node gets its share of the cohort's effort, or `LEAST_EFFORT`."""
LEAST_EFFORT = 1 / 16
LEAST_GAIN = 1e-4
"""A search does not wait for gains in VRC below this share."""
LEAST_HIDDEN_GAIN = 1e-2
"""The same for a search that counts only if it finds a gap. Smaller gains just polish a cut through noise."""


type Optima = Callable[[int], Labels]
"""The optimum for each number of parts."""


class Division(NamedTuple):
    """The part of each sample of a node, largest part first, and the number of components damped to find it."""

    labels: Labels
    n_damped: int
    gap: Gap
    finer: Division | None = None
    """The node's finest significant optimum, if that has more parts. The children can fall back on it."""

    @property
    def n_parts(self) -> int:
        return int(self.labels.max()) + 1


def silhouette(squared: Floats, labels: Labels) -> float:
    """The average silhouette width on squared distances, which under correlation are in proportion to 1 - r."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(squared.dtype)
    return float(silhouette_widths((members @ squared).astype(float), labels).mean())


def best_division(
    embedding: Embedding, share: float, rng: np.random.Generator, n_threads: int, optima: Optima | None = None
) -> Division | None:
    """Divide a node that holds `share` of the cohort; None if it has no two parts of `LEAST_MEMBERS`.

    `optima` are those of the smoothed samples, if the caller has them anyway.
    """
    scores = embedding.scores
    smooth = embedding.smoothed_squared

    def candidates(
        squared: Floats, most_parts: int, n_damped: int, least_gain: float, known: Optima | None = None
    ) -> list[Division]:
        counts = range(2, min(most_parts, len(scores) // LEAST_MEMBERS, count_distinct(squared)) + 1)
        streams = new_streams(rng, len(counts))

        def divide(k: int) -> Division | None:
            labels = known(k) if known else optimum(squared, k, streams[k - 2], share, least_gain)
            if np.bincount(labels).min() < LEAST_MEMBERS or not _mixes_patients(labels, embedding.patients):
                return None
            return Division(
                labels, n_damped, measure_gap(embedding.unscaled_scores, labels, share, embedding.patients)
            )

        return [
            division for division in thread_map(divide, counts, threads_for(share, n_threads)) if division
        ]

    graded = candidates(smooth, MOST_PARTS, 0, LEAST_GAIN, optima)
    distinct = [division for division in graded if division.gap.is_distinct]
    for n_damped in DAMPED_COMPONENTS:
        too_many = n_damped >= scores.shape[1] or (
            n_damped and SAMPLES_PER_COMPONENT * (n_damped + 2) >= len(scores)
        )
        if distinct or too_many:
            break
        found = candidates(embedding.damped_squared(n_damped), MOST_HIDDEN_PARTS, n_damped, LEAST_HIDDEN_GAIN)
        distinct = [
            division
            for division in found
            if division.gap.is_distinct and not (n_damped and _is_one_layers_own(division.labels, embedding))
        ]
    if not (chosen := _fewest_parts(_keeping_groups_whole(distinct) or graded, smooth)):
        return None
    finer = [
        division for division in graded if division.gap.is_significant and division.n_parts > chosen.n_parts
    ]
    return chosen._replace(finer=finer[-1] if finer else None)


def inherited_division(parent: Division, part: int, embedding: Embedding) -> Division | None:
    """How the parent's finer optimum divides one part, if it does.

    The parent has more samples with which to find the axes and measure the noise, so it can show a division that is
    too faint for the part alone.
    """
    if parent.finer is None:
        return None
    labels, sizes = parent.finer.labels[parent.labels == part], np.bincount(parent.finer.labels)
    counts = np.bincount(labels, minlength=len(sizes))
    inside = np.flatnonzero((counts >= NEARLY_WHOLE * sizes) & (counts >= LEAST_MEMBERS))
    if len(inside) < 2 or counts[inside].sum() < NEARLY_WHOLE * len(labels):
        return None
    rows = np.flatnonzero(np.isin(labels, inside))
    squared = embedding.damped_squared(0)
    return Division(_with_strays(squared, rows, np.searchsorted(inside, labels[rows])), 0, parent.finer.gap)


def _is_one_layers_own(labels: Labels, embedding: Embedding) -> bool:
    """Whether only one of several layers shows it. A faint gap there does not outrank what they all share."""
    n_showing = sum(placed_alone(scores, labels)[1] >= LEAST_SUPPORT for scores in embedding.layer_scores)
    return bool(embedding.layer_scores) and n_showing < 2


def _mixes_patients(labels: Labels, patients: Rows) -> bool:
    """Whether no part is the replicates of a single patient."""
    return bool(np.bincount(labels[patient_groups(labels, patients)[0]]).min() > 1)


def _keeping_groups_whole(distinct: list[Division]) -> list[Division]:
    """Drop a division that cuts through a part of a finer and better separated one.

    With too few parts to give a small group its own, the optimum can share that group out among the others.
    """

    def cuts(coarse: Division, fine: Division) -> bool:
        pairs = np.unique(fine.labels * coarse.n_parts + coarse.labels)
        return len(pairs) > fine.n_parts and fine.gap.separation > coarse.gap.separation

    return [
        coarse
        for i, coarse in enumerate(distinct)
        if not any(cuts(coarse, fine) for fine in distinct[i + 1 :])
    ]


def _fewest_parts(divisions: list[Division], squared: Floats) -> Division | None:
    if len(divisions) < 2:
        return divisions[0] if divisions else None
    widths = np.array([silhouette(squared, division.labels) for division in divisions])
    return divisions[np.argmax(widths >= widths.max() - (1 - NEARLY_AS_GOOD) * abs(widths.max()))]


def optimum(
    squared: Floats, k: int, stream: Stream, share: float = 1.0, least_gain: float = LEAST_GAIN
) -> Labels:
    """The HGACLUS optimum of a node that holds `share` of the cohort.

    Samples that take a part alone or in a pair are left out, and then join the nearest.
    """
    rows = np.arange(len(squared), dtype=np.int32)
    least_rows = max((1 - MOST_STRAYS) * len(rows), LEAST_MEMBERS * k)
    fraction = max(share * min(1, THOROUGH_SAMPLES / len(rows)) ** 2, LEAST_EFFORT)
    effort = Effort(
        round(THOROUGH.population_size * fraction**0.5), round(THOROUGH.stall * fraction), least_gain
    )
    while True:
        (found,), _ = search_subsets(squared, rows[None], k, stream[None], effort)
        kept = np.bincount(found)[found] >= LEAST_MEMBERS
        if (
            kept.all()
            or kept.sum() < least_rows
            or count_distinct(squared[np.ix_(rows[kept], rows[kept])]) < k
        ):
            break
        rows = rows[kept]
    return _with_strays(squared, rows, found)


def _with_strays(squared: Floats, rows: NDArray[np.integer], found: NDArray[np.integer]) -> Labels:
    """The labels `found` for some `rows`, and the nearest part for the others."""
    (labels,) = Centroids.of(squared, rows[None], found[None], found.max() + 1).assign()
    labels[rows] = found
    return by_size(labels)


def by_size(labels: Labels) -> Labels:
    """Renumber parts from 0, largest first; equal ones go by their first samples."""
    _, firsts, codes, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes))).astype(np.int32)[codes]
