"""Vocabulary files and live objects, whose reference is transformers."""

import shutil

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.formats import samples

transformers = pytest.importorskip("transformers")

BPE_FILES = ["vocab.json", "merges.txt"]


def assert_same_ids(tok, reference, more_texts=()):
    special = [*reference.all_special_tokens[:8]]
    for text in ["a", *more_texts, *samples.random_texts(200, extra=special)]:
        text = "x" + text  # a leading BOS would not be doubled
        assert tok.encode(text, parse_special=True, errors="ignore") == reference.encode(text), text


def copied(name, files, folder):
    for file in files:
        shutil.copy(tokenizers.hub_file(name, file), folder / file)
    return folder


FOLDERS = {
    "gpt2": [*BPE_FILES, "config.json"],
    "roberta": [*BPE_FILES, "config.json"],
    "smollm2": [*BPE_FILES, "tokenizer_config.json"],
    "whisper": [*BPE_FILES, "tokenizer_config.json", "config.json"],
    "bert": ["vocab.txt", "tokenizer_config.json", "config.json"],
    "bert-multilingual": ["vocab.txt", "tokenizer_config.json", "config.json"],
}


@pytest.mark.parametrize("name", FOLDERS)
def test_vocabulary_files(name, tmp_path, corpus):
    tok = ts.load(copied(name, FOLDERS[name], tmp_path))
    assert tok.vocabulary.data == tokenizers.load(name).vocabulary.data
    reference = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert_same_ids(tok, reference, samples.corpus_texts(corpus, 100))


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", FOLDERS)
def test_vocabulary_files_on_every_text(name, tmp_path, corpus):
    tok = ts.load(copied(name, FOLDERS[name], tmp_path))
    reference = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert_same_ids(tok, reference, samples.corpus_texts(corpus, None))


@pytest.mark.parametrize("family", ["Qwen2", "CLIP", "Deberta", "Bart", "CodeGen"])
def test_a_class_brings_its_own_steps(family, tmp_path):
    letters = samples.alphabet()
    pairs = [(a, b) for a in "1a'ĠA" for b in ["1", "a", "s", "S", "Ġ", "s</w>"]]
    special = (
        "<|startoftext|> <|endoftext|> <s> </s> <unk> <pad> <mask> [CLS] [SEP] [UNK] [PAD] [MASK]"
    )
    tokens = [*letters, *(letter + "</w>" for letter in letters), *map("".join, pairs)]
    samples.write(
        tmp_path,
        vocab_json={token: n for n, token in enumerate([*tokens, *special.split()])},
        merges_txt="#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in pairs),
        tokenizer_config_json={"tokenizer_class": family + "Tokenizer"},
    )
    assert_same_ids(ts.load(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path))


def test_a_class_that_is_not_known_is_refused(tmp_path):
    config = {"tokenizer_class": "BertJapaneseTokenizer"}
    with pytest.raises(ts.LoadError, match="'bertjapanese' tokenizer"):
        ts.load(samples.write(tmp_path, vocab_txt="[UNK]\n", tokenizer_config_json=config))


def test_a_bare_vocab_txt_is_lowercased_only_if_it_has_no_capitals(tmp_path):
    assert ts.load(samples.write(tmp_path, vocab_txt="[UNK]\na\n")).encode("A") == [1]
    assert ts.load(samples.write(tmp_path, vocab_txt="[UNK]\na\nA\n")).encode("A") == [2]


def test_byt5(tmp_path):
    reference = transformers.ByT5Tokenizer()
    reference.save_pretrained(tmp_path / "saved")
    samples.write(tmp_path / "old", tokenizer_config_json={"tokenizer_class": "ByT5Tokenizer"})
    for source in (reference, tmp_path / "saved", tmp_path / "old"):
        tok = ts.load(source)
        assert (len(tok), tok.eos_ids) == (384, {1})
        for text in samples.random_texts(100, extra=["<pad>", "<unk>", "<extra_id_7>", "</s>a"]):
            text = text.replace("\x1c", "")  # white space to Python alone
            assert tok.encode(text, parse_special=True) == reference.encode(text)
        assert tok.decode(tok.encode("終 a")) == "終 a"


@pytest.mark.parametrize("name", ["smollm2", "t5", "bert"])
def test_a_live_tokenizer_brings_what_was_added_to_it(name):
    reference = transformers.AutoTokenizer.from_pretrained(tokenizers.path(name).parent)
    reference.add_tokens(["Hello"])
    reference.add_special_tokens({"eos_token": "<stop>"})
    tok = ts.load(reference)
    assert tok.eos_ids == {reference.eos_token_id, *tokenizers.load(name).eos_ids}
    assert tok.spec.chat_templates.get("default") == reference.chat_template
    assert_same_ids(tok, reference)


def test_mistral_common_is_unwrapped():
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    reference = MistralTokenizer.v3()
    expected = reference.instruct_tokenizer.tokenizer.encode("Hi 終", bos=False, eos=False)
    assert ts.load(reference).encode("Hi 終", add_special=False) == expected
