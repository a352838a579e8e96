import base64
import json
import os
import unicodedata
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.audit import small
from tests.formats import samples
from tests.formats.test_gguf import BYTE_TOKENS, LlamaCpp
from tokenseam.audit import conversion
from tokenseam.formats.patterns import CL100K
from tokenseam.formats.writers.merges import merges_of
from tokenseam.formats.writers.spelling import in_dialect
from tokenseam.formats.writers.tokenizer_json import write_tokenizer_json
from tokenseam.spec import Pattern, RankBPE

ENDINGS = ("json", "gguf", "tiktoken")
NAMES = [*tokenizers.HUB, *tokenizers.HUB_FILES, *tokenizers.PACKAGED, *tokenizers.CORPUS]
# The formats that can express each one. The others must be refused.
EXPRESSIBLE = {
    **dict.fromkeys(["gpt2", "llama3", "llama3-json", "cl100k", "qwen", "gpt-2.gguf"], ENDINGS),
    **dict.fromkeys(["llama4", "o200k", "tekken"], ("json", "tiktoken")),
    **dict.fromkeys(
        [
            *("smollm2", "mistral", "t5-sentencepiece", "xlm-roberta-sentencepiece"),
            *("baichuan.gguf", "deepseek-coder.gguf", "falcon.gguf", "llama-spm.gguf"),
            "starcoder.gguf",
        ],
        ("json", "gguf"),
    ),
    **dict.fromkeys(["bert-bge.gguf", "phi-3.gguf"], ("gguf",)),
    "gpt-neox.gguf": (),
}
TRICKY = [
    "",
    " ",
    "  a  b ",
    "😊 中文 𠀀",
    "e\u0323\u0302 ê\u0323 ｅ\u0301 ｶﾞ",
    "\u1112\u1161\u11ab",
]


@contextmanager
def reference(result):
    """The target's own library, as a function of a text and whether to add special tokens."""
    if result.format == "tokenizer.json":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(result.path)
        yield lambda text, add: tokenizer.encode(text, add_special_tokens=add).ids
    elif result.format == "gguf":
        with closing(LlamaCpp(result.path)) as model:
            yield model.encode
    else:
        import tiktoken

        lines = map(bytes.split, Path(result.path).read_bytes().splitlines())
        encoding = tiktoken.Encoding(
            "converted",
            pat_str=result.pattern,
            mergeable_ranks={base64.b64decode(token): int(rank) for token, rank in lines},
            special_tokens=result.special_tokens,
        )
        yield lambda text, _: encoding.encode(text, allowed_special="all")


def assert_gives_the_sources_ids(tok, result, texts):
    notes = {finding.code for finding in result.findings}
    with reference(result) as encode:
        if result.format != "tiktoken":
            assert encode("a", True) == tok.encode("a")
        for text in texts:
            try:
                expected = tok.encode(text, add_special=False, parse_special=True)
            except ts.EncodeError:
                continue
            found = encode(text, False)
            if found != expected and "rounding" in notes:
                scores = tok.spec.model.pieces.scores
                totals = [sum(scores[n] for n in ids) for ids in (found, expected)]
                assert totals[0] == pytest.approx(totals[1], rel=1e-5), ascii(text)
                assert tok.decode(found) == tok.decode(expected), ascii(text)
            elif not ("ſ" in text and "unicode-version" in notes):
                assert found == expected, ascii(text)


def texts_for(tok, count):
    spellings = [token.content for token in tok.spec.added_tokens[:9] + tok.spec.added_tokens[-9:]]
    return [*TRICKY, *samples.random_texts(count), *samples.random_texts(count, 1, spellings)]


@pytest.mark.exhaustive
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("name", [*NAMES, "llama3-json"])
def test_every_tokenizer_to_every_format(name, ending, tmp_path, corpus):
    tok, out = tokenizers.load(name), tmp_path / f"out.{ending}"
    if ending not in EXPRESSIBLE.get(name, ("json",)):
        with pytest.raises(ts.ConvertError):
            ts.convert(tok, out)
        assert not os.listdir(tmp_path)
        return
    texts = [*texts_for(tok, 1000), *samples.corpus_texts(corpus, 4000)]
    assert_gives_the_sources_ids(tok, ts.convert(tok, out), texts)


@pytest.mark.parametrize("ending", ENDINGS)
def test_byte_level_bpe(tmp_path, ending):
    tok = small.saved(tmp_path / "source")
    result = ts.convert(tok, tmp_path / f"out.{ending.upper()}")
    assert result.exact and result.size == os.path.getsize(result.path)
    assert_gives_the_sources_ids(tok, result, texts_for(tok, 100))


@pytest.mark.law
def test_ranks_give_back_the_merges_that_were_learned():
    tok = tokenizers.load("gpt2")
    assert merges_of(RankBPE(tok.spec.model.pieces)) == tok.spec.model.merges


@pytest.mark.parametrize("ending", ["json", "gguf"])
def test_ranks_with_a_gap_and_a_possessive_pattern(tmp_path, ending):
    ts.convert(small.saved(tmp_path / "a"), tmp_path / "a.tiktoken")
    special = {"<|endoftext|>": small.SIZE + 1, "<|far|>": small.SIZE + 9}
    tok = ts.load(tmp_path / "a.tiktoken", pattern=CL100K, special_tokens=special)
    result = ts.convert(tok, tmp_path / f"out.{ending}")
    assert_gives_the_sources_ids(tok, result, ["1000000000", *texts_for(tok, 100)])


def test_sentencepiece_keeps_its_byte_tokens_in_gguf(tmp_path):
    import gguf
    import sentencepiece

    tok = small.saved_sentencepiece(tmp_path, **small.LLAMA_STYLE)
    result = ts.convert(
        ts.load(tok, chat_template="{{ messages[0].content }}"), tmp_path / "a.gguf"
    )
    original = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    fields = gguf.GGUFReader(result.path).fields
    assert fields["tokenizer.ggml.token_type"].contents().count(gguf.TokenType.BYTE) == 256
    assert fields["tokenizer.chat_template"].contents() == "{{ messages[0].content }}"
    with closing(LlamaCpp(result.path)) as model:
        ids = model.encode("😊 中文")
        assert ids == original.encode("😊 中文")
        assert model.model.detokenize(ids).decode().strip() == "😊 中文"
    assert_gives_the_sources_ids(tok, result, texts_for(tok, 100))


def slow(options):
    return pytest.param(options, marks=pytest.mark.exhaustive)


@pytest.mark.parametrize(
    "options",
    [
        small.LLAMA_STYLE | {"user_defined_symbols": "<sep>,[x],the"},
        {"model_type": "unigram", "byte_fallback": True, "user_defined_symbols": "<sep>"},
        slow(small.LLAMA_STYLE | {"add_dummy_prefix": False, "allow_whitespace_only_pieces": True}),
        slow(small.LLAMA_STYLE | {"treat_whitespace_as_suffix": True}),
        slow({"model_type": "bpe", "normalization_rule_name": "nmt_nfkc_cf"}),
        slow({"model_type": "bpe", "byte_fallback": True, "normalization_rule_name": "nfkc"}),
        slow({"model_type": "unigram", "add_dummy_prefix": False}),
        slow({"model_type": "char"}),
    ],
)
def test_sentencepiece_to_tokenizer_json(tmp_path, options):
    import sentencepiece
    from tokenizers import Tokenizer

    tok = small.saved_sentencepiece(tmp_path / "source", **options)
    result = ts.convert(tok, tmp_path / "out.json")
    original = sentencepiece.SentencePieceProcessor(
        model_proto=small.sentencepiece_model(**options)
    )
    converted = Tokenizer.from_file(result.path)
    texts = ["a<sep>b", "[x]<0x41>", "<0x41>", "＜/s＞", *TRICKY]
    texts += [unicodedata.normalize("NFD", "Việt 한국어 がぎ")]
    for text in texts:
        assert converted.encode(text).ids == original.encode(text), ascii(text)
    assert_gives_the_sources_ids(tok, result, texts_for(tok, 200))
    if options.get("byte_fallback"):
        assert converted.decode(original.encode("a 😊 中")).strip() == "a 😊 中"


def test_a_character_map_normalizes_as_in_sentencepiece():
    from sentencepiece import SentencePieceProcessor
    from tokenizers import Tokenizer

    written = write_tokenizer_json(tokenizers.load("t5-sentencepiece").spec)
    normalizer = Tokenizer.from_buffer(written).normalizer
    original = SentencePieceProcessor(str(tokenizers.path("t5-sentencepiece")))
    parts = [*"aeEªｅ¨ \xa0\r\n\x01ｶﾞかᄒㅎㅏ한αἀकดำ😊ﬁ²\u0301\u0323\u0302\u0308\u0313\u0345\u0344"]
    parts += "\u093f\u093c\u200d\ufe0f\u1161\u11ab\u0bc6\u0bbe\U000e0002\U000e0003\U0001f3fb"
    for text in samples.random_texts(3000, parts=parts):
        assert normalizer.normalize_str(text) == original.normalize(text), ascii(text)


def test_a_normalizer_is_refused_with_an_input_unless_inexact_is_accepted(tmp_path):
    tok = small.saved(tmp_path / "source", small.document(normalizer={"type": "Lowercase"}))
    with pytest.raises(ts.ConvertError, match=r'(?s)normalize it differently.*input: "A"'):
        ts.convert(tok, tmp_path / "out.gguf")
    assert os.listdir(tmp_path) == ["source"]
    assert not ts.convert(tok, tmp_path / "out.gguf", exact=False).exact


@pytest.mark.parametrize(
    ("name", "ending", "reason"),
    [
        ("t5", "tiktoken", "only BPE over bytes"),
        ("smollm2", "tiktoken", "04 has none"),
        ("bert", "gguf", "normalize it differently"),
    ],
)
def test_a_refusal_says_why(tmp_path, name, ending, reason):
    with pytest.raises(ts.ConvertError, match=reason):
        ts.convert(tokenizers.load(name), tmp_path / f"out.{ending}")


def test_a_writers_mistake_is_caught_and_spares_the_old_file(tmp_path, monkeypatch):
    def without_a_merge(spec):
        document = small.document()
        del document["model"]["merges"][-1]
        return json.dumps(document).encode()

    monkeypatch.setattr(conversion, "write_tokenizer_json", without_a_merge)
    (tmp_path / "out.json").write_text("old")
    with pytest.raises(ts.ConvertError, match="different ids"):
        ts.convert(small.saved(tmp_path / "a"), tmp_path / "out.json", overwrite=True)
    assert (tmp_path / "out.json").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["a", "out.json"]


def test_it_overwrites_only_when_told_to(tmp_path):
    tok, out = small.saved(tmp_path / "a"), tmp_path / "out.json"
    with pytest.raises(ts.ConvertError, match="exists"):  # the file appears during the work
        ts.convert(tok, out, progress=lambda _: out.write_text("theirs"))
    with pytest.raises(ts.ConvertError, match="exists"):
        ts.convert(tok, out)
    assert out.read_text() == "theirs"
    ts.convert(tok, out, overwrite=True)
    assert len(ts.load(out)) == len(tok)


def test_a_model_is_never_replaced_by_its_own_vocabulary(tmp_path):
    small.saved_gguf(tmp_path, small.gguf_keys())
    for source in (tmp_path, tmp_path / "model.gguf"):
        with pytest.raises(ts.ConvertError, match="weights"):
            ts.convert(source, tmp_path / "model.gguf", overwrite=True)


def test_bad_places(tmp_path):
    (tmp_path / "folder.json").mkdir()
    for name, message in (
        ("a.txt", "ending"),
        ("no/a.json", "no folder"),
        ("folder.json", "folder"),
    ):
        with pytest.raises(ts.Error, match=message):
            ts.convert(tokenizers.load("gpt2"), tmp_path / name, overwrite=True)


@pytest.mark.parametrize(
    ("source", "dialect", "target", "expected"),
    [
        (r"\p{N}{1,3}+|\s++$|[$^]\$", "rust", "oniguruma", r"(?>\p{N}{1,3})|\s++\z|[$^]\$"),
        (r"a(?:b|(c)){2}+", "rust", "oniguruma", r"a(?>(?:b|(c)){2})"),
        (r"^[a-z]{2}+$", "oniguruma", "rust", r"(?m:^)(?:[a-z]{2})+(?m:$)"),
    ],
)
def test_patterns_keep_their_meaning(source, dialect, target, expected):
    assert in_dialect(Pattern(source, dialect), target) == expected


def gguf_of_pieces(model, pieces, **keys):
    tokens = ["<unk>", "<s>", "</s>", *pieces]
    types = [2, 3, 3, *(6 if piece.startswith("<0x") else 1 for piece in pieces)]
    return {"model": model, "tokens": tokens, "token_type": types, **keys}


@pytest.mark.parametrize(
    "keys",
    [
        gguf_of_pieces("rwkv", [*(f"\\x{byte:02x}" for byte in range(256)), "ab", "\\n\\\\", "é"]),
        gguf_of_pieces("plamo2", [*BYTE_TOKENS, "a", "ab", "中"], scores=[-1.0] * 262),
        gguf_of_pieces(
            "t5", ["▁", "a", "▁a"], scores=[-1.0] * 6, unknown_token_id=0, eos_token_id=2
        ),
    ],
)
def test_llama_cpps_other_models_keep_their_vocabulary(tmp_path, keys):
    tok = small.saved_gguf(tmp_path, keys)
    result = ts.convert(tok, tmp_path / "out.gguf")
    assert_gives_the_sources_ids(tok, result, ["ab\n\\é", *texts_for(tok, 20)])


def test_sentencepiece_by_way_of_tokenizer_json_to_gguf(tmp_path):
    tok = small.saved_sentencepiece(tmp_path / "a", **small.LLAMA_STYLE)
    ts.convert(tok, tmp_path / "a.json")
    result = ts.convert(tmp_path / "a.json", tmp_path / "a.gguf")
    assert_gives_the_sources_ids(tok, result, texts_for(tok, 100))


def test_what_llama_cpp_takes_for_control_by_its_spelling_stays_text(tmp_path):
    keys = small.gguf_keys()
    keys["tokens"] += ["</", "</s", "</s>"]
    keys["token_type"] += [1, 1, 1]
    keys["merges"] += ["< /", "</ s", "</s >"]
    result = ts.convert(small.saved_gguf(tmp_path, keys), tmp_path / "a.json")
    assert "special-by-spelling" in {finding.code for finding in result.findings}
    assert [token.content for token in ts.load(result.path).spec.added_tokens] == [small.END]


def test_runs_of_spaces_stay_spaces_in_the_closest_gguf(tmp_path):
    gemma_style = {"add_dummy_prefix": False, "user_defined_symbols": "▁▁,▁▁▁,<b>"}
    tok = small.saved_sentencepiece(tmp_path, **small.LLAMA_STYLE | gemma_style)
    result = ts.convert(tok, tmp_path / "a.gguf", exact=False)
    text = "if a:\n       <b>  😊"
    with closing(LlamaCpp(result.path)) as model:
        assert model.encode(text, False) == tok.encode(text, False)
        assert model.model.detokenize(tok.encode(text, False)).decode() == text


def test_a_template_without_bos_does_not_stop_a_conversion_to_gguf(tmp_path):
    config = {"add_bos_token": True, "chat_template": "{{ messages[0].content }}"}
    small.saved_sentencepiece(
        samples.write(tmp_path, tokenizer_config_json=config), **small.LLAMA_STYLE
    )
    result = ts.convert(tmp_path, tmp_path / "a.gguf")
    assert result.exact and "llama.cpp adds the BOS" in str(result)
    assert ts.diff(tmp_path, result.path).same
