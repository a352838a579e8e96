"""Unicode properties and case folding, for each version that a regex dialect follows.

The data is unicode.txt, which scripts/unicode_tables.py writes. A line is a name and the bounds of
a `CharSet` in the newest version, each as the step from the one before. A line `name@version` has
the bounds that differ in that version, and `name >other` is an alias. Only the lines that a
pattern asks for are parsed.
"""

import os
import unicodedata
from bisect import bisect_left
from functools import cache
from itertools import accumulate
from typing import Final

from tokenseam.automata import charsets
from tokenseam.automata.expression import CharSet

TABLES: Final = os.path.join(os.path.dirname(__file__), "unicode.txt")  # pathlib imports slowly
VERSIONS: Final = ("14.0", "15.0", "15.1", "16.0", "17.0")
NEWEST: Final = VERSIONS[-1]
PYTHONS: Final = unicodedata.unidata_version.rpartition(".")[0]

_PREFIXES: Final = {
    "gc": "gc",
    "generalcategory": "gc",
    "sc": "sc",
    "script": "sc",
    "scx": "scx",
    "scriptextensions": "scx",
}


def loose(name: str) -> str:
    """A name without what Unicode ignores in names: case, spaces, hyphens and underscores."""
    return name.lower().replace(" ", "").replace("_", "").replace("-", "")


def find_property(name: str, version: str) -> CharSet | None:
    """The characters of `\\p{name}`: a general category, a script or a binary property."""
    prefix, equals, value = loose(name).replace(":", "=").rpartition("=")
    if value == "l&":
        value = "lc"
    if not value.isalnum():
        return None
    if equals:
        keys = [f"{_PREFIXES[prefix]}={value}"] if prefix in _PREFIXES else []
    else:
        keys = [
            start + rest
            for rest in (value, value.removeprefix("is"))
            for start in ("gc=", "sc=", "")
        ]
    for key in keys:
        if _line(key) is not None:
            return table(key, version)
    return None


@cache
def table(key: str, version: str) -> CharSet:
    """The characters of a line that the file is known to have."""
    line = _line(key) or b""
    if line.startswith(b">"):
        return table(line[1:].decode(), version)
    members = _numbers(line)
    if changed := _line(f"{key}@{version}"):
        return tuple(sorted(set(members).symmetric_difference(_numbers(changed))))
    return members


def with_other_cases(members: CharSet, version: str) -> CharSet:
    """Adds each character that has the same simple case folding as a member."""
    cased, steps = _cases()
    unassigned = table("gc=cn", version)
    added = []
    for start, stop in zip(members[::2], members[1::2], strict=True):
        for code in cased[bisect_left(cased, start) : bisect_left(cased, stop)]:
            if charsets.contains(unassigned, code):
                continue
            other = code
            while (other := other + int(steps[bisect_left(cased, other)])) != code:
                if not start <= other < stop and not charsets.contains(unassigned, other):
                    added.append((other, other))
    return charsets.union(members, charsets.from_ranges(added))


@cache
def long_foldings() -> dict[int, str]:
    """The characters whose full case folding is several characters, as `ß` is `ss`."""
    return {code: chr(code).casefold() for code in _numbers(_line("!multicase") or b"")}


@cache
def _cases() -> tuple[tuple[int, ...], list[bytes]]:
    """The cased characters, and for each the step to the next in a cycle of equal foldings."""
    return _numbers(_line("!cased") or b""), (_line("!nextcase") or b"").split()


def _numbers(line: bytes) -> tuple[int, ...]:
    return tuple(accumulate(map(int, line.split())))


def _line(key: str) -> bytes | None:
    data = _data()
    head = f"\n{key} ".encode()
    start = data.find(head)
    return None if start < 0 else data[start + len(head) : data.index(b"\n", start + 1)].strip()


@cache
def _data() -> bytes:
    with open(TABLES, "rb") as file:
        return file.read()
