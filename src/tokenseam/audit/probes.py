"""Texts on which two tokenizers are likely to differ if they differ anywhere."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from random import Random
from string import printable
from typing import Final

import numpy as np

from tokenseam.audit.alphabet import (
    Alphabet,
    assigned,
    code_points,
    decompositions,
    scalar_values,
    text_of,
)
from tokenseam.audit.findings import has_token
from tokenseam.audit.suspects import overlaps, suspects, whole_words_only
from tokenseam.audit.variants import strings
from tokenseam.automata import charsets
from tokenseam.formats.writers.charsmap import rules_of
from tokenseam.spec import AddedToken, Prepend, Replace, TokenizerSpec

_STEPS: Final = ("normalizers", "pre_tokenizers", "library")
_BLOCK: Final = 128
_STRIDE: Final = 61
_FULL_WIDTH: Final = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_MOST_IN_CONTEXT: Final = 240_000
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
    parts = [
        *filter(str.isascii, _PHRASES),
        *"éÉ\u0301aA1 \n\r\t.,'/_$`-(+中あ한กह\u093f。²٣😊\xa0\u200d",
        "    ",
        "12345",
    ]
    return ["".join(rng.choices(rng.sample(parts, 4), k=2 + n % 6)) for n in range(4000)]


class Probes:
    """Each method gives one family of texts. The same tokenizers always get the same texts."""

    def __init__(self, a: TokenizerSpec, b: TokenizerSpec) -> None:
        self.specs = a, b
        self.alphabet = Alphabet(self.specs)
        self._rng = Random(0)
        # With the same steps in the same library, both models get the same words.
        self.share_steps = all(getattr(a, key) == getattr(b, key) for key in _STEPS)
        self.rewrite = not self.share_steps and any(map(_rewrites, self.specs))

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

    @cached_property
    def _maps(self) -> list[dict[str, str]]:
        steps = [step for spec in self.specs for step in spec.normalizers]
        return [*map(rules_of, dict.fromkeys(getattr(step, "charsmap", b"") for step in steps))]

    def characters(self) -> list[str]:
        return [*printable, *self.alphabet.members, *scalar_values()[:0x800]]

    def scalar_blocks(self) -> list[str]:
        """Scalar values as words of their own: a sample, and each that a step may single out."""
        settled = charsets.complement(self.alphabet.unsettled)
        codes = code_points(settled)[::_STRIDE]
        if self.rewrite:
            mapped = [key for rules in self._maps for key in rules if len(key) == 1]
            known = charsets.union(assigned(), charsets.from_text("".join(mapped)))
            codes = np.concatenate([code_points(charsets.intersection(settled, known)), codes])
        text = text_of(np.column_stack([codes, np.full_like(codes, ord(" "))]))
        return [text[at : at + 2 * _BLOCK] for at in range(0, len(text), 2 * _BLOCK)]

    def unsettled(self) -> list[str]:
        chars = text_of(code_points(self.alphabet.unsettled))
        return [f"{char}'s a{char}1 {char}." for char in chars]

    def short_texts(self) -> list[str]:
        members = self.alphabet.members
        pairs = product(dict.fromkeys([*printable, *members[:200]]), repeat=2)
        triples = product(members[: 8 if self.share_steps else 36], repeat=3)
        return [*map("".join, pairs), *map("".join, triples)]

    def tokens(self) -> list[str]:
        """Each token. Where a dummy space is added, its text starts after that."""
        if not any(spec.vocabulary.dummy_space for spec in self.specs):
            return self._tokens
        return [text[1:] if text[0] == " " else "1" + text for text in self._tokens]

    def tokens_in_context(self) -> list[str]:
        """A cut changes ids only where a token spans it, or is found only as a whole word."""
        shapes = self.alphabet.one_of_each_shape(self._tokens)[::-1]
        shapes += self.alphabet.one_of_each_shape(_all_completions(whole_words_only(self.specs[0])))
        sides = [*self.alphabet.members[:80], *_PHRASES]
        count = min(max(_MOST_IN_CONTEXT // 2 // max(len(shapes), 1), 4), len(sides))
        texts = []
        for shape in sorted(shapes, key=len)[: _MOST_IN_CONTEXT // 2 // count]:
            chosen = sides if count == len(sides) else self._rng.sample(sides, count)
            texts += [side + shape for side in chosen] + [shape + side for side in chosen]
        return texts

    @cached_property
    def _matches(self) -> list[str]:
        return self.alphabet.matches(self._rng, 1000)

    def matches_in_tokens(self) -> list[str]:
        """What a pattern spells out, such as 'S, run into the tokens that it could cut."""
        short = [text.encode() for text in self._matches if 1 < len(text) < 8 and text.isascii()]
        short += [text.encode() for text in self.alphabet.literals]
        return _all_completions(overlaps(self.specs[0], sorted(short, key=len), 12))

    def mixtures(self, count: int = 5000) -> list[str]:
        rng, alphabet = self._rng, self.alphabet
        parts = [*alphabet.members, *_PHRASES, *alphabet.literals, *self._matches]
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
        return [*runs, *(f"a{run}a" for run in runs if len(run) < 102)]

    def sequences(self) -> list[str]:
        """What normalizers take as one: decomposed characters, and the keys of character maps."""
        marks = (
            "\u0301",
            "\u0323",
            "\u0301\u0323",
            "\u3099",
            "\u200d",
            "\ufe0f",
            "\u1161",
            "\u093f",
        )
        bases = [*self.alphabet.members, *"aAeê¨ªｅｶか\u1100\xa0"]
        texts = [*decompositions().values(), *map("".join, product(bases, marks)), "aΣ", "aΣa"]
        for rules in self._maps:
            keys = [key for key in rules if len(key) > 1]
            texts += keys[:: len(keys) // 25_000 + 1]
        return texts

    def added_tokens(self) -> list[str]:
        """Each one alone, and those of each kind between spaces, letters and each other."""
        lists = [spec.added_tokens for spec in self.specs]
        every = list(dict.fromkeys(token for tokens in lists for token in tokens))
        shared = set(lists[0]).intersection(*lists[1:])
        chosen = _spread([token for token in every if token not in shared], _MOST_ADDED)
        chosen += _spread(every, 40)
        texts = [token.content for token in every] + ["<0x41>", "a <0xE4>"]
        contents = list(dict.fromkeys(token.content for token in chosen))
        for content in contents:
            texts += [form.format(content) for form in _SURROUNDINGS + _MORE_SURROUNDINGS]
            texts += [content.swapcase(), content[:-1], content[1:], content[:-1] + content]
            texts.append(content.translate(_FULL_WIDTH))
        return [*texts, *map("".join, product(contents[:: len(contents) // 30 + 1], repeat=2))]

    @cached_property
    def suspects(self) -> list[int]:
        return suspects(*self.specs)

    def rivals(self) -> list[str]:
        table = self.specs[0].vocabulary
        tokens = [table.token_bytes(n) for n in self.suspects if has_token(table, n)]
        found = _all_completions(overlaps(self.specs[0], tokens, 30_000))
        if self.specs[0].vocabulary.dummy_space:
            return [text.removeprefix(" ") for text in found]
        return found


def _rewrites(spec: TokenizerSpec) -> bool:
    """Whether it does more to characters than its patterns and literals say."""
    return any(
        getattr(step, "charsmap", not isinstance(step, Prepend | Replace))
        for step in spec.normalizers
    )


def _all_completions(texts: Iterable[bytes]) -> list[str]:
    return [text for data in texts for text in completions(data)]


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
