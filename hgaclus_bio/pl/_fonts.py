"""Small copies of the fonts, for PDF files.

For each PDF, matplotlib cuts the letters that it needs out of the whole font. With the 6,000 glyphs of its default
font, that takes longer than laying out and drawing the figure. A copy with the usual letters is made only once.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from fontTools import subset
from matplotlib import get_cachedir
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

from .. import io

USUAL_LETTERS = frozenset(map(chr, [*range(0x20, 0x7F), *range(0xA0, 0x100)])) | frozenset("\n−–…≤≥")
"""Latin-1, and the signs that the plots write."""


class SmallFont(NamedTuple):
    file: Path
    letters: frozenset[str]


@contextmanager
def small_fonts(figure: Figure) -> Iterator[None]:
    """Within this block, text is set in the small copy of its font, if that has all its letters."""
    small_copy = functools.cache(_small_copy)
    originals: dict[Text, FontProperties] = {}
    try:
        for text in figure.findobj(Text):
            original = text.get_fontproperties()
            small = small_copy(findfont(original))
            if small and small.letters.issuperset(text.get_text()):
                originals.setdefault(text, original)
                text.set_fontproperties(original)  # This makes a copy.
                text.get_fontproperties().set_file(small.file)
        yield
    finally:
        for text, original in originals.items():
            text.set_fontproperties(original)


def _small_copy(font_file: str) -> SmallFont | None:
    """It is kept in matplotlib's cache folder. Only plain TrueType files are copied."""
    original = Path(font_file)
    if original.suffix.lower() != ".ttf":
        return None
    digest = sha256(original.read_bytes() + "".join(sorted(USUAL_LETTERS)).encode()).hexdigest()
    copy = Path(get_cachedir(), "hgaclus-fonts", f"{digest[:16]}.ttf")
    if not copy.exists():
        with io.atomic_file(copy) as staged:
            _cut(original, staged)
    return SmallFont(copy, frozenset(map(chr, get_font(copy).get_charmap())) | {"\n"})


def _cut(original: Path, copy: Path) -> None:
    """The copy keeps the font's name, so that an editor finds the whole font."""
    options = subset.Options(
        layout_features=["kern"], name_IDs=["*"], glyph_names=True, hinting=False, legacy_kern=True
    )
    options.drop_tables += ["FFTM", "MATH"]
    cutter = subset.Subsetter(options)
    cutter.populate(text="".join(USUAL_LETTERS))
    with subset.load_font(original, options) as font:
        if "kern" in font:
            # The plain table of kerning is enough, and these take most of the time of each further cut.
            options.drop_tables += ["GPOS", "GSUB", "GDEF"]
        cutter.subset(font)
        font.save(copy)
