"""Choose and prepare the samples that shape the subtypes."""

from dataclasses import dataclass
from functools import cached_property, partial
from hashlib import sha256
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.source import Padded, Source
from ..prepare.adjustment import Design
from ..prepare.genes import FEW_GENES, varies
from ..prepare.preparation import Choices, PreparedCohort, finish, lacks_values, normalise, probe_rows
from ..prepare.quality import measure_quality
from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from ..runtime.threads import cached_spans, thread_map, together
from .batches import fit_nuisances
from .embedding import Cohort, Embedding
from .outliers import isolated_samples
from .spaces import GeneSpace, Rows

LEAST_SAMPLES = 4


class Input(NamedTuple):
    """A matrix, and what is known of its genes and samples."""

    source: Source | Padded
    allowed: NDArray[np.bool_]
    """The columns that may shape a split."""
    mitochondrial: NDArray[np.bool_] | None
    """None if the columns are not genes."""
    design: Design | None
    patients: Rows
    """A number for each sample, which replicates share."""

    @property
    def are_genes(self) -> bool:
        return self.mitochondrial is not None


@dataclass(frozen=True)
class Members:
    """`rows`, and the samples that were `set_aside`, index the input. Any others were not drawn."""

    rows: Rows
    set_aside: Rows
    choices: Choices
    prepared: PreparedCohort
    n_filled: int
    cohort: Cohort

    @cached_property
    def space(self) -> GeneSpace:
        """That of all the members."""
        return self.cohort.gene_space(np.arange(len(self.rows)))

    @cached_property
    def root(self) -> Embedding:
        return self.cohort.embed_in(self.space, np.arange(len(self.rows)))


def prepare_members(
    data: Input,
    drawn: Rows,
    choices: Choices,
    outliers: bool,
    seed: int,
    n_threads: int,
    *,
    is_only_layer: bool,
) -> Members:
    """Prepare those of the `drawn` samples that have values. If some are outliers, prepare again without them."""
    values = load(data.source.subset(drawn), n_threads)
    kept = ~lacks_values(values)
    _require_samples(kept)
    choices = choices.for_values(values if kept.all() else values[kept], int(data.allowed.sum()))
    if choices.geometry == "correlation":
        kept &= varies(values, axis=1)
        _require_samples(kept)

    def members(kept: NDArray[np.bool_]) -> Members:
        stored = values if kept.all() else values[kept]
        return _prepare(data, stored, drawn[kept], drawn[~kept], choices, seed, n_threads)

    everyone = members(kept)
    if not outliers or not (alone := _outliers_among(everyone, is_only_layer and n_threads > 1)).any():
        return everyone
    del everyone
    kept[np.flatnonzero(kept)[alone]] = False
    return members(kept)


def _outliers_among(members: Members, with_root: bool) -> NDArray[np.bool_]:
    """Most cohorts have none, so if their components will be needed, a second thread can compute them meanwhile."""
    find = partial(isolated_samples, members.cohort, members.space)
    return together(2, find, lambda: members.root)[0] if with_root else find()


def load(source: Source | Padded, n_threads: int = 1) -> Floats:
    n, d = source.shape
    require_memory(16 * n * d, f"Preparing {n:,} x {d:,} values", "Drop genes that are never expressed.")
    values = np.empty((n, d), np.float32)
    # Sparse rows on disk are fetched in one pass.
    source = source.loaded() if isinstance(source, Source) and source.is_sparse else source

    def fill(rows: slice) -> None:
        for span, block in source.subset(rows).dense_blocks(np.float32):
            values[rows][span] = block

    is_at_hand = isinstance(source, Source) and source.in_memory
    thread_map(fill, cached_spans(n, d) if is_at_hand else [slice(None)], n_threads)
    return values


def _prepare(
    data: Input, values: Floats, rows: Rows, set_aside: Rows, choices: Choices, seed: int, n_threads: int
) -> Members:
    assert choices.scale and choices.geometry and choices.n_genes
    normalised = normalise(values, data.allowed, choices, n_threads)
    patients, quality = data.patients[rows], None
    if data.mitochondrial is not None and normalised.usable.sum() >= FEW_GENES:
        patients, quality = together(
            n_threads,
            partial(_joining_copies, patients, normalised.logs, normalised.usable),
            partial(measure_quality, values, probe_rows(values), choices.scale, data.mitochondrial),
        )
    options = (
        choices.geometry,
        choices.n_genes,
        choices.weighted,
        data.are_genes,
        n_threads,
        patients,
        quality,
    )

    def cohort_of(prepared: PreparedCohort) -> Cohort:
        return Cohort(prepared.values, normalised.usable, *options)

    if data.design is not None:
        normalised = fit_nuisances(
            normalised,
            data.design.take(rows),
            lambda trial: cohort_of(finish(trial, choices, n_threads)),
            seed,
        )
    prepared = finish(normalised, choices, n_threads)
    return Members(rows, set_aside, choices, prepared, normalised.n_filled, cohort_of(prepared))


def _joining_copies(patients: Rows, logs: Floats, usable: NDArray[np.bool_]) -> Rows:
    """Samples with the very same values are one sample entered twice, so they take the first one's patient."""
    # Only samples that agree in a few genes need comparing in all.
    few = logs.take(np.flatnonzero(usable)[:: ceil(usable.sum() / FEW_GENES)], axis=1)
    _, kinds, counts = np.unique(few, axis=0, return_inverse=True, return_counts=True)
    first_with: dict[bytes, int] = {}
    originals = np.arange(len(logs))
    for row in np.flatnonzero(counts[kinds.ravel()] > 1):
        originals[row] = first_with.setdefault(sha256(logs[row, usable].tobytes()).digest(), int(row))
    return patients[originals]


def _require_samples(kept: NDArray[np.bool_]) -> None:
    if kept.sum() < LEAST_SAMPLES:
        reason = (
            ""
            if kept.all()
            else f" Of the {len(kept):,}, the others are constant or lack most of their values."
        )
        raise ValueError(
            f"Subtypes need at least {LEAST_SAMPLES} samples (rows of adata), not {kept.sum()}.{reason}"
        )
