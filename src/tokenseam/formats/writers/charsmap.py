"""SentencePiece's precompiled character map: its rules, and steps that apply them as it does.

sentencepiece replaces the longest key at each place. `Precompiled` in `tokenizers` goes by grapheme
instead, so it loses the circumflex of e U+0323 U+0302, and leaves decomposed Hangul apart. Keys of
several characters are compositions. So the text is mapped a character at a time, with graphemes
broken up, and then composed by NFC, with a barrier wherever sentencepiece would not compose.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Final

import numpy as np

from tokenseam import spec
from tokenseam.automata import charsets, unicode
from tokenseam.automata.expression import ALL_CHARS, CharSet

_LABEL: Final = 0x800000FF
_MOST_NODES: Final = 1 << 22  # the standard map has under 300,000; a damaged one may have a cycle
_LONGEST_KEY: Final = 256
_WIDE_GAP: Final = 700
_LAST_SHORT: Final = "\u07ff"  # of two bytes
_MOST_EXCEPTIONS: Final = 100
# Unassigned characters that end a grapheme. Each pair also goes before its own second character,
# so that one which was in the text is still there when the pairs are taken out.
_BARRIER: Final = "\U000e0002\U000e0003"
_BREAK: Final = "\U000e0004\U000e0005"


@lru_cache(maxsize=2)
def rules_of(charsmap: bytes) -> dict[str, str]:
    """Walks the double array a level at a time. A unit's label, xor its place, is its parent."""
    size = min(int.from_bytes(charsmap[:4], "little"), max(len(charsmap) - 4, 0)) // 4
    if not size:
        return {}
    units = np.frombuffer(charsmap, "<u4", size, 4).astype(np.int64)
    places = np.arange(size)
    below = places ^ (units >> 10 << ((units & 512) >> 6))
    labels = units & _LABEL
    edges = np.flatnonzero((labels > 0) & (labels < 256) & (below < size))
    edges = edges[np.argsort(edges ^ labels[edges], kind="stable")]
    parents = edges ^ labels[edges]
    values = charsmap[4 + 4 * size :] + b"\0"

    rules: dict[str, str] = {}
    nodes, keys = below[:1], np.zeros((1, 0), np.uint8)
    budget = _MOST_NODES
    for _ in range(_LONGEST_KEY):
        first = np.searchsorted(parents, nodes)
        counts = np.searchsorted(parents, nodes, "right") - first
        budget -= (total := int(counts.sum()))
        if not total or budget < 0:
            break
        taken = edges[np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(total)]
        nodes = below[taken]
        keys = np.column_stack([np.repeat(keys, counts, axis=0), labels[taken].astype(np.uint8)])
        is_leaf = units[taken] & 256 != 0
        starts = (units[nodes[is_leaf]] & 0x7FFFFFFF).tolist()
        texts = {at: values[at : values.find(0, at)].decode(errors="replace") for at in {*starts}}
        ended = np.column_stack([keys[is_leaf], np.zeros(len(starts), np.uint8)])
        found = ended.tobytes().decode(errors="replace").split("\0")
        rules.update(zip(found, map(texts.__getitem__, starts), strict=False))
    return rules


def steps_for(charsmap: bytes) -> list[spec.Normalizer]:
    rules = rules_of(charsmap)
    if not rules:
        return []
    sequences = [key for key in rules if len(key) > 1]
    later = {*"".join([key[1:] for key in sequences])}
    joining = charsets.union(
        unicode.table("gc=m", unicode.NEWEST),
        charsets.from_text("\n\u0e33\u0eb3\u200c\u200d\uff9e\uff9f"),
        charsets.span(0x1F3FB, 0x1F3FF),
        charsets.span(0xE0020, 0xE007F),
        charsets.from_text("".join(later)),
    )
    # A barrier, too, ends a grapheme, so then only the places inside keys are left to break.
    broken = charsets.from_text("".join(later)) if sequences else joining
    mapping: list[spec.Normalizer] = [
        _before(charsets.union(broken, charsets.from_text(_BREAK[1])), "", _BREAK),
        spec.Precompiled(charsmap),
        spec.Replace(_BREAK, ""),
    ]
    if not sequences:
        return mapping
    exposed = [
        key
        for key, new in rules.items()
        if len(key) == 1 and new and (new[0] in later or unicodedata.combining(new[0]))
    ]
    spans = zip(joining[::2], joining[1::2], strict=True)
    marks = [chr(code) for span in spans for code in range(*span)]
    exposed += [c for c in marks if c <= _LAST_SHORT or c in later or unicodedata.combining(c)]
    always = charsets.from_text("".join(exposed) + _BARRIER[1])
    # Any other mark matters only in a grapheme of under six bytes, so after a short character.
    needed = f"(?:(?<={_class(charsets.span(0, ord(_LAST_SHORT)))})|(?={_class(always)}))"
    inside = "|".join(_inside_keys(sequences, rules))
    barriers = _before(charsets.union(joining, always), f"{needed}(?!{inside})", _BARRIER)
    composing: list[spec.Normalizer] = [spec.UnicodeForm("NFC"), *_exceptions(sequences, rules)]
    return [barriers, *mapping, *composing, spec.Replace(_BARRIER, "")]


def _exceptions(keys: list[str], rules: dict[str, str]) -> list[spec.Replace]:
    """For the few keys that NFC composes otherwise, as it does I U+0307 once its case is folded."""
    singles = {ord(key): new for key, new in rules.items() if len(key) == 1}
    mapped = "\0".join(keys).translate(singles).split("\0")
    pairs = dict.fromkeys(zip(mapped, map(rules.__getitem__, keys), strict=False))
    composed = [(unicodedata.normalize("NFC", old), new) for old, new in pairs]
    composed.sort(key=lambda pair: -len(pair[0]))
    return [spec.Replace(old, new) for old, new in composed if old and old != new][
        :_MOST_EXCEPTIONS
    ]


def _before(members: CharSet, condition: str, mark: str) -> spec.Replace:
    """A class of a few wide ranges goes first, which turns most characters away quickly."""
    gaps = zip(members[1::2], members[2::2], strict=False)
    wide = [bound for gap in gaps if gap[1] - gap[0] > _WIDE_GAP for bound in gap]
    rough = charsets.intersection((members[0], *wide, members[-1]), ALL_CHARS)
    source = rf"(?={_class(rough)})(?={_class(members)})(?!\A){condition}"
    return spec.Replace(spec.Pattern(source), mark)


def _class(members: CharSet) -> str:
    bounds = zip(members[::2], members[1::2], strict=True)
    spans = ({low: None, high - 1: None} for low, high in bounds)
    return "[" + "".join("-".join(rf"\x{{{code:X}}}" for code in span) for span in spans) + "]"


def _inside_keys(keys: list[str], rules: dict[str, str]) -> Iterator[str]:
    """Tests for the places between two characters of a key."""
    groups: dict[tuple[int, int], list[str]] = {}
    for key in keys:
        for cut in range(1, len(key)):
            if cut == len(key) - 1 or key[: cut + 1] not in rules:
                groups.setdefault((len(key), cut), []).append(key)
    for (size, cut), group in sorted(groups.items()):
        for row in _products(group, size):
            classes = [_class(charsets.from_text(chars)) for chars in row]
            yield f"(?={''.join(classes[cut:])})(?<={''.join(classes[:cut])})"


def _products(texts: list[str], size: int) -> Iterable[tuple[str, ...]]:
    """Rows of sets of characters that spell just these texts."""
    rows: Iterable[tuple[str, ...]] = map(tuple, texts)
    for _ in range(size):
        firsts: dict[tuple[str, ...], list[str]] = {}
        for row in rows:
            firsts.setdefault(row[1:], []).append(row[0])
        rows = [(*rest, "".join(sorted("".join(chars)))) for rest, chars in firsts.items()]
    return rows
