"""Tokenizer files with every kind of step, damaged at random, and then put to every use.

tests/formats/test_damage.py has the plainer files of each format.
"""

import json
import random
from base64 import b64encode
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.formats import samples
from tests.formats.test_damage import FOLDERS, mutated, sentencepiece_file, with_a_value_changed
from tests.release.fuzzing import outcomes, spliced
from tests.release.test_fuzz_constraints import REGEX_WORDS
from tokenseam.formats import patterns

PIECES = ["<unk>", "<s>", "</s>", "<t>", "<0x0A>", "<0xC3>", "▁", "a", "b", "é", "ab", "▁ab", "##b"]
MERGES = ["a b", "▁ ab"]


def use(rng, files, **options):
    with TemporaryDirectory() as folder:
        tok = ts.load(samples.write(Path(folder), **files), **options)
    tok.decode([rng.randrange(len(tok)) for _ in range(3)])
    text = "".join(rng.choices([*samples.PARTS, *PIECES * 4], k=12))
    ids, offsets = tok.encode_with_offsets(text, parse_special=True, errors="ignore")
    assert all(0 <= start <= stop <= len(text) for start, stop in offsets)
    assert all(0 <= token < len(tok) for token in ids)
    tok.encode(text.encode()[1:-1] * 20, errors="ignore")
    matcher = ts.Matcher(ts.load(tok, eos_ids=ids[-1:]), ts.regex("(ab| )+"))
    matcher.fill_mask(memoryview(bytearray(4 * len(tok))).cast("i"))


@cache
def real_charsmap():
    return tokenizers.load("t5-sentencepiece").spec.normalizers[0].charsmap


def charsmap(rng):
    data = bytearray(real_charsmap())
    for _ in range(rng.choice([0, 1, 2000])):
        data[rng.randrange(rng.choice([4, 2000, len(data), len(data)]))] = rng.randrange(256)
    return bytes(data[: rng.choice([None, None, None, 3, 8, -1, -20_000])])


def split_pattern(rng):
    known = [patterns.GPT2, patterns.O200K, patterns.CL100K, r"\s+|(?<=a)b|\b"]
    return spliced(rng.choice(known), REGEX_WORDS, rng) if rng.random() < 0.5 else r"\s+"


def random_steps(rng):
    pattern = rng.choice([{"Regex": split_pattern(rng)}, {"String": rng.choice(["", " ", "ab"])}])
    replace = {"type": "Replace", "pattern": pattern, "content": rng.choice(["", "▁", "aaa"])}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"}
    byte_level = {"type": "ByteLevel", "add_prefix_space": True}
    flags = dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], True)
    choices = {
        "normalizers": [
            *({"type": name} for name in ("NFKC", "NFD", "Lowercase", "Nmt", "ByteLevel")),
            {"type": "BertNormalizer", **flags},
            {"type": "Strip", "strip_left": True, "strip_right": True},
            {"type": "Prepend", "prepend": "▁"},
            replace,
        ],
        "pretokenizers": [
            *({"type": name} for name in ("Whitespace", "Punctuation", "UnicodeScripts")),
            {"type": "FixedLength", "length": 2},
            {"type": "Split", "pattern": pattern, "behavior": "MergedWithNext", "invert": False},
            metaspace,
            byte_level,
        ],
        "decoders": [
            *({"type": name} for name in ("ByteFallback", "Fuse")),
            {"type": "Strip", "content": " ", "start": 1, "stop": 0},
            {"type": "WordPiece", "prefix": "##"},
            *(replace, metaspace, byte_level),
        ],
    }
    if rng.random() < 0.05:
        table = b64encode(charsmap(rng)).decode()
        choices["normalizers"] = [{"type": "Precompiled", "precompiled_charsmap": table}]
    return {
        place: {"type": "Sequence", key: rng.choices(steps, k=rng.randrange(3))}
        for place, (key, steps) in zip(
            ("normalizer", "pre_tokenizer", "decoder"), choices.items(), strict=True
        )
    }


def tokenizer_json(rng):
    vocab = {piece: number for number, piece in enumerate(PIECES)}
    model = rng.choice(
        [
            {"type": "BPE", "vocab": vocab, "merges": MERGES, "end_of_word_suffix": ""},
            {"type": "Unigram", "vocab": [[piece, -1.5] for piece in PIECES], "unk_id": 0},
            {"type": "WordPiece", "vocab": vocab, "max_input_chars_per_word": 5},
            {"type": "WordLevel", "vocab": vocab},
        ]
    )
    model |= {"unk_token": "<unk>", "byte_fallback": rng.random() < 0.5}
    flags = {flag: rng.random() < 0.5 for flag in ("single_word", "lstrip", "rstrip", "normalized")}
    added = [{"id": 13, "content": rng.choice(["<a>", " ", "B", "\u0301"]), **flags}]
    data = json.dumps(samples.tokenizer_json(model=model, added=added, **random_steps(rng)))
    change = rng.choice([with_a_value_changed, mutated, lambda data, rng: data])
    use(rng, {"tokenizer_json": change(data.encode(), rng)})


def gguf(rng):
    model = rng.choice(["llama", "gpt2", "gemma4", "bert", "t5", "rwkv", "plamo2", "plamo3"])
    scores = [rng.choice([-1.0, -1.0, 0.0, 3e38, float("nan"), float("-inf")]) for _ in PIECES]
    types = [2, 3, 3, 4, 6, 6] + [1] * 7
    types[rng.randrange(len(types))] = rng.randint(1, 6)
    keys = {"tokens": PIECES, "scores": scores, "token_type": types, "merges": MERGES}
    keys |= {f"{role}_token_id": rng.randrange(14) for role in ("bos", "unknown", "seperator")}
    if model == "t5" and rng.random() < 0.3:
        keys["precompiled_charsmap"] = charsmap(rng)
    data = samples.gguf_file(model=model, pre=rng.choice(["llama3", "mmbert", "falcon"]), **keys)
    use(rng, {"a_gguf": mutated(data, rng) if rng.random() < 0.6 else data})


def sentencepiece(rng):
    settings = bytes([0x12, 5, 0x18, rng.randint(1, 4), 0x98, 0x02, rng.randrange(2)])
    use(rng, {"spiece_model": mutated(sentencepiece_file() + settings, rng)})


def ranks(rng):
    use(rng, FOLDERS["ranks"], pattern=split_pattern(rng))


CASES = [tokenizer_json, gguf, sentencepiece, ranks]


@pytest.mark.law
@pytest.mark.parametrize("count", samples.rounds(40, 5000))
@pytest.mark.parametrize("case", CASES)
def test_a_file_works_or_is_refused(case, count):
    assert outcomes(case, random.Random(0), count) == {"works", "refused"}
