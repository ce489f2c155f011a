"""Distance matrices from coordinates: whole, or in tiles that are reduced as they are made."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime.arrays import Floats
from ..runtime.memory import require_memory
from ..runtime.simd import PAD, aligned, padded
from ..runtime.threads import spans, thread_map
from .distances import fill, pack
from .source import Source
from .space import Space

TARGET_VALUES = 2**21
"""Entries of the targets that are dense at once."""
STRIP_WORK = 2**22
"""Pairs times features in one thread's share."""
MIRROR_FEATURES = 64
"""Above this many features, copying a distance across the diagonal is faster than computing it again."""


def allocate_matrix(n_rows: int, n_columns: int, dtype: DTypeLike) -> Floats:
    size = n_rows * n_columns * np.dtype(dtype).itemsize
    way_out = "`tl.hgaclus` on coordinates (X, or use_rep) needs no such matrix."
    require_memory(size, f"A {n_rows:,} x {n_columns:,} distance matrix", way_out)
    return aligned((n_rows, padded(n_columns)), dtype)


def distance_matrix(
    space: Space, rows: Source, columns: Source | None, squared: bool, dtype: DTypeLike, n_threads: int
) -> Floats:
    """See `Points.matrix`."""
    (n, d), m = rows.shape, (columns or rows).shape[0]
    out = allocate_matrix(n, m, dtype)
    rows = rows.loaded()
    targets = rows if columns is None else columns.loaded()
    mirror = columns is None and d > MIRROR_FEATURES
    strips = spans(n, max(PAD, padded(STRIP_WORK // (m * (d + 16)))))

    def fill_strip(strip: slice) -> None:
        values = block[strip] if columns is None and len(block) == n else read(rows, strip)
        start = max(strip.start, tile.start) if mirror else tile.start
        fill(values, panels[(start - tile.start) // panels.shape[2] :], space.manhattan, out[strip], start)
        space.finish(out[strip, start : tile.stop], squared=squared)

    def read(source: Source, span: slice) -> Floats:
        return space.coordinates(source.subset(span).fetch(), dtype)

    for tile in spans(m, max(PAD, TARGET_VALUES // d // PAD * PAD)):
        block = read(targets, tile)
        panels = pack(block)
        thread_map(fill_strip, [s for s in strips if not mirror or s.start < tile.stop], n_threads)
    if mirror:
        for strip in strips[1:]:
            out[strip, : strip.start] = out[: strip.start, strip].T
    out[:, m:] = 0
    return out


def reduce_part(
    reference: Floats,
    reduce: Callable[[Floats], NDArray[Any]],
    squared: bool,
    space: Space,
    part: Source,
    _: None,
) -> NDArray[Any]:
    """One part of `Points.reduce_tiles`."""
    width, found = min(max(4 * PAD, padded(2**17 // len(reference))), padded(part.shape[0])), []
    tile = aligned((len(reference), width), reference.dtype)
    for _span, block in space.blocks(part, reference.dtype):
        for span in spans(len(block), width):
            fill(reference, pack(block[span]), space.manhattan, tile, 0)
            tile[:, span.stop - span.start :] = 0
            found.append(reduce(space.finish(tile, squared=squared))[..., : span.stop - span.start])
    return np.concatenate(found, axis=-1)
