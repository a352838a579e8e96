"""The engines of bench_schema.py behind one interface, each with its defaults and Llama 3's tokens.

Making an engine is its preparation for the tokenizer. `compile` gives something from which `start`
makes a fresh sequence: the functions that fill `mask`, take a token, and say if the text may end.
"""

import json
from functools import partial
from importlib.resources import files

import numpy as np

RANKS = files("llama_models") / "llama3" / "tokenizer.model"
SIZE = 128_256
END = 128_001


def llama_encoding():
    from llama_models.llama3.tokenizer import Tokenizer

    return Tokenizer(RANKS).model


def _ranks():
    from llama_models.tokenizer_utils import load_bpe_file

    return load_bpe_file(RANKS)


def _blank_mask():
    return np.zeros(SIZE // 32, np.int32)


class Tokenseam:
    modules = ("tokenseam.constraints.matcher", "tokenseam.constraints.schema.lowering")

    def __init__(self):
        import tokenseam

        self.ts = tokenseam
        self.tok = tokenseam.load(RANKS)
        self.mask = _blank_mask()

    def compile(self, schema):
        return self.ts.json_schema(schema)

    def start(self, compiled):
        matcher = self.ts.Matcher(self.tok, compiled)
        return partial(matcher.fill_mask, self.mask), matcher.advance, lambda: matcher.is_complete


class Llguidance:
    modules = ("llguidance.tiktoken", "llama_models.llama3.tokenizer")

    def __init__(self):
        import llguidance.tiktoken

        self.matcher = llguidance.LLMatcher
        self.tok = llguidance.tiktoken.lltokenizer_from_encoding(
            llama_encoding(), n_vocab=SIZE, eos_token=END
        )
        self.mask = _blank_mask()

    def compile(self, schema):
        grammar = self.matcher.grammar_from_json_schema(json.dumps(schema))
        matcher = self.matcher(self.tok, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return matcher

    def start(self, compiled):
        matcher = compiled.deep_copy()
        fill = partial(matcher.unsafe_compute_mask_ptr, self.mask.ctypes.data, self.mask.nbytes)
        return fill, matcher.consume_token, matcher.is_accepting


class Glrmask:
    modules = ("glrmask", "llama_models.tokenizer_utils")

    def __init__(self):
        import glrmask

        self.grammar = glrmask.Grammar
        self.vocab = glrmask.Vocab.from_dict(_ranks())
        self.mask = _blank_mask()

    def compile(self, schema):
        return self.grammar.from_json_schema(json.dumps(schema)).compile(self.vocab)

    def start(self, compiled):
        state = compiled.start()
        return partial(state.fill_mask, self.mask), state.commit_token, state.is_accepting


class Xgrammar:
    modules = ("xgrammar", "llama_models.tokenizer_utils")

    def __init__(self):
        import xgrammar

        self.matcher = xgrammar.GrammarMatcher
        info = xgrammar.TokenizerInfo(list(_ranks()), vocab_size=SIZE, stop_token_ids=[END])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)
        self.tensor = xgrammar.allocate_token_bitmask(1, SIZE)
        self.mask = self.tensor.numpy()[0]

    def compile(self, schema):
        # Its strict mode forbids the additional properties that a schema allows.
        return self.compiler.compile_json_schema(json.dumps(schema), strict_mode=False)

    def start(self, compiled):
        matcher = self.matcher(compiled)
        fill = partial(matcher.fill_next_token_bitmask, self.tensor)
        return fill, matcher.accept_token, matcher.is_completed


ENGINES = {
    "tokenseam": Tokenseam,
    "llguidance": Llguidance,
    "glrmask": Glrmask,
    "xgrammar": Xgrammar,
}
