"""Law 2 for tokenizer.json and SentencePiece. tests/formats has rank files, tekken and GGUF."""

import itertools
import json

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

import tokenseam as ts
from benchmarks import gemma_shape
from tests import tokenizers
from tests.encoding import references
from tests.encoding.references import JSON_FILES, SENTENCEPIECE_FILES, library, texts
from tests.formats import samples
from tokenseam.encoding.bulk import encode_chunks


def expected(reference, text):
    if isinstance(reference, Tokenizer):
        return reference.encode(text, add_special_tokens=False).ids
    return reference.encode(text)


def assert_same_ids(tok, reference, some_texts):
    parses = isinstance(reference, Tokenizer)
    for text in some_texts:
        assert tok.encode(text, False, parses, "ignore") == expected(reference, text), ascii(text)


def assert_same_in_every_way(reference, some_texts):
    """Alone, with offsets, in a batch, and joined: whole and in small parts."""
    tok = ts.load(reference)
    options = False, isinstance(reference, Tokenizer), "ignore"
    some_texts = [*some_texts]
    some_texts.append("".join(some_texts))
    known = {}
    for text in some_texts:
        try:
            known[text] = expected(reference, text)
        except BaseException as error:
            assert type(error).__name__ == "PanicException"  # on added tokens that overlap
    for text, ids in known.items():
        assert tok.encode(text, *options) == ids, ascii(text)
        assert tok.encode_with_offsets(text, *options)[0] == ids, ascii(text)
    assert tok.encode_batch(known, *options) == list(known.values())
    parts = encode_chunks(tok._encoder, some_texts[:-1], *options, part=300, margin=64)
    assert list(itertools.chain(*parts)) == tok.encode(some_texts[-1], *options)


@pytest.mark.parametrize("name", JSON_FILES + SENTENCEPIECE_FILES)
def test_real_files(name, corpus):
    tok = tokenizers.load(name)
    added = [token.content for token in tok.spec.added_tokens]
    some = samples.corpus_texts(corpus), texts(300, extra=added[:8] + added[-8:])
    assert_same_ids(tok, library(name), itertools.chain(*some, samples.scalar_texts(499)))


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", JSON_FILES + SENTENCEPIECE_FILES)
def test_real_files_on_every_text_and_scalar_value(name, corpus):
    every = itertools.chain(samples.corpus_texts(corpus, None), samples.scalar_texts())
    assert_same_ids(tokenizers.load(name), library(name), every)


@pytest.mark.law
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.text())
def test_any_text(text):
    for name in "gpt2", "t5", "bert", "mistral", "t5-sentencepiece":
        assert_same_ids(tokenizers.load(name), library(name), [text])


@pytest.mark.parametrize("name", JSON_FILES)
def test_a_text_is_framed_as_in_tokenizers(name):
    for text in "", "Hello there.":
        assert tokenizers.load(name).encode(text) == library(name).encode(text).ids


@pytest.mark.parametrize("name", ["t5-sentencepiece", "english-unigram"])
def test_rounding_builds_up_over_a_long_text_as_in_sentencepiece(name, corpus):
    text = (corpus / "text/prose/en-moby-dick.txt").read_text(encoding="utf-8")[:300_000]
    assert_same_ids(tokenizers.load(name), library(name), [text, "." * 3000 + " 0000" * 9000])


def seeds(quick, usual, every):
    """The first are laws, and so run uncompiled too."""
    marks = [pytest.mark.law] * quick + [()] * (usual - quick)
    marks += [pytest.mark.exhaustive] * (every - usual)
    return [pytest.param(seed, marks=mark) for seed, mark in enumerate(marks)]


@pytest.mark.parametrize("seed", seeds(12, 150, 2000))
def test_any_steps_of_tokenizers(seed, tmp_path):
    live = references.trained_json(seed)
    live.save(str(tmp_path / "tokenizer.json"))
    assert_same_in_every_way(live, texts(80, seed))


@pytest.mark.parametrize("seed", seeds(6, 40, 600))
def test_any_settings_of_sentencepiece(seed):
    live = sentencepiece.SentencePieceProcessor(model_proto=references.trained_sentencepiece(seed))
    assert_same_in_every_way(live, texts(80, seed))


def trained(live, **options):
    trainer = trainers.BpeTrainer(vocab_size=1500, show_progress=False, **options)
    live.train_from_iterator(texts(600), trainer)
    return live


@pytest.mark.law
def test_deepseeks_chain_of_splits():
    live = Tokenizer(models.BPE())
    splits = [pre_tokenizers.Split(Regex(one), "isolated") for one in references.DEEPSEEK]
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    live.pre_tokenizer = pre_tokenizers.Sequence([*splits, last])
    assert_same_in_every_way(trained(live, initial_alphabet=last.alphabet()), texts(300, 1))


@pytest.mark.law
def test_gemmas_shape():
    live = Tokenizer(models.BPE())
    live.normalizer = normalizers.Replace(" ", "▁")
    model = json.loads(trained(live, limit_alphabet=70).to_str())["model"]
    special = ["<bos>", "<unk>"]
    added = [*special, *(f"<unused{n}>" for n in range(3000)), "\n", "\n\n", "▁▁", "▁▁▁"]
    spellings = dict.fromkeys([*added, *(f"<0x{n:02X}>" for n in range(256)), *model["vocab"]])
    vocab = {spelling: n for n, spelling in enumerate(spellings)}
    file = gemma_shape.document(vocab, model["merges"], added, special)
    extra = ["<unused12>", "<unused", "<unused2999>", "<bos>"]
    assert_same_in_every_way(Tokenizer.from_str(json.dumps(file)), texts(300, 1, extra))


@pytest.mark.exhaustive
def test_gemmas_shape_at_full_size(corpus):
    file = str(gemma_shape.path())
    every = samples.corpus_texts(corpus, None), samples.scalar_texts(), texts(3000)
    assert_same_ids(ts.load(file), Tokenizer.from_file(file), itertools.chain(*every))


@pytest.mark.parametrize("name", ["gpt2", "roberta", "gpt-neox", "bert", "t5", "xlm-roberta"])
def test_offsets_are_those_of_tokenizers(name, corpus):
    """But for characters that a normalizer joins or drops; test_interface has those."""
    tok, reference = tokenizers.load(name), library(name)
    parts = [*"abZ19 \n.,'é中文😊（", "  ", " the", "Hello", "<mask>", "</s>", "[SEP]"]
    for text in samples.random_texts(300, parts=parts):
        encoding = reference.encode(text)
        if encoding.ids[0:1] != encoding.ids[1:2]:
            found = tok.encode_with_offsets(text, parse_special=True)
            assert found == (encoding.ids, encoding.offsets), ascii(text)
