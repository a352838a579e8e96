import itertools
import random
from contextlib import closing
from functools import cache

import pytest

import tokenseam as ts
from tests import tokenizers
from tests.formats import samples
from tests.formats.samples import gguf_file, random_texts
from tokenseam.formats.gguf_splits import RULES
from tokenseam.vocabulary import Kind

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
WITH_CASES = [name for name in tokenizers.GGUF if name not in ("baichuan", "gpt-neox")]
# New in llama-cpp-python 0.3.38, which the readers follow, or changed since 0.3.35.
RECENT = {
    *("afmoe", "domyn-edge", "domyn-small", "flint", "glm5", "hy_v4", "inkling2", "k2-horizon"),
    *("minimax-m2", "mmbert", "nemotron-3.5-embed", "pixtral", "soprano", "spark2_5"),
    *("tekken-num3", "ufakzeka", "zonos3", "t5, NFC", "plamo3", "gemma4", "gemma4, first"),
    *("gpt-4o", "llama4", "kanana2", "talkie", "granite-embed-multi-311m", "sarvam-moe"),
}


def need_llama_cpp_for(name):
    pytest.importorskip("llama_cpp", minversion="0.3.38" if name in RECENT else None)


class LlamaCpp:
    def __init__(self, path):
        library = pytest.importorskip("llama_cpp")
        parameters = library.llama_model_default_params()
        parameters.vocab_only = True
        self.model = library._internals.LlamaModel(
            path_model=str(path), params=parameters, verbose=False
        )
        self.close = self.model.close

    def encode(self, text, add_special=False):
        return self.model.tokenize(text.encode(), add_special, True)


def assert_same_ids(path, texts, **options):
    tok = ts.load(path, **options)
    with closing(LlamaCpp(path)) as reference:
        assert tok.encode("a") == reference.encode("a", True)
        for text in texts:
            ids = tok.encode(text, add_special=False, parse_special=True, errors="ignore")
            assert ids == reference.encode(text), ascii(text)


def special_spellings(tok):
    spellings = [token.content for token in tok.spec.added_tokens]
    return spellings[:20] + spellings[-5:]


@pytest.mark.parametrize("name", WITH_CASES)
def test_the_published_cases(name):
    tok = tokenizers.load(name + ".gguf")
    cases = samples.cases(tokenizers.path(name + ".gguf"))
    assert len(cases) > 40
    for text, ids in cases:
        assert tok.encode(text, add_special=False) == ids, ascii(text)


def real_file(name):
    return tokenizers.path(name + ".gguf"), {
        "pre_tokenizer": "default"
    } if name == "gpt-neox" else {}


@pytest.mark.parametrize("name", tokenizers.GGUF)
def test_real_files_encode_as_in_llama_cpp(name, corpus):
    path, options = real_file(name)
    extra = special_spellings(tokenizers.load(path.name))
    texts = [*samples.corpus_texts(corpus, 150), *random_texts(150), *random_texts(150, 1, extra)]
    assert_same_ids(path, texts, **options)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", tokenizers.GGUF)
def test_real_files_on_every_text_and_scalar_value(name, corpus):
    path, options = real_file(name)
    texts = itertools.chain(samples.corpus_texts(corpus, None), samples.scalar_texts())
    assert_same_ids(path, texts, **options)


@pytest.mark.parametrize("name", ["phi-3", "deepseek-coder", "bert-bge"])
def test_bytes_are_llama_cpps(name):
    tok = tokenizers.load(name + ".gguf")
    with closing(LlamaCpp(tokenizers.path(name + ".gguf"))) as reference:
        for token_id in [*range(300), *range(300, len(tok), 37), *range(len(tok) - 300, len(tok))]:
            if len(tok.token_bytes(token_id)) <= 32:  # the binding's buffer
                assert tok.token_bytes(token_id) == reference.model.detokenize([token_id], True)


@cache
def pairs_vocabulary(alphabet):
    """Joins any two neighbours, in a random order, so that a misplaced cut changes the ids."""
    text = "".join(samples.PARTS)
    if alphabet == "bytes":
        singles = samples.alphabet()
        letters = [singles[byte] for byte in sorted(set(text.encode()))]
        whole = ["Hello", "Ġthe", "123"]
    else:
        letters = sorted(set(text + text.lower()) - set(" \n😊"))
        singles = [*letters, "\n", *BYTE_TOKENS] + [" "] * (alphabet == "plain")
        whole = ["Hello", "\n\n", "\n\n\n"]
    pairs = list(itertools.product(letters, repeat=2))
    random.Random(0).shuffle(pairs)
    tokens = ["<unk>", "<bos>", "<end>", *singles, *map("".join, pairs), *whole]
    types = [2, 3, 3] + [6 if token in BYTE_TOKENS else 1 for token in tokens[3:]]
    roles = {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    merges = [*map(" ".join, pairs), *["\n \n", "\n\n \n"] * (alphabet != "bytes")]
    return {"tokens": tokens, "token_type": types, "merges": merges, **roles}


def check_name(pre, folder, count):
    need_llama_cpp_for(pre)
    keys = pairs_vocabulary(RULES[pre].alphabet)
    model = "whitespace" if pre == "whitespace" else "gpt2"
    (folder / "a.gguf").write_bytes(gguf_file(model=model, pre=pre, **keys))
    assert_same_ids(folder / "a.gguf", random_texts(count, extra=["<end>"] * (count > 1000)))


@pytest.mark.parametrize("pre", {id(rules): name for name, rules in RULES.items()}.values())
def test_each_way_of_splitting_is_llama_cpps(pre, tmp_path):
    check_name(pre, tmp_path, 150)


@pytest.mark.exhaustive
@pytest.mark.parametrize("pre", RULES)
def test_each_pre_tokenizer_name_is_llama_cpps(pre, tmp_path):
    check_name(pre, tmp_path, 3000)


def scored_vocabulary(space, with_bytes=True):
    rng = random.Random(1)
    words = sorted({text.replace(" ", space)[: rng.randint(1, 3)] for text in random_texts(3000)})
    tokens = ["<unk>", "<s>", "<end>", "<tag>", *words, *BYTE_TOKENS * with_bytes]
    types = [2, 3, 3, 4] + [1] * len(words) + [6] * 256 * with_bytes
    scores = [-rng.randint(1, 12) / 2 for _ in tokens]
    roles = {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    return {"tokens": tokens, "token_type": types, "scores": scores, **roles}


def rwkv_vocabulary():
    words = {text.encode()[:4] for text in random_texts(2000)} | {bytes([n]) for n in range(256)}
    tokens = ["<end>", *(repr(word)[2:-1] for word in sorted(words))]
    return {"tokens": tokens, "token_type": [3] + [1] * len(words), "eos_token_id": 0}


def word_pieces():
    keys = scored_vocabulary("", with_bytes=False)
    tokens = dict(zip(keys["tokens"], keys["token_type"], strict=True))
    tokens |= {"▁" + word: 1 for word in keys["tokens"][4:]}
    tokens.pop("")
    return {"tokens": [*tokens], "token_type": [*tokens.values()], "unknown_token_id": 0}


def charsmap():
    return tokenizers.load("t5-sentencepiece").spec.normalizers[0].charsmap


MODELS = {
    "llama": lambda: scored_vocabulary("▁"),
    "llama, no space": lambda: scored_vocabulary("▁") | {"add_space_prefix": False},
    "llama, with EOS": lambda: scored_vocabulary("▁") | {"add_eos_token": True},
    "t5": lambda: scored_vocabulary("▁", False),
    "t5, as trained": lambda: (
        scored_vocabulary("▁", False)
        | {"precompiled_charsmap": charsmap()}
        | {"add_space_prefix": True, "remove_extra_whitespaces": True}
    ),
    "t5, prefix": lambda: scored_vocabulary("▁", False) | {"add_space_prefix": True},
    "t5, merged": lambda: scored_vocabulary("▁", False) | {"remove_extra_whitespaces": True},
    "t5, NFC": lambda: scored_vocabulary("▁", False) | {"normalizer__nfc": True},
    "bert": word_pieces,
    "bert, cased": lambda: word_pieces() | {"normalizer__lowercase": False},
    "bert, accents": lambda: word_pieces() | {"normalizer__strip_accents": False},
    "rwkv": rwkv_vocabulary,
    "plamo2": lambda: scored_vocabulary(" "),
    "plamo3": lambda: scored_vocabulary(" ") | {"add_bos_token": True},
    "gemma4": lambda: pairs_vocabulary("marked"),
    "gemma4, first": lambda: pairs_vocabulary("marked") | {"metaspace__prepend_scheme": "first"},
    "whitespace": lambda: pairs_vocabulary("plain") | {"pre": "whitespace"},
    "whitespace, lower": lambda: (
        pairs_vocabulary("plain") | {"pre": "whitespace", "normalizer__lowercase": True}
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_model_is_llama_cpps(name, tmp_path):
    need_llama_cpp_for(name)
    (tmp_path / "a.gguf").write_bytes(gguf_file(model=name.split(",")[0], **MODELS[name]()))
    texts = [*random_texts(300), *random_texts(100, 1, ["<end>", "<tag>", "<unk>"])]
    assert_same_ids(tmp_path / "a.gguf", texts)


def small_file(**keys):
    vocabulary = {"tokens": [*samples.alphabet(), "ab", "<end>"], "merges": ["a b"]}
    types = {"token_type": [1] * 257 + [3], "eos_token_id": 257}
    return gguf_file(**{"model": "gpt2", **vocabulary, **types, **keys})


@pytest.mark.law
@pytest.mark.parametrize("keys", [{}, {"pre": "from-the-future"}])
def test_a_pre_tokenizer_is_never_guessed(keys, tmp_path):
    samples.write(tmp_path, a_gguf=small_file(**keys))
    tok = ts.load(tmp_path)
    assert tok.decode([256, 32, 257]) == "ab "
    with pytest.raises(ts.Error, match="pre_tokenizer="):
        tok.encode("ab")
    assert ts.load(tmp_path, pre_tokenizer="gpt-2").encode("ab") == [256]
    with pytest.raises(ts.ArgumentError, match="llama-bpe"):
        ts.load(tmp_path, pre_tokenizer="gpt2")


@pytest.mark.law
def test_big_endian_files_read_the_same(tmp_path):
    template = {"tokenizer.chat_template": "A", "tokenizer.chat_template.tool_use": "B"}
    tok = ts.load(samples.write(tmp_path, a_gguf=small_file(order=">", general=template)))
    assert (len(tok), tok.eos_ids, tok.token_bytes(256)) == (258, {257}, b"ab")
    assert tok.spec.chat_templates == {"default": "A", "tool_use": "B"}


def test_the_tensors_are_not_read(tmp_path):
    with open(tmp_path / "model.gguf", "wb") as file:
        file.write(small_file(pre="gpt-2"))
        file.truncate(1 << 33)
    assert len(ts.load(tmp_path / "model.gguf")) == 258


def test_phi_3s_user_defined_end_is_a_control_token():
    tok = tokenizers.load("phi-3.gguf")
    assert tok.eos_ids == {2, 32000, 32007}
    assert 2 not in tok.encode("a</s>b")
    assert tok.decode([2]) == ""


def test_a_learned_token_that_looks_like_an_end_stays_text(tmp_path):
    tokens = [*samples.alphabet(), "</", "s>", "</s>", "<|im_end|>", "[PAD9]"]
    keys = {"tokens": tokens, "merges": ["< /", "s >", "</ s>"], "token_type": [1] * 260 + [5]}
    tok = ts.load(samples.write(tmp_path, a_gguf=gguf_file(model="gpt2", pre="zonos3", **keys)))
    assert tok.eos_ids == {259}
    assert tok.vocabulary.kinds[258:260] == bytes([Kind.NORMAL, Kind.CONTROL])
    assert tok.decode([258, 260]) == "</s>"


def test_a_long_word_needs_no_recursion(tmp_path):
    tok = ts.load(samples.write(tmp_path, a_gguf=small_file(pre="gpt-4o")))
    assert tok.encode("ab" * 15_000) == [256] * 15_000


def test_dna_k_mers_are_decoded_and_never_encoded_as_text(tmp_path):
    tokens = ["A", "C", "AC", "<dna>", "</dna>", "<oov>", "ACACAC\ue000"]
    file = gguf_file(model="hybriddna", pre="qwen2", tokens=tokens, merges=["A C"])
    tok = ts.load(samples.write(tmp_path, a_gguf=file))
    assert tok.decode([3, 6, 4]) == "<dna>ACACAC</dna>"
    with pytest.raises(ts.EncodeError, match="k-mers"):
        tok.encode("<dna>ACACAC</dna>")


def test_a_live_llama_cpp_model():
    library = pytest.importorskip("llama_cpp")
    path = str(tokenizers.path("llama-spm.gguf"))
    with closing(library.Llama(path, vocab_only=True, verbose=False)) as model:
        assert ts.load(model).encode("Hi 終") == model.tokenize("Hi 終".encode())


def test_a_damaged_byte_token_refuses_only_encoding(tmp_path):
    file = gguf_file(
        model="llama", tokens=["<unk>", "<s>", "</s>", "\ufffd"], token_type=[2, 3, 3, 6]
    )
    tok = ts.load(samples.write(tmp_path, a_gguf=file))
    assert tok.decode([3]) == "\ufffd"
    with pytest.raises(ts.EncodeError, match="token 3 is typed as a byte"):
        tok.encode("a")


def test_line_breaks_that_only_llama_cpp_would_join_are_refused(tmp_path):
    keys = {"model": "gemma4", "tokens": ["\n", "\n\n", "\n\n\n"]}
    whole = gguf_file(merges=["\n \n", "\n\n \n"], **keys)
    assert ts.load(samples.write(tmp_path, a_gguf=whole)).encode("\n\n\n") == [2]
    tok = ts.load(samples.write(tmp_path, a_gguf=gguf_file(merges=["\n \n", "\n \n\n"], **keys)))
    with pytest.raises(ts.EncodeError, match="3 line breaks"):
        tok.encode("\n")
