import itertools
import json
import random
from base64 import b64decode, b64encode
from functools import cache
from unittest import mock

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken_ext import openai_public

import tokenseam as ts
from tests import tokenizers
from tests.formats import samples

BYTES = [bytes([byte]) for byte in range(256)]
NAMES = ["cl100k", "o200k", "llama3", "llama4", "tekken"]


def ranks_of(name):
    lines = map(bytes.split, tokenizers.path(name).read_bytes().splitlines())
    return {b64decode(token): int(rank) for token, rank in lines}


def openai_encoding(name, ranks):
    with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.ENCODING_CONSTRUCTORS[name]())


@cache
def makers_own(name):
    if name == "tekken":
        from mistral_common.tokens.tokenizers.tekken import Tekkenizer

        return Tekkenizer.from_file(tokenizers.path(name))
    if name.startswith("llama"):
        module = pytest.importorskip(f"llama_models.{name}.tokenizer")
        return module.Tokenizer(tokenizers.path(name)).model
    return openai_encoding(name + "_base", ranks_of(name))


def assert_same_ids(name, texts, tok=None):
    tok, reference = tok or tokenizers.load(name), makers_own(name)
    for text in texts:
        if name == "tekken":
            assert tok.encode(text) == reference.encode(text, bos=True, eos=False), ascii(text)
        else:
            ids = tok.encode(text, add_special=False, parse_special=True)
            assert ids == reference.encode(text, allowed_special="all"), ascii(text)
            assert tok.encode(text, add_special=False) == reference.encode_ordinary(text)


@pytest.mark.parametrize("name", NAMES)
def test_ids_are_the_makers(name, corpus):
    special = [token.content for token in tokenizers.load(name).spec.added_tokens[:12]]
    texts = samples.corpus_texts(corpus), samples.random_texts(500, extra=special)
    assert_same_ids(name, itertools.chain(*texts, samples.scalar_texts(211)))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.text())
def test_ids_are_the_makers_on_any_text(text):
    assert_same_ids("llama3", [text])
    assert_same_ids("tekken", [text])


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", NAMES)
def test_ids_are_the_makers_on_every_text_and_scalar_value(name, corpus):
    texts = samples.corpus_texts(corpus, None), samples.scalar_texts(), samples.random_texts(30_000)
    assert_same_ids(name, itertools.chain(*texts))


@pytest.mark.parametrize("name", NAMES[:4])
def test_special_tokens_are_the_makers(name):
    added = tokenizers.load(name).spec.added_tokens
    assert {token.content: token.id for token in added} == makers_own(name)._special_tokens


@pytest.mark.parametrize(("name", "stem"), [("llama3", "llama3"), ("qwen", "qwen.tiktoken")])
def test_the_published_cases(name, stem, corpus):
    cases = samples.cases(corpus / "tokenizers" / "tiktoken" / stem)
    assert len(cases) > 40
    for text, ids in cases:
        assert tokenizers.load(name).encode(text, add_special=False) == ids


def test_tekken_keeps_its_first_ids_for_special_tokens():
    tok, reference = tokenizers.load("tekken"), makers_own("tekken")
    assert (len(tok), tok.bos_id, tok.eos_ids) == (131072, 1, {2})
    assert [tok.token_bytes(n).decode() for n in range(1000)] == reference.vocab()[:1000]
    assert tok.encode("[INST]a", parse_special=True) == [1, 3, 1097]


@pytest.mark.parametrize("name", ["cl100k", "tekken"])
def test_live_objects(name):
    tok = ts.load(makers_own(name))
    assert tok.vocabulary.data == tokenizers.load(name).vocabulary.data
    assert tok.eos_ids == tokenizers.load(name).eos_ids
    assert_same_ids(name, samples.random_texts(50), tok)


@pytest.mark.parametrize("name", ["r50k_base", "p50k_base"])
def test_gpt2s_ranks_are_recognized(name, tmp_path):
    gpt2 = tokenizers.load("gpt2")
    ranks = {gpt2.token_bytes(rank): rank for rank in range(50256)}
    if name == "p50k_base":
        ranks |= {b" " * (2 + run): 50257 + run for run in range(24)}
    lines = [b"%s %d" % (b64encode(token), rank) for token, rank in ranks.items()]
    random.Random(0).shuffle(lines)
    tok = ts.load(samples.write(tmp_path, any_model=b"\r\n".join(lines)))
    reference = openai_encoding(name, ranks)
    assert len(tok) == reference.n_vocab
    for text in samples.random_texts(200, extra=["<|endoftext|>"]):
        assert tok.encode(text, parse_special=True) == reference.encode(text, allowed_special="all")


@pytest.mark.law
def test_other_ranks_need_a_pattern(tmp_path):
    samples.write(tmp_path, my_tiktoken=samples.rank_file([*BYTES, b"ab", b"b "]))
    with pytest.raises(ts.LoadError, match="pattern= and special_tokens="):
        ts.load(tmp_path)
    tok = ts.load(tmp_path, pattern=r"\w+|\W", special_tokens={"<|endoftext|>": 300})
    assert tok.encode("ab b <|endoftext|>", parse_special=True) == [256, 32, 98, 32, 300]
    assert (len(tok), tok.eos_ids) == (301, {300})
    with pytest.raises(ts.TokenError):
        tok.token_bytes(299)
    with pytest.raises(ts.LoadError, match="which is the rank of b'ab'"):
        ts.load(tmp_path, pattern=".", special_tokens={"<x>": 256})


@pytest.mark.law
def test_tekken_lists_its_special_tokens_from_version_11(tmp_path):
    vocab = [{"rank": n, "token_bytes": b64encode(BYTES[n]).decode()} for n in range(256)]
    config = {"pattern": ".", "default_vocab_size": 260, "default_num_special_tokens": 4}
    file = {"vocab": vocab, "config": config | {"version": "v13"}}
    with pytest.raises(ts.LoadError, match="special_tokens is missing"):
        ts.load(samples.write(tmp_path, tekken_json=file))
    names = ["<s>", "</s>", "[THINK]"]
    file["special_tokens"] = [{"rank": n, "token_str": name} for n, name in enumerate(names)]
    tok = ts.load(samples.write(tmp_path, tekken_json=json.dumps(file)))
    assert tok.encode("[THINK]<SPECIAL_3>a", parse_special=True) == [0, 2, 3, 101]


def test_kimis_ranks_are_known_by_the_code_that_the_config_names(tmp_path):
    upper, lower = (
        rf"[{cases}\p{{Lm}}\p{{Lo}}\p{{M}}&&[^\p{{Han}}]]" for cases in (r"\p{Lu}\p{Lt}", r"\p{Ll}")
    )
    lead, ending = r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    pattern = rf"[\p{{Han}}]+|{lead}{upper}*{lower}+{ending}|{lead}{upper}+{lower}*{ending}"
    pattern += r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    tokens = [*BYTES, *map(b"".join, itertools.product(BYTES, repeat=2))]
    size = len(tokens)
    config = {
        "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
        "added_tokens_decoder": {str(size + 1): {"content": "[EOS]", "special": True}},
        "eos_token": "[EOS]",
    }
    files = {"tiktoken_model": samples.rank_file(tokens), "tokenizer_config_json": config}
    tok = ts.load(samples.write(tmp_path, **files))
    assert (len(tok), tok.eos_ids) == (size + 256, {size + 1})
    special = {f"<|reserved_token_{size}|>": size, "[EOS]": size + 1}
    ranks = {token: rank for rank, token in enumerate(tokens)}
    reference = tiktoken.Encoding(
        "", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special
    )
    for text in samples.random_texts(500, extra=list(special)):
        assert tok.encode(text, parse_special=True) == reference.encode(text, allowed_special="all")
