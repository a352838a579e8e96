"""Texts on which two tokenizers are likely to differ if they differ anywhere."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import product
from random import Random
from string import printable
from typing import Final

from tokenseam.audit.alphabet import Alphabet, code_points, scalar_values, text_of
from tokenseam.audit.suspects import overlaps, suspects
from tokenseam.audit.variants import strings
from tokenseam.automata import charsets
from tokenseam.formats.writers.charsmap import rules_of
from tokenseam.spec import AddedToken, TokenizerSpec

_BLOCK: Final = 128
_MOST_IN_CONTEXT: Final = 300_000
_MOST_ADDED: Final = 1500
_LONG_RUNS: Final = (*range(2, 41), 64, 65, 100, 101, 200, 201, 513, 1025)
_PHRASES: Final = (
    *("'s", "'S", "'ll", "'LL", "'re", "'Ve", "'d", "'m", "'t", "'ſ", "  ", "\n\n", "\r\n", " \n"),
    *(
        "11",
        "111",
        "1111",
        "aa",
        "Aa",
        "aA",
        "AA",
        "a ",
        " a",
        ". ",
        "..",
        "//",
        "é",
        "É",
        "a\u0301",
    ),
)
_ORDINARY: Final = (
    "Hello world, it's 12345 o'clock.\n\n  camelCase HTTPServer 'The' snake_case\t(x != y)\r\n",
    "Ünïcödé ΟΔΟΣ İstanbul straße ﬁ ｶﾞ 한국어 中文 ไทย हिन्दी 😊 👩‍💻 🇯🇵 x² ٣",
    "e\u0323\u0302 ê\u0323 a\u0301\u0323 \u1112\u1161\u11ab か\u3099 ｅ\u0301 \xa0\u0301",
)
_SURROUNDINGS: Final = (" {}", "{} ", "a{}a", "a {} a", "a  {}  a", "\n{}\n", "{0}{0}", "{0} {0}")
_MORE_SURROUNDINGS: Final = ("a{}", "{}a", "1{}1", ".{}.", "\u3000{}\u3000", "{}\u0301", "_{}_")
# For one to three continuation bytes at the start of a token: leads of well-used characters.
_LEADS: Final = {
    1: (b"\xd0", b"\xe4\xb8", b"\xc3", b"\xe2\x80", b"\xf0\x9f\x98"),
    2: (b"\xe4", b"\xe0", b"\xe2", b"\xf0\x9f", b"\xec"),
    3: (b"\xf0", b"\xf3", b"\xf0", b"\xf4", b"\xf1"),
}
_TAILS: Final = (
    b"\xa1\xa1\xa1",
    b"\x80\x80\x80",
    b"\x95\x95\x95",
    b"\xb8\xad\xad",
    b"\x9f\x98\x8a",
)


def completions(data: bytes) -> list[str]:
    """Texts that hold these bytes, which may start and end inside a character."""
    try:
        return [data.decode()]
    except UnicodeDecodeError:
        loose = len(data) - len(data.lstrip(bytes(range(0x80, 0xC0))))
    leads = _LEADS.get(loose, (b"",) * len(_TAILS))
    found = []
    for lead, tail in zip(leads, _TAILS, strict=True):
        for size in range(4):
            try:
                found.append((lead + data + tail[:size]).decode())
                break
            except UnicodeDecodeError:
                continue
    return found


def split_samples() -> list[str]:
    """Texts that the well-known split patterns cut in different ways."""
    rng = Random(0)
    parts = [*_PHRASES, *"aA1 \n\r\t.,'/_$`-(+中あ한กह\u093f。²٣😊\xa0\u200d", "    ", "12345"]
    return ["".join(rng.choices(rng.sample(parts, 4), k=2 + n % 6)) for n in range(4000)]


@cache
def _decompositions() -> list[str]:
    chars = scalar_values()[:0x1F800]
    parts = {unicodedata.normalize("NFD", char) for char in chars}
    return sorted(text for text in parts if len(text) > 1)


class Probes:
    """Each method gives one family of texts. The same tokenizers always get the same texts."""

    def __init__(self, *specs: TokenizerSpec) -> None:
        self.specs = specs
        self.alphabet = Alphabet(specs)
        self._rng = Random(0)

    @cached_property
    def _tokens(self) -> list[str]:
        tokens = dict.fromkeys(token for spec in self.specs for token in strings(spec.vocabulary))
        texts = []
        for token in tokens:
            try:
                texts.append(token.decode())
            except UnicodeDecodeError:
                texts += completions(token)
        return list(filter(None, texts))

    def characters(self) -> list[str]:
        return [*printable, *self.alphabet.members, *scalar_values()[:0x800]]

    def scalar_blocks(self) -> list[str]:
        """Every scalar value that is settled, as a word of its own."""
        text = " ".join(text_of(code_points(charsets.complement(self.alphabet.unsettled))))
        return [text[at : at + 2 * _BLOCK] for at in range(0, len(text), 2 * _BLOCK)]

    def unsettled(self) -> list[str]:
        chars = text_of(code_points(self.alphabet.unsettled))
        return [f"{char}'s a{char}1 {char}." for char in chars]

    def short_texts(self) -> list[str]:
        members = self.alphabet.members
        pairs = product(dict.fromkeys([*printable, *members[:200]]), repeat=2)
        return [*map("".join, pairs), *map("".join, product(members[:40], repeat=3))]

    def tokens(self) -> list[str]:
        """Each token. Where a dummy space is added, its text starts after that."""
        if not any(spec.vocabulary.dummy_space for spec in self.specs):
            return self._tokens
        return [text[1:] if text[0] == " " else "1" + text for text in self._tokens]

    def tokens_in_context(self) -> list[str]:
        """A cut changes the ids only where a token would span it."""
        shapes = self.alphabet.one_of_each_shape(self._tokens)[::-1]
        sides = [*self.alphabet.members[:80], *_PHRASES]
        count = min(max(_MOST_IN_CONTEXT // 2 // max(len(shapes), 1), 4), len(sides))
        texts = []
        for shape in sorted(shapes, key=len)[: _MOST_IN_CONTEXT // 2 // count]:
            chosen = sides if count == len(sides) else self._rng.sample(sides, count)
            texts += [side + shape for side in chosen] + [shape + side for side in chosen]
        return texts

    def mixtures(self, count: int = 10_000) -> list[str]:
        rng, alphabet = self._rng, self.alphabet
        parts = [*alphabet.members, *_PHRASES, *alphabet.literals, *alphabet.matches(rng, 200)]
        words = self._tokens[:: len(self._tokens) // 2000 + 1] or parts
        texts = [*_ORDINARY, *parts, *(f"a{part}a" for part in parts)]
        for _ in range(count // 10):
            few = rng.choices([*alphabet.members, *_PHRASES], k=3) + rng.choices(parts, k=2)
            few += rng.choices(words, k=2)
            texts += ["".join(rng.choices(few, k=size)) for size in range(2, 12)]
        return texts

    def runs(self) -> list[str]:
        units = [*self.alphabet.members[:80], *"ae1.-=*#", "ab", "12"]
        runs = [unit * size for unit in units for size in _LONG_RUNS]
        return [*runs, *(run + "a" for run in runs), *("a" + run + "." for run in runs)]

    def sequences(self) -> list[str]:
        """What normalizers take as one: decomposed characters, and the keys of character maps."""
        marks = ("\u0301", "\u0323", "\u0301\u0323", "\u3099", "\u200d", "\ufe0f", "\u1161")
        bases = [*self.alphabet.members, *"aAeê¨ªｅｶか\u1100\xa0"]
        texts = [*_decompositions(), *map("".join, product(bases, marks)), "aΣ", "aΣa"]
        steps = [step for spec in self.specs for step in spec.normalizers]
        for charsmap in dict.fromkeys(getattr(step, "charsmap", b"") for step in steps):
            keys = [key for key in rules_of(charsmap) if len(key) > 1]
            texts += keys[:: len(keys) // 50_000 + 1]
        return texts

    def added_tokens(self) -> list[str]:
        """Each one alone, and those of each kind between spaces, letters and each other."""
        lists = [spec.added_tokens for spec in self.specs]
        every = list(dict.fromkeys(token for tokens in lists for token in tokens))
        shared = set(lists[0]).intersection(*lists[1:])
        chosen = _spread([token for token in every if token not in shared], _MOST_ADDED)
        chosen += _spread(every, 40)
        texts = [token.content for token in every]
        contents = list(dict.fromkeys(token.content for token in chosen))
        for content in contents:
            texts += [form.format(content) for form in _SURROUNDINGS + _MORE_SURROUNDINGS]
            texts += [content.swapcase(), content[:-1], content[1:], content[:-1] + content]
        return [*texts, *map("".join, product(contents[:: len(contents) // 30 + 1], repeat=2))]

    @cached_property
    def suspects(self) -> list[int]:
        return suspects(*self.specs)

    def rivals(self) -> list[str]:
        found = _all_completions(overlaps(self.specs[0], self.suspects))
        if self.specs[0].vocabulary.dummy_space:
            found = (text[1:] if text[:1] == " " else text for text in found)
        return list(found)


def _all_completions(texts: Iterable[bytes]) -> Iterator[str]:
    return (text for data in texts for text in completions(data))


def _spread(tokens: list[AddedToken], count: int) -> list[AddedToken]:
    """About `count` of them, with some of each combination of flags."""
    groups: dict[tuple[bool, ...], list[AddedToken]] = {}
    for token in tokens:
        flags = token.special, token.single_word, token.lstrip, token.rstrip, token.normalized
        groups.setdefault(flags, []).append(token)
    return [
        token
        for group in groups.values()
        for token in group[:: len(group) * len(groups) // count + 1]
    ]
