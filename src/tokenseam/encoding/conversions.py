"""The normalizers that work character by character, as plain functions of text.

They are slow, and are called about once for each distinct character: `CharMap` keeps the results.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache, partial
from itertools import groupby
from typing import Final, Literal

from tokenseam.automata import charsets
from tokenseam.automata.expression import CharSet
from tokenseam.encoding import characters
from tokenseam.encoding.members import Members
from tokenseam.encoding.rewriting import COMPOSES, VANISHES, Conversion
from tokenseam.spec import BertNormalizer

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

_LLAMA_CPP_UNICODE: Final = "15.1"
_NMT: Final = {
    **dict.fromkeys([*range(1, 9), 0xB, *range(0xE, 0x20), 0x7F, 0x8F, 0x9F], ""),
    **dict.fromkeys([9, 0xA, 0xC, 0xD, 0x1680, *range(0x200B, 0x2010), 0x2028, 0x2029], " "),
    **dict.fromkeys([0x2581, 0xFEFF, 0xFFFD], " "),
}
_PRINTABLE: Final = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHER_BYTES: Final = sorted(set(range(256)).difference(_PRINTABLE))
# GPT-2's alphabet: a printable byte stands for itself, and the others follow from U+0100 on.
_ALPHABET: Final = {byte: 0x100 + place for place, byte in enumerate(_OTHER_BYTES)}


@cache
def _members(name: str) -> Members:
    return Members(characters.members(name))


@cache
def _capitals() -> Members:
    capitals = characters.lowercase()
    return Members(sorted({*capitals} ^ {code + 1 for code in capitals}))


def _normalized(form: Form, text: str) -> str:
    """Characters newer than the tables of `tokenizers` stay as they are, where they are."""
    if unicodedata.is_normalized(form, text):
        return text
    known = _members("normalizing")
    if len(text) == 1 and known.has(ord(text)):
        return unicodedata.normalize(form, text)
    runs = groupby(text, lambda char: known.has(ord(char)))
    return "".join([_normalized_run(form, run) if has else "".join(run) for has, run in runs])


def _normalized_run(form: Form, chars: Iterable[str]) -> str:
    """Sorts the marks first, which `unicodedata` would do in quadratic time."""
    parts = "".join(map(partial(unicodedata.normalize, _decomposition(form)), chars))
    groups = groupby(parts, lambda char: unicodedata.combining(char) > 0)
    ordered = [char for _, group in groups for char in sorted(group, key=unicodedata.combining)]
    return unicodedata.normalize(form, "".join(ordered))


def _decomposition(form: Form) -> Literal["NFD", "NFKD"]:
    return "NFKD" if "K" in form else "NFD"


def _order(composes: bool, converted: str) -> tuple[int, int]:
    if not converted:
        return VANISHES, 0
    parts = _normalized("NFD", converted)
    lead, trail = unicodedata.combining(parts[0]), unicodedata.combining(parts[-1])
    if lead or trail:
        known = _members("normalizing")
        lead, trail = lead * known.has(ord(parts[0])), trail * known.has(ord(parts[-1]))
    if composes and _members("composing").has(ord(parts[0])):
        lead = COMPOSES
    return lead, trail


def unicode_form(form: Form) -> Conversion:
    composes = form[-1] == "C"
    touched = (_members("composing"),) if composes else ()
    decomposition = _decomposition(form)
    return Conversion(partial(_normalized, form), partial(_order, composes), touched, decomposition)


def lowercase() -> Conversion:
    table = characters.lowercase()
    return Conversion(lambda text: text.translate(table), touched=(_capitals(),))


def strip_accents() -> Conversion:
    marks = _members("marks")
    return Conversion(lambda text: marks.replace(text, ""), touched=(marks,))


def nmt() -> Conversion:
    return Conversion(lambda text: text.translate(_NMT))


def bert(step: BertNormalizer) -> Conversion:
    nothing = Members(())
    unclean = _members("unclean") if step.clean_text else nothing
    spaces = Members(characters.WHITE_SPACE) if step.clean_text else nothing
    chinese = Members(characters.CHINESE) if step.handle_chinese_chars else nothing
    accents = _members("nonspacing") if step.strip_accents else nothing
    lower = characters.lowercase() if step.lowercase else {}

    def convert(text: str) -> str:
        text = chinese.replace(spaces.replace(unclean.replace(text, ""), " "), " {} ")
        if step.strip_accents:
            text = accents.replace(_normalized("NFD", text), "")
        return text.translate(lower)

    touched = unclean, spaces, accents, _capitals() if step.lowercase else nothing
    if step.strip_accents:
        return Conversion(convert, partial(_order, False), touched, "NFD", chinese)
    return Conversion(convert, None, touched, None, chinese)


def llama_cpp_bert(step: BertNormalizer) -> Conversion:
    """Leaves words with spaces between them. llama.cpp keeps only the first part of an NFD."""
    from tokenseam.automata import unicode

    def category(*names: str) -> CharSet:
        return charsets.union(
            *[unicode.find_property(name, _LLAMA_CPP_UNICODE) or () for name in names]
        )

    unassigned = category("Cn")
    dropped = category("Cc", "Cf", "Co", *["M"] * step.strip_accents)
    dropped = charsets.union(dropped, charsets.span(0xDC80, 0xDCFF), charsets.from_text("\ufffd"))
    ascii_symbols = charsets.intersection(category("S"), charsets.span(0, 0x7E))
    punctuation = charsets.union(category("P"), ascii_symbols)
    alone = charsets.union(punctuation, characters.CHINESE)

    def convert_one(char: str) -> str:
        if step.strip_accents and not charsets.contains(unassigned, ord(char)):
            char = unicodedata.normalize("NFD", char)[0]
        if charsets.contains(characters.WHITE_SPACE, ord(char)):
            return " "
        if charsets.contains(dropped, ord(char)):
            return ""
        lower = characters.lowercase().get(ord(char), char)[0] if step.lowercase else char
        if charsets.contains(unassigned, ord(char)) or charsets.contains(unassigned, ord(lower)):
            lower = char
        return f" {lower} " if charsets.contains(alone, ord(char)) else lower

    touched = *map(Members, (dropped, punctuation, characters.WHITE_SPACE)), _capitals()
    return Conversion(
        lambda text: "".join(map(convert_one, text)),
        None,
        touched,
        "NFD",
        Members(characters.CHINESE),
    )


def to_byte_alphabet() -> Conversion:
    def convert(text: str) -> str:
        return text.encode(errors="surrogateescape").decode("latin-1").translate(_ALPHABET)

    return Conversion(convert)


def from_byte_alphabet() -> Conversion:
    """Gives each byte past ASCII as its escape."""
    codes = {byte: byte for byte in _PRINTABLE} | {char: byte for byte, char in _ALPHABET.items()}
    escapes = {char: byte if byte < 0x80 else 0xDC00 + byte for char, byte in codes.items()}
    return Conversion(lambda text: text.translate(escapes))
