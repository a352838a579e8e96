"""Texts that tell tokenizers apart, and small tokenizer files."""

import json
import random
import struct
from base64 import b64encode

import pytest

PARTS = [
    *"aAbZsStTlL019 \t\n\r\x0b\x1c'.,!?/\\`~$+<>|^_-()[]#@",
    *"éÉßİſ\u0301\u093e²½٣Ⅷ\x85\xa0\u1680\u2003\u2028\u3000\u200c\u200d\ufeff\ufffd▁",
    *"中文豈あカｶ한ㄅกक。，…“！（😊𠀀ǅʰΩK\ue000\u0378",
    *("  ", "    ", "\n\n", "\r\n", "'s", "'LL", "'re", "123", "4567", "aaaa", " the", "Hello"),
    *("<sentinel:1>", "IMGIMGABZ", "[\u200c", "<|plamo:x|>", "\uee00"),
]


def rounds(usual, exhaustive):
    """The parameters of a seeded test that also has a long run."""
    return [usual, pytest.param(exhaustive, marks=pytest.mark.exhaustive)]


def random_texts(count, seed=0, extra=(), parts=PARTS):
    rng = random.Random(seed)
    parts = [*parts, *extra]
    for _ in range(count):
        few = rng.sample(parts, rng.randint(1, 6)) + rng.sample(extra, min(len(extra), 1))
        yield "".join(rng.choices(few, k=rng.randint(1, 14)))


def corpus_texts(corpus, size=400):
    """The start of each text, or with `size=None` all of it, in documents."""
    for path in sorted(corpus.glob("text/*/*.txt")):
        text = path.read_bytes().decode()[:size]
        yield from (text[at : at + 4000] for at in range(0, len(text), 4000))


def scalar_texts(step=1):
    """Every scalar value, between each kind of neighbour."""
    chars = [chr(code) for code in range(0, 0x110000, step) if not 0xD800 <= code < 0xE000]
    for at in range(0, len(chars), 64):
        yield "".join(f"a{char}1{char} {char}." for char in chars[at : at + 64])


def cases(path):
    """The texts of an .inp file, with the ids of its .out file."""
    texts = (
        path.with_name(path.name + ".inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    )
    lines = path.with_name(path.name + ".out").read_text().splitlines()
    return [(text, [*map(int, line.split())]) for text, line in zip(texts, lines, strict=False)]


def alphabet():
    """GPT-2's letter for each byte."""
    kept = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    moved = [byte for byte in range(256) if byte not in kept]
    return [chr(byte if byte in kept else 256 + moved.index(byte)) for byte in range(256)]


def tokenizer_json(vocab=None, merges=(), model=None, added=(), **parts):
    vocab = {"a": 0, "b": 1, "ab": 2} if vocab is None else vocab
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {
        "version": "1.0",
        "added_tokens": [flags | token for token in added],
        "model": model or {"type": "BPE", "vocab": vocab, "merges": list(merges)},
        **parts,
    }


def write(folder, **files):
    """Writes `name_ending=content`, as JSON unless it is text or bytes, and gives the folder."""
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path = folder / ".".join(name.rsplit("_", 1))
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def rank_file(tokens):
    return b"".join(b"%s %d\n" % (b64encode(token), rank) for rank, token in enumerate(tokens))


def gguf_file(order="<", general=(), **keys):
    """Each key is under tokenizer.ggml, with __ for a dot; `general` has keys in full."""

    def string(text):
        data = text.encode() if isinstance(text, str) else text
        return struct.pack(order + "Q", len(data)) + data

    def typed(value):
        if isinstance(value, bytes):
            return struct.pack(order + "IIQ", 9, 0, len(value)) + value
        if isinstance(value, str):
            return struct.pack(order + "I", 8) + string(value)
        if not isinstance(value, list):
            return (
                struct.pack(order + "I?", 7, value)
                if value is bool(value)
                else struct.pack(order + "II", 4, value)
            )
        if not value or isinstance(value[0], str | bytes):
            return struct.pack(order + "IIQ", 9, 8, len(value)) + b"".join(map(string, value))
        number, code = (5, "i") if isinstance(value[0], int) else (6, "f")
        return struct.pack(f"{order}IIQ{len(value)}{code}", 9, number, len(value), *value)

    entries = {"general.architecture": "llama", **dict(general)}
    entries |= {"tokenizer.ggml." + key.replace("__", "."): value for key, value in keys.items()}
    header = b"GGUF" + struct.pack(order + "IQQ", 3, 0, len(entries))
    return header + b"".join(string(key) + typed(value) for key, value in entries.items())
