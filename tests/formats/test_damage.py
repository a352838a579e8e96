"""Damaged files give a quick error, and files as people save them give the right result."""

import json
import random
import struct
import subprocess
import sys
from base64 import b64encode

import pytest

import tokenseam as ts
from tests.formats import samples
from tests.formats.samples import gguf_file, tokenizer_json, write

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False}
VOCAB = {token: n for n, token in enumerate(["a", "b", "Ġ", "ab", "Ġab"])}
CONFIG = {
    "tokenizer_class": "GPT2Tokenizer",
    "eos_token": "<e>",
    "added_tokens_decoder": {"5": {"content": "<e>", "special": True}},
    "chat_template": "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}",
}


def sentencepiece_file(unknown="<unk>"):
    def field(number, data):
        return bytes([number << 3 | 2, len(data)]) + data

    pieces = [(unknown, 2), ("</s>", 3), ("▁", 1), ("a", 1), ("b", 1), ("▁ab", 1), ("<t>", 4)]
    return b"".join(
        field(1, field(1, text.encode()) + struct.pack("<BfBB", 0x15, -1, 0x18, kind))
        for text, kind in pieces
    ) + (field(2, b"\x18\x01") + field(3, field(1, b"identity")))


def pretty(value):
    return json.dumps(value, indent=1).encode()


TEKKEN = {
    "config": {
        "pattern": r"\s?\w+|.",
        "default_vocab_size": 24,
        "default_num_special_tokens": 20,
        "version": "v3",
    },
    "vocab": [
        {"rank": n, "token_bytes": b64encode(token).decode()}
        for n, token in enumerate([b"a", b"b", b" ", b"ab"])
    ],
}
UNIGRAM = {"unk_id": 0, "vocab": [["<unk>", 0], ["▁", -1.5], ["a", -2e-1], ["b", -3], ["ab", -1]]}
METASPACE = {"type": "Metaspace", "replacement": "▁"}
GGUF_KEYS = {"tokens": [*VOCAB, "<e>"], "token_type": [1] * 5 + [3], "eos_token_id": 5}
FOLDERS = {
    "BPE": {
        "tokenizer_json": pretty(
            tokenizer_json(
                VOCAB,
                [["a", "b"], "Ġ ab"],
                added=[{"id": 5, "content": "<e>"}],
                pre_tokenizer=BYTE_LEVEL,
                decoder=BYTE_LEVEL,
                post_processor={"type": "BertProcessing", "cls": ["a", 0], "sep": ["b", 1]},
            )
        ),
        "generation_config_json": pretty({"eos_token_id": [5]}),
    },
    "Unigram": {"tokenizer_json": pretty(tokenizer_json(model=UNIGRAM, pre_tokenizer=METASPACE))},
    "vocab.json": {
        "vocab_json": pretty(VOCAB),
        "merges_txt": "#version: 0.2\na b\nĠ ab\n".encode(),
        "tokenizer_config_json": pretty(CONFIG),
    },
    "vocab.txt": {"vocab_txt": b"[UNK]\n[CLS]\n[SEP]\na\n##b\n"},
    "ranks": {"a_tiktoken": samples.rank_file([b"a", b"b", b" ", b"ab"])},
    "tekken": {"tekken_json": pretty(TEKKEN)},
    "sentencepiece": {"spiece_model": sentencepiece_file()},
    "GGUF": {"a_gguf": gguf_file(model="gpt2", pre="qwen2", merges=["a b"], **GGUF_KEYS)},
    "GGUF t5": {"a_gguf": gguf_file(model="t5", scores=[-1.0] * 6, **GGUF_KEYS)},
}
BINARY = ("sentencepiece", "GGUF", "GGUF t5")


def use(name, folder):
    tok = ts.load(folder, **({"pattern": r"\s?\w+|."} if name == "ranks" else {}))
    ids = tok.encode("ab ab<e>", parse_special=True, errors="ignore")
    return ids, tok.decode(ids), tok.vocabulary.data, tok.eos_ids


@pytest.mark.parametrize("name", [name for name in FOLDERS if name not in BINARY])
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"\n\n\n",
    ],
    ids=["BOM", "CRLF", "no last line end", "blank lines"],
)
def test_a_file_saved_another_way_reads_the_same(name, resave, tmp_path):
    clean = use(name, write(tmp_path / "clean", **FOLDERS[name]))
    files = {file: resave(data) for file, data in FOLDERS[name].items()}
    assert use(name, write(tmp_path / "other", **files)) == clean


@pytest.mark.parametrize("name", ["Unigram", "tekken", *BINARY])
def test_a_file_cut_anywhere_is_refused(name, tmp_path):
    ((file, data),) = FOLDERS[name].items()
    for size in range(0, len(data), 1 + len(data) // 200):
        with pytest.raises(ts.Error):
            ts.load(write(tmp_path, **{file: data[:size]}))


@pytest.mark.parametrize("file", FOLDERS["vocab.json"])
def test_an_empty_file_is_refused(file, tmp_path):
    with pytest.raises(ts.LoadError, match="it is empty"):
        ts.load(write(tmp_path, **FOLDERS["vocab.json"] | {file: "\n"}))


def test_a_sentencepiece_model_is_told_by_a_first_piece_of_any_length(tmp_path):
    for size in range(1, 60):
        tok = ts.load(write(tmp_path, spiece_model=sentencepiece_file("u" * size)))
        assert tok.token_bytes(0) == b"u" * size


def mutated(data, rng):
    at = rng.randrange(len(data))
    odd = [b"\xff" * 8, b"\0", b'"', b"\\u", b"[", b"-", b"9" * 20, b"null", b" ", b"\n", b"e9"]
    put = rng.choice([*odd, b"", bytes([data[at] ^ 1 << rng.randrange(8)]), data[at // 2 : at]])
    return data[:at] + put + data[at + rng.choice([0, 1, 1, len(put), 4]) :]


def with_a_value_changed(data, rng):
    document = json.loads(data)
    holder = document
    while True:
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key]) or rng.random() < 0.2:
            odd = [None, True, -1, 2**31, 2**70, 0.5, "", "\ud800", "a", [], [[]], {}, {"a": {}}]
            holder[key] = rng.choice(odd)
            return json.dumps(document)
        holder = holder[key]


@pytest.mark.law
@pytest.mark.parametrize("name", FOLDERS)
@pytest.mark.parametrize("rounds", samples.rounds(60, 5000))
def test_fuzzed_files_work_or_are_refused(name, rounds, tmp_path):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(rounds):
        file, data = rng.choice(list(FOLDERS[name].items()))
        change = with_a_value_changed if file.endswith("json") and rng.random() < 0.5 else mutated
        write(tmp_path, **FOLDERS[name] | {file: change(data, rng)})
        try:
            use(name, tmp_path)
            outcomes.add("works")
        except ts.Error:
            outcomes.add("refused")
    assert outcomes == {"works", "refused"}


def gguf_with(value):
    return b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + value


def nested_sequences(depth):
    return '{"type": "Sequence", "normalizers": [' * depth + "]}" * depth


MODEL = '"model": {"vocab": {"a": 0}, "merges": []}'
HOSTILE = {
    "Git LFS pointer": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "is empty": "",
    "UTF-16": ("{" + MODEL + "}").encode("utf-16"),
    "no tokenizer": "<!DOCTYPE html>\n<html>Sign in</html>",
    "neither GGUF nor": b"PK\3\4\0\0",
    "has an id of": '{"model": {"vocab": {"a": 4000000000}, "merges": []}}',
    "has a rank past": "YQ== 99999999999999999999\n",
    "line 2 is not a token": "YQ== 0\nYg= 1\n",
    "nested too deeply": "{" + MODEL + ', "decoder": ' + "[" * 100_000 + "]" * 100_000 + "}",
    "over 256 steps": "{" + MODEL + ', "normalizer": ' + nested_sequences(300) + "}",
    "claims 1,099,511,627,776 keys": b"GGUF" + struct.pack("<IQQ", 3, 0, 1 << 40),
    "runs past the limit": gguf_with(struct.pack("<IQ", 8, 1 << 62)),
    "a length in 'k'": gguf_with(struct.pack("<IIQ", 9, 6, 1 << 60)),
    "strings; the limit": gguf_with(struct.pack("<IIQ", 9, 8, 1 << 60)),
    "ends inside 'k'": gguf_with(struct.pack("<IIQQ", 9, 8, 1 << 20, 1 << 20)),
    "has type 9": gguf_with(struct.pack("<IIQ", 9, 9, 1)),
    "damaged at byte": sentencepiece_file() + b"\x0a\xff\xff\xff\xff\xff\x7f",
    "default_num_special_tokens": pretty(TEKKEN).replace(b": 20", b": 2000000000"),
}


@pytest.mark.parametrize("message", HOSTILE)
def test_an_error_names_the_file_and_the_cause(message, tmp_path):
    write(tmp_path, some_file=HOSTILE[message])
    with pytest.raises(ts.Error, match=r"some\.file: .*" + message):
        ts.load(tmp_path / "some.file")


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_no_false_size_is_believed(tmp_path):
    write(tmp_path, **{f"file{n}_bin": content for n, content in enumerate(HOSTILE.values())})
    with open(tmp_path / "weights.bin", "wb") as file:
        file.truncate(1 << 33)
    program = """if True:
        import pathlib, resource, sys, tokenseam as ts
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        for path in pathlib.Path(sys.argv[1]).iterdir():
            try:
                ts.load(path)
            except ts.Error:
                print("refused")
    """
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout.split() == ["refused"] * (len(HOSTILE) + 1), done.stderr
