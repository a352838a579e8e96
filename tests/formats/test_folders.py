"""Which file is read, and what the config files beside it add."""

import shutil

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.formats.samples import rank_file, tokenizer_json, write
from tokenseam.spec import Claim
from tokenseam.vocabulary import Kind

ADDED = [{"id": 3 + n, "content": f"<{n}>", "special": True} for n in range(4)]
ADDED += [{"id": 7 + n, "content": text} for n, text in enumerate(["<think>", "<tag>", "\n\n"])]
FILE = tokenizer_json(added=ADDED)


@pytest.mark.law
def test_end_tokens_are_the_union_of_every_files(tmp_path):
    tok = ts.load(
        write(
            tmp_path,
            tokenizer_json=FILE,
            tokenizer_config_json={"eos_token": {"content": "<0>"}, "bos_token": "<3>"},
            special_tokens_map_json={"eos_token": "<1>", "bos_token": "<gone>"},
            generation_config_json={"eos_token_id": [3, 8, 999]},
            config_json='{"text_config": {"eos_token_id": 5, "vocab_size": 64}, "limit": Infinity}',
        )
    )
    assert (tok.bos_id, tok.eos_ids) == (6, {3, 4, 5, 8})
    assert tok.spec.provenance.logits_size == 64
    assert Claim("generation_config.json", "eos_token_id", 999) in tok.spec.provenance.eos_claims
    assert Claim("special_tokens_map.json", "bos_token", "<gone>") in tok.spec.provenance.bos_claims
    assert ts.load(tmp_path / "tokenizer.json").eos_ids == tok.eos_ids


def test_a_models_default_id_on_ordinary_text_ends_nothing(tmp_path):
    write(tmp_path, tokenizer_json=FILE, config_json={"eos_token_id": 2})
    assert ts.load(tmp_path).eos_ids == {2}
    assert ts.load(write(tmp_path, tokenizer_config_json={"eos_token": "<0>"})).eos_ids == {3}


@pytest.mark.law
def test_markers_are_what_the_template_spells_or_what_ends_generation(tmp_path):
    tok = ts.load(write(tmp_path, tokenizer_json=FILE, chat_template_jinja="<think>\n\n"))
    assert list(tok.vocabulary.kinds[7:]) == [Kind.MARKER, Kind.ADDED, Kind.ADDED]
    other = ts.load(tok, eos_ids=[8, 9], chat_template="none")
    assert list(other.vocabulary.kinds[7:]) == [Kind.ADDED, Kind.MARKER, Kind.ADDED]
    assert (tok.eos_ids, other.eos_ids, ts.load(tmp_path, eos_ids=4).eos_ids) == (
        set(),
        {8, 9},
        {4},
    )
    assert ts.load(tok) is tok


def test_a_marker_is_found_among_thousands_of_added_tokens(tmp_path):
    added = [{"id": 3 + n, "content": f"<{n:04}>"} for n in range(2000)]
    files = {"tokenizer_json": tokenizer_json(added=added), "chat_template_jinja": "<0005><1999>"}
    kinds = ts.load(write(tmp_path, **files)).vocabulary.kinds
    assert [n - 3 for n, kind in enumerate(kinds) if kind == Kind.MARKER] == [5, 1999]


def test_where_chat_templates_are_kept(tmp_path):
    named = [{"name": "default", "template": "A"}, {"name": "tool_use", "template": "B"}]
    write(tmp_path, tokenizer_json=FILE, chat_template_json={"chat_template": "P"})
    assert ts.load(tmp_path).spec.chat_templates == {"default": "P"}
    write(tmp_path, tokenizer_config_json={"chat_template": named})
    assert ts.load(tmp_path).spec.chat_templates == {"default": "A", "tool_use": "B"}
    write(tmp_path, chat_template_jinja="\ufeffC")
    write(tmp_path / "additional_chat_templates", rag_jinja="D")
    assert ts.load(tmp_path).spec.chat_templates == {"default": "C", "rag": "D"}


@pytest.mark.law
def test_tokenizer_json_wins(tmp_path):
    listed = {"3": {"content": "<other>"}, "10": {"content": "<new>", "special": True}}
    write(tmp_path, tokenizer_model=b"junk", vocab_txt="[UNK]", tokenizer_json=FILE)
    tok = ts.load(write(tmp_path, tokenizer_config_json={"added_tokens_decoder": listed}))
    assert (tok.token_bytes(3), tok.token_bytes(10)) == (b"<0>", b"<new>")
    assert len(ts.load(tmp_path / "tokenizer.json")) == 10


@pytest.mark.parametrize(
    ("name", "format_name"),
    [("mistral", "sentencepiece"), ("llama3", "tiktoken"), ("bert", "tokenizer.json")],
)
def test_the_format_is_read_from_content(name, format_name, tmp_path):
    shutil.copy(tokenizers.path(name), tmp_path / "tokenizer.model")
    assert ts.load(str(tmp_path)).spec.provenance.format == format_name


def test_sentencepiece_is_framed_as_its_config_says(tmp_path):
    shutil.copy(tokenizers.path("mistral"), tmp_path / "tokenizer.model")
    assert ts.load(tmp_path).encode("a") == [264]
    config = {"tokenizer_class": "LlamaTokenizer", "eos_token": "<|end|>"}
    write(tmp_path, tokenizer_config_json=config, added_tokens_json={"<|end|>": 32000})
    tok = ts.load(tmp_path)
    assert (tok.encode("a<|end|>", parse_special=True), tok.eos_ids) == (
        [1, 264, 32000],
        {2, 32000},
    )
    config |= {"add_bos_token": False, "add_eos_token": True}
    assert ts.load(write(tmp_path, tokenizer_config_json=config)).encode("a") == [264, 32000]


def test_t5_has_its_sentinels_without_tokenizer_json(tmp_path):
    shutil.copy(tokenizers.path("t5-sentencepiece"), tmp_path)
    tok = ts.load(write(tmp_path, config_json={"model_type": "t5", "vocab_size": 32128}))
    assert tok.vocabulary.data == tokenizers.load("t5").vocabulary.data
    assert (len(tok), len(ts.load(tmp_path / "spiece.model"))) == (32100, 32000)
    assert tok.encode("good day") == [207, 239, 1]


def test_a_model_that_renumbers_its_sentencepiece_file_is_refused(tmp_path):
    shutil.copy(tokenizers.path("mistral"), tmp_path / "sentencepiece.bpe.model")
    write(tmp_path, config_json={"model_type": "xlm-roberta", "bos_token_id": 0})
    with pytest.raises(ts.LoadError, match="does not use the ids"):
        ts.load(tmp_path)
    assert ts.load(tmp_path / "sentencepiece.bpe.model").bos_id == 1


def test_a_folder_with_no_one_tokenizer_says_so(tmp_path):
    with pytest.raises(ts.LoadError, match=r"has no tokenizer\.json"):
        ts.load(tmp_path)
    write(tmp_path, a_tiktoken=rank_file([b"a"]), b_tiktoken=rank_file([b"b"]))
    with pytest.raises(ts.LoadError, match=r"several tokenizer files \(a.tiktoken, b.tiktoken\)"):
        ts.load(tmp_path)
    with pytest.raises(ts.LoadError, match="no such file or folder"):
        ts.load(tmp_path / "gone")


@pytest.mark.parametrize(
    "options",
    [
        {"eos_ids": "</s>"},
        {"eos_ids": [1.5]},
        {"eos_ids": [10]},
        {"pattern": "a"},
        {"pattern": 5},
        {"special_tokens": ["a"]},
        {"pre_tokenizer": "gpt-2"},
        {"revision": "main"},
    ],
)
def test_an_option_is_honoured_or_refused(options, tmp_path):
    with pytest.raises(ts.Error):
        ts.load(write(tmp_path, tokenizer_json=FILE), **options)


@pytest.mark.parametrize("source", [None, 5, b"gpt2", "", "a\0b", object(), {"model": {}}])
def test_what_is_no_tokenizer_is_refused(source):
    with pytest.raises(ts.Error):
        ts.load(source)


def test_a_language_tag_is_not_the_bos(tmp_path):
    framing = {"type": "BertProcessing", "cls": ["<2>", 5], "sep": ["<1>", 4]}
    file = FILE | {"post_processor": framing}
    tok = ts.load(write(tmp_path, tokenizer_json=file, tokenizer_config_json={"bos_token": "<0>"}))
    assert (tok.bos_id, tok.encode("")) == (3, [5, 4])


def test_a_user_defined_symbol_that_the_config_calls_special_is_not_read_in_text(tmp_path):
    from tests.audit import small

    model = small.sentencepiece_model(**small.LLAMA_STYLE, user_defined_symbols="<turn>,<b>")
    config = {"additional_special_tokens": ["<turn>"]}
    tok = ts.load(write(tmp_path, tokenizer_model=model, tokenizer_config_json=config))
    assert {3, 4} & set(tok.encode("a<turn><b>")) == {4}
    assert {3, 4} <= set(tok.encode("a<turn><b>", parse_special=True))


def test_a_class_that_has_no_merges_is_named_as_the_cause(tmp_path):
    write(tmp_path, vocab_json={"|": 0, "A": 1}, config_json={"model_type": "wav2vec2"})
    with pytest.raises(ts.LoadError, match="'wav2vec2' tokenizer"):
        ts.load(tmp_path)
