"""What is ours and not the reference libraries': safe defaults, odd input, bulk work."""

import itertools
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.encoding import references
from tests.encoding.references import library, texts
from tests.formats import samples
from tokenseam.vocabulary import Kind

FAMILIES = ["gpt2", "mistral", "t5", "bert"]


def controls(tok, ids):
    return [token for token in ids if tok.vocabulary.kinds[token] == Kind.CONTROL]


@pytest.mark.law
@pytest.mark.parametrize("name", [*FAMILIES, "xlm-roberta", "smollm2"])
def test_no_text_becomes_a_control_token(name):
    tok = tokenizers.load(name)
    spellings = [tok.token_bytes(token).decode() for token in controls(tok, range(len(tok)))][:6]
    wide = [text.replace("<", "＜").replace(">", "＞") for text in spellings]
    for text in texts(100, extra=spellings + wide):
        tok.encode(text, parse_special=True, errors="ignore")  # The cache must not keep these.
        assert not controls(tok, tok.encode(text, False, errors="ignore")), ascii(text)
    for text in spellings:
        assert controls(tok, tok.encode(text, False, parse_special=True))


@pytest.mark.parametrize("seed", range(40))
def test_no_piece_of_a_model_becomes_a_control_token(seed):
    tok = ts.load(references.trained_json(seed))
    for text in texts(50, seed, ["<s>"]):
        tok.encode(text, parse_special=True, errors="ignore")
        assert 1 not in tok.encode(text, False, errors="ignore"), ascii(text)


def test_bos_is_not_doubled():
    tok = tokenizers.load("llama3")
    ids = tok.encode("<|begin_of_text|>Hi", parse_special=True)
    assert ids == tok.encode("Hi") == [tok.bos_id, 13347]


def test_the_normalizer_is_the_files():
    assert tokenizers.load("t5").encode("（a）", add_special=False) == [41, 9, 61]
    mistral = tokenizers.load("mistral")
    assert mistral.decode(mistral.encode("（a）")) == "（a）"


@pytest.mark.law
@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_any_bytes_come_back(name):
    tok, rng = tokenizers.load(name), random.Random(0)
    parts = [part.encode() for part in references.PARTS if "▁" not in part]
    parts += [part[:-1] for part in parts] + [b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"\x80"]
    for _ in range(200):
        data = b"".join(rng.choices(parts, k=rng.randint(0, 9)))
        assert tok.decode_bytes(tok.encode(data)) == data


@pytest.mark.parametrize("name", FAMILIES)
def test_bytes_are_their_text(name):
    tok = tokenizers.load(name)
    for text in texts(100):
        ids, spans = tok.encode_with_offsets(text)
        in_bytes = [(len(text[:low].encode()), len(text[:high].encode())) for low, high in spans]
        assert tok.encode_with_offsets(text.encode()) == (ids, in_bytes)
        assert tok.encode(bytearray(text.encode())) == ids


@pytest.mark.law
@pytest.mark.parametrize("name", FAMILIES)
def test_lone_surrogates(name):
    tok = tokenizers.load(name)
    for text in "ab\ud800c", "ab\udcffc":
        with pytest.raises(ts.Error, match=r"U\+D... at position 2"):
            tok.encode(text)
        assert tok.encode(text, errors="replace") == tok.encode("ab\ufffdc")
        assert tok.encode(text, errors="ignore") == tok.encode("abc")


def test_input_with_no_token_is_not_dropped_silently():
    smollm2, t5 = tokenizers.load("smollm2"), tokenizers.load("t5")
    for _ in range(2):
        with pytest.raises(ts.Error, match=r"U\+0004\) at position 3"):
            smollm2.encode("中 a\x04b")
        assert smollm2.encode("a\x04b", errors="ignore") == library("smollm2").encode("a\x04b").ids
    with pytest.raises(ts.Error, match=r"texts\[1\].*position 0"):
        smollm2.encode_batch(["a", "\x04"])
    with pytest.raises(ts.Error, match=r"texts\[300\]"):
        smollm2.encode_batch(["a b" * 999] * 300 + ["\x04" * 3000] * 300, threads=3)
    with pytest.raises(ts.Error, match="position 600000"):
        list(smollm2.encode_chunks(["a b" * 200_000, "\x04"]))
    with pytest.raises(ts.Error, match="byte FF at offset 2"):
        t5.encode(b"\xc3\xa9\xff")
    assert t5.encode(b"a\xff", errors="replace") == t5.encode("a\ufffd")


@pytest.mark.parametrize(
    "call",
    [
        lambda tok: tok.encode(None),
        lambda tok: tok.encode(["a"]),
        lambda tok: tok.encode("a", errors="skip"),
        lambda tok: tok.encode_batch("abc"),
        lambda tok: tok.encode_batch(["a", 1]),
        lambda tok: tok.encode_batch(["a"], threads=0),
        lambda tok: list(tok.encode_chunks(["a", b"b"])),
        lambda tok: list(tok.encode_chunks([1])),
        lambda tok: list(tok.encode_chunks(None)),
        lambda tok: list(tok.encode_chunks(["a", None, "b"])),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(ts.Error):
        call(tokenizers.load("gpt2"))


def test_offsets_cover_what_a_normalizer_joins():
    text = "cafe\u0301 ﬁne"
    _, spans = tokenizers.load("t5").encode_with_offsets(text, add_special=False)
    assert [text[low:high] for low, high in spans] == ["cafe\u0301", "ﬁne"]


@pytest.mark.parametrize("name", [*FAMILIES, "t5-sentencepiece"])
def test_batches_chunks_and_threads_give_the_same_ids(name):
    tok = pickle.loads(pickle.dumps(tokenizers.load(name)))
    some = [*texts(3000), "", b"bytes", *(text * 300 for text in texts(60, 1))]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(tok.encode, some))
    alone = [tokenizers.load(name).encode(text) for text in some]
    assert threaded == alone == tok.encode_batch(iter(some), threads=3)
    ids, bounds = tok.encode_batch_numpy(some, threads=3)
    assert [ids[low:high].tolist() for low, high in itertools.pairwise(bounds)] == alone
    data = "".join(some[:3000] + some[-60:]).encode()
    chunks = (data[at : at + 1001] for at in range(0, len(data), 1001))
    assert list(itertools.chain(*tok.encode_chunks(chunks))) == tok.encode(data)


def test_nothing_to_encode():
    t5 = tokenizers.load("t5")
    assert t5.encode_batch([]) == []
    assert [list(part) for part in t5.encode_batch_numpy([])] == [[], [0]]
    assert list(itertools.chain(*t5.encode_chunks([]))) == t5.encode("") == [1]


@pytest.mark.parametrize("name", ["mistral", "t5-sentencepiece"])
def test_a_continuation_keeps_its_spaces(name):
    tok = tokenizers.load(name)
    for data in b"ing", b" good ", b"</s>":
        ids = tok.encode_continuation(data)
        assert not controls(tok, ids)
        assert b"<" in data or b"".join(map(tok.token_bytes, ids)) == data


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("unit", ["a", " ", "的", "ab", "1", "\n ", "e\u0301\u0323"])
def test_long_runs(name, unit):
    text, reference = unit * 20_001, library(name)
    found = reference.encode(text)
    assert tokenizers.load(name).encode(text, name != "mistral") == getattr(found, "ids", found)


def test_a_long_heap_of_marks_is_put_in_order():
    text = "e" + "\u0301\u0323\u0327" * 100_000
    assert tokenizers.load("gpt-neox").encode(text) == library("gpt-neox").encode(text).ids


def test_more_words_than_the_cache_holds():
    tok, rng = ts.load(tokenizers.path("gpt2")), random.Random(0)
    words = " ".join(
        ["".join(rng.choices("etaoinshr", k=rng.randint(5, 14))) for _ in range(10**5)]
    )
    for shift in range(8):
        text = words.translate({code: code + shift for code in range(97, 123)})
        assert tok.decode(tok.encode(text)) == text
    assert tok.encode(words[:9000]) == library("gpt2").encode(words[:9000]).ids


def test_words_that_differ_late_or_in_high_bits_are_told_apart():
    """Each way that the cache keys a word: in 16 bits, packed as ASCII, and by its hash."""
    words = [
        "x" * place + char + "x" * (length - place - 1)
        for length in (*range(10, 27), 96, 97)
        for place in range(length)
        for char in "yø\u0178\u7878\U00020078"
    ]
    tok, text = ts.load(tokenizers.path("gpt2")), "\n".join(words)
    assert tok.encode(text) == tok.encode(text) == library("gpt2").encode(text).ids


def test_a_pattern_that_unrolls_too_far_is_refused(tmp_path):
    split = {"type": "Split", "behavior": "Isolated", "invert": False}
    split["pattern"] = {"Regex": "(?<=ab)(?:a{999}){999}"}
    file = samples.tokenizer_json(pre_tokenizer=split)
    with pytest.raises(ts.Error, match="lower its counts"):
        ts.load(samples.write(tmp_path, tokenizer_json=file)).encode("a")


def test_a_fixed_length_beyond_any_text_cuts_nothing(tmp_path):
    def encode(length):
        file = samples.tokenizer_json(pre_tokenizer={"type": "FixedLength", "length": length})
        file["model"] = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}
        return ts.load(samples.write(tmp_path, tokenizer_json=file)).encode("abab")

    assert encode(2**70) == [2, 2]
    assert encode(1) == [0, 1, 0, 1]


def test_a_piece_that_merges_cannot_reach(tmp_path):
    vocab = {"a": 0, "b": 1, "ab": 2, "aba": 3}
    for ignore_merges, ids in (False, [2, 0]), (True, [3]):
        model = {"type": "BPE", "vocab": vocab, "merges": ["a b"], "ignore_merges": ignore_merges}
        tok = ts.load(samples.write(tmp_path, tokenizer_json=samples.tokenizer_json(model=model)))
        assert tok.encode("aba") == ids
        assert tok.encode("abaaba") == [2, 0, 2, 0]


@pytest.mark.parametrize(("scheme", "last"), [("always", "▁y"), ("first", "y")])
def test_the_file_says_whether_a_space_follows_a_control_token(tmp_path, scheme, last):
    vocab = {text: n for n, text in enumerate(["<s>", "▁", "x", "y", "▁x", "▁y"])}
    file = samples.tokenizer_json(
        vocab,
        ["▁ x", "▁ y"],
        added=[{"id": 0, "content": "<s>", "special": True}],
        pre_tokenizer={"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme},
    )
    tok = ts.load(samples.write(tmp_path, tokenizer_json=file))
    assert tok.encode("x<s>y", parse_special=True) == [4, 0, vocab[last]]
