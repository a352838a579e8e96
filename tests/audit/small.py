"""Small tokenizers to damage: the start of GPT-2, and SentencePiece models trained on the spot."""

import copy
import io
import json
import random
from functools import cache

import tokenseam as ts
from tests import tokenizers
from tests.formats.samples import gguf_file, write

SIZE = 2000
END = "<|endoftext|>"
FLAGS = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}


@cache
def _start_of_gpt2():
    document = json.loads(tokenizers.path("gpt2").read_bytes())
    model = document["model"]
    model["vocab"] = {name: n for name, n in model["vocab"].items() if n < SIZE}
    model["merges"] = model["merges"][: SIZE - 256]
    document["added_tokens"] = [FLAGS | {"id": SIZE, "content": END, "special": True}]
    return document


def document(*added, **parts):
    """Each of `added` is a control token's spelling, or an added token's fields."""
    result = copy.deepcopy(_start_of_gpt2()) | parts
    for token in added:
        fields = {"content": token, "special": True} if isinstance(token, str) else token
        result["added_tokens"].append(FLAGS | {"id": SIZE + len(result["added_tokens"])} | fields)
    return result


def saved(folder, content=None, **files):
    return ts.load(write(folder, tokenizer_json=content or document(), **files))


def split_by(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    steps = [split | {"invert": False}, BYTE_LEVEL | {"use_regex": False}]
    return {"type": "Sequence", "pretokenizers": steps}


def starting_with(*tokens):
    """A post-processor. Each token is a spelling and its id."""
    single = [{"SpecialToken": {"id": name, "type_id": 0}} for name, _ in tokens]
    single.append({"Sequence": {"id": "A", "type_id": 0}})
    listed = {name: {"id": name, "ids": [n], "tokens": [name]} for name, n in tokens}
    return {"type": "TemplateProcessing", "single": single, "pair": [], "special_tokens": listed}


def gguf_keys(**changes):
    model = _start_of_gpt2()["model"]
    keys = {
        "model": "gpt2",
        "pre": "gpt-2",
        "tokens": [*sorted(model["vocab"], key=model["vocab"].get), END],
        "token_type": [1] * SIZE + [3],
        "merges": list(model["merges"]),
        "bos_token_id": SIZE,
        "eos_token_id": SIZE,
    }
    return {key: value for key, value in (keys | changes).items() if value is not None}


def saved_gguf(folder, keys):
    return ts.load(write(folder, model_gguf=gguf_file(**keys)) / "model.gguf")


@cache
def sentencepiece_model(**options):
    import sentencepiece

    rng = random.Random(0)
    words = [tokenizers.load("gpt2").decode([n]) for n in range(256, 1500)]
    words = [word for word in words if word.isascii()] + [" é", " 한", " か"] * 20
    lines = ["".join(rng.choices(words, k=12)) for _ in range(600)]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        minloglevel=2,
        num_threads=1,
        **{"vocab_size": 700, "hard_vocab_limit": False} | options,
    )
    return model.getvalue()


LLAMA_STYLE = {
    "model_type": "bpe",
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
}


def saved_sentencepiece(folder, **options):
    return ts.load(write(folder, tokenizer_model=sentencepiece_model(**options)))
