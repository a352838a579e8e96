"""What the reader makes of a file. tests/encoding compares the ids that come of it."""

import json
import random

import pytest
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

import tokenseam as ts
from tests import tokenizers
from tests.formats import samples
from tests.formats.samples import tokenizer_json, write
from tokenseam import spec
from tokenseam.vocabulary import Kind

pytestmark = pytest.mark.law


def load(folder, *arguments, **parts):
    return ts.load(write(folder, tokenizer_json=tokenizer_json(*arguments, **parts)))


def all_bytes(tok):
    return [tok.token_bytes(token_id) for token_id in range(len(tok))]


def test_bytes_are_not_guessed_from_text():
    gpt2 = tokenizers.load("gpt2")
    assert gpt2.token_bytes(47249) == b"\xf0\x9f\x98"
    assert gpt2.token_bytes(4210) == "\ufffd".encode()
    assert gpt2.token_bytes(50256) == b"<|endoftext|>"
    assert (len(gpt2), gpt2.bos_id, gpt2.eos_ids) == (50257, 50256, {50256})


@pytest.mark.parametrize("seed", range(6))
def test_any_spelling_of_json_gives_the_same_tables(seed, tmp_path):
    rng = random.Random(seed)
    letters = 'ab"\\/\b\f\n\r\t\0,:[]{}#é中😊\U0010ffff'
    pairs = list({tuple(rng.choices(letters, k=2)) for _ in range(60)})
    tokens = [*letters, *map("".join, pairs)]
    ids = rng.sample(range(len(tokens) + 9 * (seed % 2)), len(tokens))
    vocab = dict(zip(tokens, ids, strict=True))
    file = tokenizer_json(vocab, pairs if seed % 3 else map(" ".join, pairs))
    text = json.dumps(file, ensure_ascii=seed > 2, indent=seed % 2 or None, sort_keys=seed == 4)
    tok = ts.load(write(tmp_path, tokenizer_json=text.replace("/", "\\/" if seed else "/")))
    assert {token: tok.token_bytes(n).decode() for token, n in vocab.items()} == {
        t: t for t in vocab
    }
    expected = [vocab[token] for left, right in pairs for token in (left, right, left + right)]
    assert list(tok.spec.model.merges) == expected
    assert tok.vocabulary.kinds.count(Kind.MISSING) == len(tok) - len(vocab)


def test_scores_are_read_as_tokenizers_reads_them():
    rng = random.Random(0)
    scores = ["0", "-0.0", "-3", "1e-320", "-1.5E+3", "-0." + "1234567890" * 3, "1" * 25 + ".5"]
    scores += [repr(-rng.random() * 10 ** rng.randint(-5, 5)) for _ in range(500)]
    vocab = ",".join(f'["t{n}", {score}]' for n, score in enumerate(scores))
    text = '{"model": {"type": "Unigram", "unk_id": 0, "vocab": [' + vocab + "]}}"
    from tokenseam.formats.files import parse_json
    from tokenseam.formats.tokenizer_json import Document, read_tokenizer_json

    read = read_tokenizer_json(parse_json(text.encode(), Document)).model.pieces.scores
    saved = json.loads(Tokenizer.from_str(text).to_str())["model"]["vocab"]
    assert list(read) == [score for _, score in saved]


LLAMA = [
    decoders.Replace("▁", " "),
    decoders.ByteFallback(),
    decoders.Fuse(),
    decoders.Strip(" ", 1),
]
DECODERS = [
    (decoders.ByteLevel(), {"Ġa": b" a", "Ã": b"\xc3", "Ġ中": "Ġ中".encode()}),
    (decoders.Metaspace(), {"▁a": b" a", "▁\ufffd": b" \xef\xbf\xbd", "<0x41>": b"<0x41>"}),
    (decoders.Metaspace("_"), {"_a_": b" a ", "▁": "▁".encode()}),
    (decoders.Sequence(LLAMA), {"▁▁": b"  ", "<0xC3>": b"\xc3", "<0xZZ>": b"<0xZZ>"}),
    (decoders.WordPiece(), {"a": b" a", "##b": b"b", "#": b" #", "###": b"#"}),
    (decoders.BPEDecoder(), {"a</w>": b"a ", "b": b"b"}),
    (decoders.CTC(), {"<pad>": b"", "|": b" ", "a": b"a"}),
    (decoders.Strip("_", 1, 2), {"__a___": b"_a_", "a": b"a"}),
    (decoders.Replace(Regex("[0-9]+"), "\\n"), {"a12": b"a\\n", "b": b"b"}),
    (decoders.Replace("_", "long"), {"__": b"longlong", "b": b"b"}),
]


@pytest.mark.parametrize(("decoder", "expected"), DECODERS)
def test_each_decoder_gives_bytes(decoder, expected):
    live = Tokenizer(models.BPE({token: n for n, token in enumerate(expected)}, []))
    live.decoder = decoder
    assert all_bytes(ts.load(live)) == list(expected.values())


@pytest.mark.parametrize(
    ("step", "expected", "has_dummy_space"),
    [
        (None, ["Ġa", "▁b"], False),
        (pre_tokenizers.ByteLevel(add_prefix_space=False), [" a", "▁b"], False),
        (pre_tokenizers.ByteLevel(add_prefix_space=True), [" a", "▁b"], True),
        (pre_tokenizers.Metaspace(), ["Ġa", " b"], True),
        (pre_tokenizers.Metaspace(prepend_scheme="never"), ["Ġa", " b"], False),
        (pre_tokenizers.Whitespace(), [" Ġa", " ▁b"], True),
    ],
)
def test_without_a_decoder_the_files_own_marks_are_undone(step, expected, has_dummy_space):
    live = Tokenizer(models.BPE({"Ġa": 0, "▁b": 1}, []))
    if step:
        live.pre_tokenizer = step
    tok = ts.load(live)
    assert [text.decode() for text in all_bytes(tok)] == expected
    assert tok.vocabulary.dummy_space == has_dummy_space


def test_added_tokens_are_literal_unless_the_model_spells_with_them(tmp_path):
    added = [
        {"id": 0, "content": "▁▁"},
        {"id": 1, "content": "<▁>", "special": True},
        {"id": 2, "content": "<unk>", "special": True},
        {"id": 77, "content": "a▁"},
    ]
    model = {"vocab": {"▁▁": 0, "<▁>": 1, "<unk>": 2}, "merges": [], "unk_token": "<unk>"}
    tok = load(
        tmp_path, model=model, added=added, decoder={"type": "Metaspace", "replacement": "▁"}
    )
    assert [text.decode() for text in all_bytes(tok)] == ["  ", "<▁>", "<unk>", "a▁"]
    assert list(tok.vocabulary.kinds) == [Kind.ADDED, Kind.CONTROL, Kind.UNKNOWN, Kind.ADDED]
    assert Tokenizer.from_file(str(tmp_path / "tokenizer.json")).token_to_id("a▁") == 3


ARGUMENTS = {
    "Replace": ("a", "b"),
    "Split": ("a", "isolated"),
    "CharDelimiterSplit": ("a",),
    "BertProcessing": (("a", 0), ("b", 1)),
    "RobertaProcessing": (("a", 0), ("b", 1)),
    "TemplateProcessing": ("$A",),
    "Sequence": ([],),
}


@pytest.mark.parametrize(
    ("module", "attribute", "base"),
    [
        (normalizers, "normalizer", normalizers.Normalizer),
        (pre_tokenizers, "pre_tokenizer", pre_tokenizers.PreTokenizer),
        (processors, "post_processor", processors.PostProcessor),
        (decoders, "decoder", decoders.Decoder),
    ],
)
def test_every_component_of_tokenizers_is_read(module, attribute, base):
    classes = {name: kind for name, kind in vars(module).items() if isinstance(kind, type)}
    classes = {name: kind for name, kind in classes.items() if base in kind.__mro__[1:]}
    assert len(classes) >= 5
    for name, kind in classes.items():
        live = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
        if name == "Precompiled":
            component = kind(tokenizers.load("t5").spec.normalizers[0].charsmap)
        else:
            component = kind(*ARGUMENTS.get(name, ()))
        setattr(live, attribute, component)
        assert ts.load(live).encode("ab", errors="ignore") == live.encode("ab").ids, name


def test_post_processors_nest(tmp_path):
    inner = {"type": "BertProcessing", "cls": ["a", 0], "sep": ["b", 1]}
    trim = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    tok = load(tmp_path, post_processor={"type": "Sequence", "processors": [trim, inner]})
    assert tok.spec.framing == spec.Framing((0,), (1,), (spec.TrimOffsets(False),))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"normalizer": {"type": "Future"}}, r"normalizer has the unknown type 'Future'"),
        (
            {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits"}]}},
            r"pre_tokenizer.pretokenizers\[0\].individual_digits must be true or false",
        ),
        (
            {"post_processor": {"type": "BertProcessing", "cls": ["x", 9], "sep": ["b", 1]}},
            "post_processor adds id 9",
        ),
        (
            {"post_processor": {"type": "TemplateProcessing", "single": []}},
            "post_processor.single must hold the text",
        ),
        (
            {
                "decoder": {
                    "type": "Sequence",
                    "decoders": [
                        {"type": "Fuse"},
                        {"type": "Replace", "pattern": {"String": "ab"}, "content": ""},
                    ],
                }
            },
            r"decoder.decoders\[1\] replaces text across tokens",
        ),
        ({"model": {"type": "Future", "vocab": {"a": 0}}}, "model has the unknown type"),
        ({"merges": ["b a"]}, "merge 0 joins 'b' and 'a'"),
        ({"merges": ["a b", "a b c"]}, "entry 1 of model.merges"),
        ({"vocab": {"a": 0, "b": 0}}, "gives id 0 to two tokens"),
        ({"vocab": {"a": 0, "b": -1}}, "entry 1 of model.vocab"),
        ({"vocab": {"a": 0.5}}, "entry 0 of model.vocab"),
        ({"vocab": {"a": 0, "b": 2}, "added": [{"id": 3, "content": "c"}]}, "has gaps"),
        ({"added": [{"id": 3, "content": 5}]}, r"added_tokens\[0\].content"),
        ({"version": "2.0"}, "version is '2.0'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_its_place(parts, message, tmp_path):
    with pytest.raises(ts.LoadError, match=message):
        load(tmp_path, **parts)


def test_dropout_refuses_only_encoding(tmp_path):
    tok = load(tmp_path, model={"vocab": {"a": 0}, "merges": [], "dropout": 0.1})
    assert tok.decode([0]) == "a"
    with pytest.raises(ts.Error, match=r"model\.dropout"):
        tok.encode("a")


def test_a_sentencepiece_piece_keeps_its_replacement_character(tmp_path):
    import sentencepiece

    lines = ["hello \ufffd goodbye \ufffd„ —\ufffd"] * 20
    with open(tmp_path / "spiece.model", "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=file,
            vocab_size=300,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            user_defined_symbols=["▁\ufffd", "\ufffd„", "—\ufffd"],
            minloglevel=2,
        )
    reference = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model"))
    for tok in (ts.load(tmp_path), ts.load(reference)):
        assert tok.token_bytes(reference.piece_to_id("▁\ufffd")) == b" \xef\xbf\xbd"
        assert tok.token_bytes(reference.piece_to_id("<0xC3>")) == b"\xc3"
        assert (len(tok), tok.bos_id, tok.eos_ids) == (len(reference), 1, {2})
        for text in samples.random_texts(20):
            assert tok.encode(text) == reference.encode(text)


def test_a_step_after_byte_level_may_write_outside_its_alphabet(tmp_path):
    steps = [
        {"type": "ByteLevel", "add_prefix_space": False},
        {"type": "Metaspace", "replacement": "▁"},
    ]
    file = tokenizer_json(
        {"▁": 0, "Ġ": 1, "a": 2, "▁Ġ": 3},
        ["▁ Ġ"],
        pre_tokenizer={"type": "Sequence", "pretokenizers": steps},
    )
    assert ts.load(write(tmp_path, tokenizer_json=file)).encode("a a") == [0, 2, 3, 2]
