"""Writes src/tokenseam/encoding/characters.json.

Each step of `tokenizers` follows the Unicode version of the Rust crate that it uses, some of them
years old. So the sets are found by running the steps on every character. Grapheme classes are the
Unicode Character Database's, as the `regex` library carries it.
"""

import json
import unicodedata
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import regex
from tokenizers import normalizers, pre_tokenizers

from tokenseam.automata import charsets
from tokenseam.encoding import characters

CHARS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
GRAPHEME_PROPERTIES = {
    "control": r"[\p{GCB=Control}\r\n]",
    "extend": r"\p{InCB=Extend}",
    "linker": r"[\p{InCB=Linker}&&\p{GCB=Extend}]",
    "joiner": r"\u200d",
    "spacing": r"\p{GCB=SpacingMark}",
    "prepend": r"\p{GCB=Prepend}",
    "picture": r"\p{Extended_Pictographic}",
    "consonant": r"\p{InCB=Consonant}",
    "leading": r"\p{GCB=L}",
    "vowel": r"\p{GCB=V}",
    "trailing": r"\p{GCB=T}",
    "open syllable": r"\p{GCB=LV}",
    "closed syllable": r"\p{GCB=LVT}",
    "flag": r"\p{GCB=RI}",
    "non-joiner": r"[\p{GCB=Extend}&&\p{InCB=None}]",
}


def steps(chars):
    bounds = charsets.from_text("".join(chars))
    return [after - before for before, after in pairwise([0, *bounds])]


def removed_by(normalizer):
    return steps(char for char in CHARS if not normalizer.normalize_str(char))


def split_off_by(pre_tokenizer):
    return steps(char for char in CHARS if len(pre_tokenizer.pre_tokenize_str(f"a{char}a")) == 3)


def bert(**options):
    off = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return normalizers.BertNormalizer(**off | options)


def normalization():
    """The characters that take part in any normal form, and those that compose with an earlier."""
    nfc, nfd, nfkd = normalizers.NFC(), normalizers.NFD(), normalizers.NFKD()
    active, composing = set(), set()
    for char in CHARS:
        marks = f"\u0345{char}\u0334"  # out of order unless `char` has the combining class 0
        if nfkd.normalize_str(char) != char or nfd.normalize_str(marks) != marks:
            active |= {char, *nfkd.normalize_str(char), *nfd.normalize_str(char)}
        parts = nfd.normalize_str(char)
        if len(parts) > 1 and nfc.normalize_str(char) == char:
            composing |= set(parts[1:])
    assert all(unicodedata.category(char) != "Cn" for char in active)
    return {"normalizing": steps(active), "composing": steps(composing)}


def scripts():
    split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
    members, last = defaultdict(list), "a"
    for char in filter(split, CHARS):
        last = next((one for one in [last, *members] if len(split(one + char)) == 1), char)
        members[last].append(char)
    return list(map(steps, members.values()))


def main():
    everything, lower = "".join(CHARS), normalizers.Lowercase().normalize_str
    tables = {
        "marks": removed_by(normalizers.StripAccents()),
        "nonspacing": removed_by(bert(strip_accents=True)),
        "unclean": removed_by(bert(clean_text=True)),
        "punctuation": split_off_by(pre_tokenizers.Punctuation()),
        "numeric": split_off_by(pre_tokenizers.Digits()),
        **normalization(),
        "scripts": scripts(),
        "lowercase": {char: lower(char) for char in CHARS if lower(char) != char},
    }
    for name, pattern in GRAPHEME_PROPERTIES.items():
        tables[name] = steps(regex.findall(pattern, everything, flags=regex.V1))
    lines = [f'"{name}":{json.dumps(table, separators=",:")}' for name, table in tables.items()]
    Path(characters.TABLES).write_text("{\n" + ",\n".join(lines) + "\n}\n", newline="\n")


if __name__ == "__main__":
    main()
