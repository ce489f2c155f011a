"""Match the samples' names to the IDs of a sheet, which may spell them otherwise, or name the patient or aliquot."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

_PUNCTUATION = str.maketrans("-_ ", "...")
_MOST_PARTS = 24
_ALIGNMENT = re.compile(
    r"(?i).*[/\\]|([._-]?Aligned\..*|([._](sorted|sort|markdup|dedup))*\.(bam|cram|sam))$"
)
"""The folders and the ending of a file of aligned reads."""


def loose(name: str) -> str:
    """An ID without what R's make.names and spreadsheets change: case, punctuation, an X, leading zeros.

    >>> loose("X01005"), loose("1005.0"), loose("TCGA-A1")
    ('1005', '1005', 'tcga.a1')
    """
    name = name.casefold().translate(_PUNCTUATION)
    name = name[1:] if name[:1] == "x" and name[1:2].isdigit() else name
    return digits.lstrip("0") or "0" if (digits := name.removesuffix(".0")).isdigit() else name


def same_ids(names: Collection[str], ids: Collection[str]) -> dict[str, str]:
    """Each name's ID in the sheet: the same text, or else the only one on each side that is spelt alike."""
    id_of = {name: name for name in set(names) & set(ids) - {""}}
    names_left, ids_left = set(names) - id_of.keys(), set(ids) - id_of.keys() - {""}
    if not names_left or not ids_left:
        return id_of
    n_names, n_ids = Counter(map(loose, set(names))), Counter(map(loose, set(ids)))
    alike = {key: cell for cell in ids_left if n_names[key := loose(cell)] == n_ids[key] == 1}
    return id_of | {name: alike[loose(name)] for name in names_left if loose(name) in alike}


def nested_ids(names: Collection[str], ids: Collection[str]) -> dict[str, str]:
    """Each name's longest ID that is a part of it, as a patient's is of a barcode; or the only ID that it is part of.

    >>> nested_ids(["bams/S1.bam", "TCGA-A1-0001-01A", "P7"], ["S1", "TCGA-A1-0001-01", "P7_T", "S10"])
    {'bams/S1.bam': 'S1', 'TCGA-A1-0001-01A': 'TCGA-A1-0001-01', 'P7': 'P7_T'}
    """
    whole, containing = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for cell in set(ids):
        for number, part in enumerate(_parts(cell)):
            (containing if number else whole)[part].add(cell)
    id_of = {}
    for name in names:
        parts = list(_parts(name))
        found = next(
            (whole[part] for part in parts if part in whole), containing[parts[0]] if parts else set()
        )
        if len(found) == 1:
            id_of[name] = next(iter(found))
    return id_of


def _parts(name: str) -> Iterator[str]:
    """The runs of a name's words that could be an ID, the longest first. The very first is the whole name."""
    words = _words(name)
    yield from (".".join(each) for each in (words, _words(_ALIGNMENT.sub("", name))) if each)
    for length in range(len(words) - 1, 0, -1):
        for start in range(len(words) - length + 1):
            part = ".".join(words[start : start + length])
            # Words and small numbers turn up in any column.
            if re.search(r"\d", part) and not (part.isdigit() and len(part) < 4):
                yield part


def _words(name: str) -> list[str]:
    """The letter after a TCGA sample's number is its vial, and a sign, as in CD4+, belongs to its word."""
    name = re.sub(r"(?i)^(TCGA.\w\w.\w{4}.\d\d)(?=[a-z])", r"\1-", name).casefold()
    return re.findall(r"[^\W_]+(?:\+|-(?![^\W_]))?", name)[-_MOST_PARTS:]
