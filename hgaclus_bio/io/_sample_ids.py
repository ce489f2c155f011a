"""Match the samples' names to the IDs of a sheet, which may spell them otherwise, or name the patient or aliquot."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

_PUNCTUATION = str.maketrans("-_ ", "...")
_MAX_WORDS = 24
"""Only the last words of a longer name are searched for an ID."""
_MIN_ID_DIGITS = 4
"""A shorter number inside a name is not taken for an ID."""
_AROUND_BAM_NAME = re.compile(
    r"(?i).*[/\\]|([._-]?Aligned\..*|([._](sorted|sort|markdup|dedup))*\.(bam|cram|sam))$"
)
"""The folders and the ending of a file of aligned reads."""


def normalised_id(name: str) -> str:
    """An ID without what R's make.names and spreadsheets change: case, punctuation, an X, leading zeros.

    >>> normalised_id("X01005"), normalised_id("1005.0"), normalised_id("TCGA-A1")
    ('1005', '1005', 'tcga.a1')
    """
    name = name.casefold().translate(_PUNCTUATION)
    name = name[1:] if name[:1] == "x" and name[1:2].isdigit() else name
    if (digits := name.removesuffix(".0")).isdigit():
        return digits.lstrip("0") or "0"
    return name


def same_ids(names: Collection[str], ids: Collection[str]) -> dict[str, str]:
    """Each name's ID in the sheet: the same text, or else the only one on each side that is spelt alike."""
    id_of = {name: name for name in set(names) & set(ids) - {""}}
    names_left, ids_left = set(names) - id_of.keys(), set(ids) - id_of.keys() - {""}
    if not names_left or not ids_left:
        return id_of
    n_names, n_ids = Counter(map(normalised_id, set(names))), Counter(map(normalised_id, set(ids)))
    alike = {key: cell for cell in ids_left if n_names[key := normalised_id(cell)] == n_ids[key] == 1}
    return id_of | {name: alike[normalised_id(name)] for name in names_left if normalised_id(name) in alike}


def nested_ids(names: Collection[str], ids: Collection[str]) -> dict[str, str]:
    """For each name, the longest ID inside it, as a patient is inside a barcode; or else the only ID that contains it.

    >>> nested_ids(["bams/S1.bam", "TCGA-A1-0001-01A", "P7"], ["S1", "TCGA-A1-0001-01", "P7_T", "S10"])
    {'bams/S1.bam': 'S1', 'TCGA-A1-0001-01A': 'TCGA-A1-0001-01', 'P7': 'P7_T'}
    """
    ids_equal_to: defaultdict[str, set[str]] = defaultdict(set)
    ids_containing: defaultdict[str, set[str]] = defaultdict(set)
    for cell in set(ids):
        for number, part in enumerate(_parts(cell)):
            (ids_equal_to if number == 0 else ids_containing)[part].add(cell)
    id_of = {}
    for name in names:
        if not (parts := list(_parts(name))):
            continue
        inside_name = (ids_equal_to[part] for part in parts if part in ids_equal_to)
        found = next(inside_name, ids_containing[parts[0]])
        if len(found) == 1:
            id_of[name] = next(iter(found))
    return id_of


def _parts(name: str) -> Iterator[str]:
    """The runs of a name's words that could be an ID, the longest first. The very first is the whole name."""
    words = _words(name)
    yield from (".".join(each) for each in (words, _words(_AROUND_BAM_NAME.sub("", name))) if each)
    for length in range(len(words) - 1, 0, -1):
        for start in range(len(words) - length + 1):
            part = ".".join(words[start : start + length])
            # Words and small numbers turn up in any column.
            if re.search(r"\d", part) and not (part.isdigit() and len(part) < _MIN_ID_DIGITS):
                yield part


def _words(name: str) -> list[str]:
    """A name's words. The vial's letter in a TCGA barcode is one of its own, and the sign in CD4+ stays attached."""
    name = re.sub(r"(?i)^(TCGA.\w\w.\w{4}.\d\d)(?=[a-z])", r"\1-", name).casefold()
    return re.findall(r"[^\W_]+(?:\+|-(?![^\W_]))?", name)[-_MAX_WORDS:]
