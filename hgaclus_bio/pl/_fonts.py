"""Small copies of the fonts, for PDF files.

For each PDF, matplotlib cuts the letters that it needs out of the whole font. With the 6,000 glyphs of its default
font, that takes longer than laying out and drawing the figure. A copy with the usual letters is made only once.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from fontTools import subset
from matplotlib import get_cachedir
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from .. import io

USUAL_LETTERS = frozenset(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) | frozenset("\n−–…≤≥")
"""Latin-1, and the signs that the plots write."""


@contextmanager
def small_fonts(figure: Figure) -> Iterator[None]:
    """Within this block, text that has only usual letters is set in the small copy of its font."""
    texts = [text for text in figure.findobj(Text) if USUAL_LETTERS.issuperset(text.get_text())]
    originals = [text.get_fontproperties() for text in texts]
    for text, original in zip(texts, originals, strict=True):
        small = original.copy()
        small.set_file(_small_copy(findfont(original)))
        text.set_fontproperties(small)
    try:
        yield
    finally:
        for text, original in zip(texts, originals, strict=True):
            text.set_fontproperties(original)


@functools.cache
def _small_copy(font_file: str) -> Path:
    """In matplotlib's cache folder. Only plain TrueType files are copied."""
    original = Path(font_file)
    if original.suffix.lower() != ".ttf":
        return original
    digest = sha256(original.read_bytes() + "".join(sorted(USUAL_LETTERS)).encode()).hexdigest()
    copy = Path(get_cachedir(), "hgaclus-fonts", f"{digest[:16]}.ttf")
    if not copy.exists():
        with io.atomic_file(copy) as staged:
            _cut(original, staged)
    return copy


def _cut(original: Path, copy: Path) -> None:
    """The copy keeps the font's name, so that an editor finds the whole font."""
    options = subset.Options(layout_features=["kern"], name_IDs=["*"], glyph_names=True, hinting=False)
    options.drop_tables += ["FFTM", "MATH"]
    cutter = subset.Subsetter(options)
    cutter.populate(text="".join(USUAL_LETTERS))
    with subset.load_font(original, options) as font:
        cutter.subset(font)
        font.save(copy)
