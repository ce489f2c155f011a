"""Distance matrices from coordinates: whole, or in tiles that are reduced as they are made.

Distances run from rows to targets, which are the matrix's columns. A tile is a range of targets, and a strip is the
range of rows that one thread fills at a time.
"""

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
"""The work in one strip, in pairs times features."""
PAIR_OVERHEAD = 16
"""The fixed work for one pair, counted in features."""
REDUCED_TILE_VALUES = 2**17
"""Distances in a tile that is reduced and then overwritten."""
MIRROR_FEATURES = 64
"""Above this many features, copying a distance across the diagonal is faster than computing it again."""


def allocate_matrix(n_rows: int, n_columns: int, dtype: DTypeLike) -> Floats:
    """An empty matrix with padded rows, or a MemoryError if it cannot fit."""
    size = n_rows * n_columns * np.dtype(dtype).itemsize
    way_out = "`tl.hgaclus` on coordinates (X, or use_rep) needs no such matrix."
    require_memory(size, f"A {n_rows:,} x {n_columns:,} distance matrix", way_out)
    return aligned((n_rows, padded(n_columns)), dtype)


def distance_matrix(
    space: Space, rows: Source, columns: Source | None, squared: bool, dtype: DTypeLike, n_threads: int
) -> Floats:
    """The distances from `rows` to `columns`, or among `rows` if there are no `columns`. See `Points.matrix`."""
    n, d = rows.shape
    n_targets = (columns or rows).shape[0]
    out = allocate_matrix(n, n_targets, dtype)
    rows = rows.loaded()
    targets = rows if columns is None else columns.loaded()
    # A mirrored matrix is computed on and above the diagonal only.
    mirror = columns is None and d > MIRROR_FEATURES
    strip_height = max(PAD, padded(STRIP_WORK // (n_targets * (d + PAIR_OVERHEAD))))
    tile_width = max(PAD, TARGET_VALUES // d // PAD * PAD)
    strips = spans(n, strip_height)

    def read(source: Source, span: slice) -> Floats:
        return space.coordinates(source.subset(span).fetch(), dtype)

    def fill_strip(strip: slice) -> None:
        """Fill the distances from a strip of rows to the current tile."""
        tile_has_all_rows = columns is None and len(block) == n
        values = block[strip] if tile_has_all_rows else read(rows, strip)
        start = max(strip.start, tile.start) if mirror else tile.start
        first_panel = (start - tile.start) // panels.shape[2]
        fill(values, panels[first_panel:], space.manhattan, out[strip], start)
        space.finish(out[strip, start : tile.stop], squared=squared)

    for tile in spans(n_targets, tile_width):
        block = read(targets, tile)
        panels = pack(block)
        needed = [strip for strip in strips if not mirror or strip.start < tile.stop]
        thread_map(fill_strip, needed, n_threads)
    if mirror:
        for strip in strips[1:]:
            out[strip, : strip.start] = out[: strip.start, strip].T
    out[:, n_targets:] = 0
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
    width = max(4 * PAD, padded(REDUCED_TILE_VALUES // len(reference)))
    width = min(width, padded(part.shape[0]))
    tile, results = aligned((len(reference), width), reference.dtype), []
    for _span, block in space.blocks(part, reference.dtype):
        for span in spans(len(block), width):
            n_filled = span.stop - span.start
            fill(reference, pack(block[span]), space.manhattan, tile, 0)
            tile[:, n_filled:] = 0
            results.append(reduce(space.finish(tile, squared=squared))[..., :n_filled])
    return np.concatenate(results, axis=-1)
