"""What differs between regex dialects, as data: escapes, flags, anchors and named classes."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Final

from tokenseam.automata import charsets, unicode
from tokenseam.automata.expression import CharSet

# Flags, as bits.
IGNORE_CASE: Final = 1
DOT_ALL: Final = 2
MULTILINE: Final = 4
VERBOSE: Final = 8
ASCII: Final = 16
UNICODE: Final = 32
SWAP_GREED: Final = 64

_CONTROLS: Final = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_COMMON_FLAGS: Final = {"i": IGNORE_CASE, "s": DOT_ALL, "m": MULTILINE, "x": VERBOSE}


class Dialect:
    """Compares by identity. `anchors` maps an escaped letter to a name in `lookaround`."""

    def __init__(
        self,
        name: str,
        unicode_version: str,
        *,
        flags: dict[str, int],
        controls: dict[str, int],
        anchors: dict[str, str],
        line_ends: CharSet = (10, 11),
        splits: bool = False,
    ) -> None:
        self.name = name
        self.unicode_version = unicode_version
        self.flags = flags
        self.controls = _CONTROLS | controls
        self.anchors = anchors
        self.line_ends = line_ends
        # A split pattern is searched for by priority, so its tree keeps order and atomic groups.
        self.splits = splits


PYTHON: Final = Dialect(
    "python",
    unicode.PYTHONS,
    flags=_COMMON_FLAGS | {"a": ASCII, "u": UNICODE},
    controls={"a": 7},
    anchors={"A": "start", "Z": "end", "z": "end"},
)
ECMA: Final = Dialect(
    "ecma",
    "17.0",
    flags=_COMMON_FLAGS | {"u": UNICODE},
    controls={},
    anchors={},
    line_ends=charsets.from_text("\n\r\u2028\u2029"),
)
ONIGURUMA: Final = Dialect(
    "oniguruma",
    "16.0",
    flags={"i": IGNORE_CASE, "m": DOT_ALL, "x": VERBOSE},
    controls={"a": 7, "e": 27},
    anchors={"A": "start", "Z": "last line end", "z": "end"},
    splits=True,
)
RUST: Final = Dialect(
    "rust",
    "16.0",
    flags=_COMMON_FLAGS | {"u": UNICODE, "U": SWAP_GREED},
    controls={"a": 7, "e": 27},
    anchors={"A": "start", "z": "end"},
    splits=True,
)
LLAMA_CPP: Final = Dialect(
    "llama.cpp", "15.1", flags={}, controls={}, anchors={"A": "start", "z": "end"}, splits=True
)
DIALECTS: Final = {dialect.name: dialect for dialect in (PYTHON, ECMA, ONIGURUMA, RUST, LLAMA_CPP)}


def _ranges(pairs: str) -> CharSet:
    return charsets.from_ranges(zip(map(ord, pairs[::2]), map(ord, pairs[1::2]), strict=True))


# Each is written as the first and last character of each range.
_POSIX: Final = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_SHORTHANDS: Final = {"d": "digit", "s": "space", "w": "word", "h": "xdigit"}
_LONG_S_AND_KELVIN: Final = charsets.from_text("\u017f\u212a")
_ALL_I: Final = charsets.from_text("Ii\u0130\u0131")
# Oniguruma looks these up in a Latin-1 table of its own, unless they stand in brackets.
_LATIN_1_NUMBERS: Final = charsets.from_text("²³¹¼½¾")


@cache
def shorthand(dialect: Dialect, letter: str, flags: int, bracketed: bool) -> CharSet:
    """The characters of `\\d`, `\\W` and their like."""
    if letter.isupper():
        return charsets.complement(shorthand(dialect, letter.lower(), flags, bracketed))
    version = dialect.unicode_version
    plain = _ranges(_POSIX[_SHORTHANDS[letter]])
    if letter == "h" or flags & ASCII:
        return plain
    if dialect is ECMA:
        if letter == "s":
            return charsets.union(
                plain, unicode.table("gc=zs", version), _ranges("\u2028\u2029\ufeff\ufeff")
            )
        return (
            charsets.union(plain, _LONG_S_AND_KELVIN)
            if letter == "w" and flags & IGNORE_CASE
            else plain
        )
    if dialect is PYTHON and version not in unicode.VERSIONS:
        return _scanned({"d": str.isdecimal, "s": str.isspace, "w": _is_word}[letter])
    if letter == "d":
        return unicode.table("gc=nd", version)
    if letter == "s":
        spaces = unicode.table("whitespace", version)
        return charsets.union(spaces, (0x1C, 0x20)) if dialect is PYTHON else spaces
    if dialect is PYTHON:
        return charsets.union(plain, _tables(version, "gc=l", "gc=n"))
    word = _tables(version, "alphabetic", "gc=m", "gc=nd", "gc=pc")
    if dialect is RUST:
        return charsets.union(word, unicode.table("joincontrol", version))
    return word if bracketed else charsets.union(word, _LATIN_1_NUMBERS)


def _tables(version: str, *keys: str) -> CharSet:
    return charsets.union_of([unicode.table(key, version) for key in keys])


def _is_word(char: str) -> bool:
    return char.isalnum() or char == "_"


def _scanned(test: Callable[[str], bool]) -> CharSet:
    """For a Python whose Unicode is newer than the tables."""
    return charsets.from_ranges([(code, code) for code in range(0x110000) if test(chr(code))])


def posix(dialect: Dialect, name: str) -> CharSet | None:
    """The characters of `[[:name:]]`."""
    if name not in _POSIX:
        return None
    if dialect is not ONIGURUMA or name in ("ascii", "xdigit"):
        return _ranges(_POSIX[name])
    version = dialect.unicode_version
    if name in ("digit", "space", "word"):
        return shorthand(dialect, name[0], 0, True)
    if name == "blank":
        return charsets.union((9, 10), unicode.table("gc=zs", version))
    if name in ("graph", "print"):
        graph = charsets.complement(_tables(version, "whitespace", "gc=cc", "gc=cn"))
        return graph if name == "graph" else charsets.union(graph, _tables(version, "gc=zs"))
    keys = {"alnum": ["alphabetic", "gc=nd"], "cntrl": ["gc=cc"], "punct": ["gc=p", "gc=s"]}
    return _tables(version, *keys.get(name, [name]))


@lru_cache(maxsize=256)
def named(dialect: Dialect, name: str, bracketed: bool) -> CharSet | None:
    """The characters of `\\p{name}`."""
    key = unicode.loose(name)
    if dialect is ONIGURUMA and key in _POSIX and key != "punct":
        return shorthand(dialect, "w", 0, bracketed) if key == "word" else posix(dialect, key)
    return unicode.find_property(name, dialect.unicode_version)


@lru_cache(maxsize=1024)
def any_case(dialect: Dialect, members: CharSet, flags: int) -> CharSet:
    """What a set matches when case is ignored."""
    if flags & ASCII:
        upper = charsets.intersection(members, (65, 91))
        lower = charsets.intersection(members, (97, 123))
        swapped = tuple([at - 32 for at in lower]), tuple([at + 32 for at in upper])
        return charsets.union(members, *swapped)
    if dialect is PYTHON and charsets.intersection(members, _ALL_I):
        members = charsets.union(members, _ALL_I)
    return unicode.with_other_cases(members, dialect.unicode_version)
