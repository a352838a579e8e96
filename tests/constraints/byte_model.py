"""A tokenizer of single bytes and a few longer tokens, and ways to drive a matcher with it."""

import re
from functools import cache

import tokenseam as ts
from tokenseam.spec import LongestMatch, Pieces, TokenizerSpec
from tokenseam.tokenizer import Tokenizer
from tokenseam.vocabulary import Kind, Vocabulary

NAMED = {
    **dict.fromkeys(["<|end|>", "<|turn|>", "<|call|>"], Kind.CONTROL),
    **dict.fromkeys(["<think>", "</think>", "<tool_call>", "</tool_call>"], Kind.MARKER),
    **dict.fromkeys([">[", "D12", "xEND", "xENDx"], Kind.NORMAL),
}
IDS = {name: 256 + at for at, name in enumerate(NAMED)}


@cache
def byte_tokenizer():
    tokens = [bytes([byte]) for byte in range(256)] + [name.encode() for name in NAMED]
    kinds = [Kind.NORMAL] * 256 + list(NAMED.values())
    vocabulary = Vocabulary.from_tokens(tokens, kinds, eos_ids=[IDS["<|end|>"]])
    return Tokenizer(TokenizerSpec(vocabulary, LongestMatch(Pieces.from_list(tokens[:256]))))


def ids_of(text):
    """An id for each byte, but one for a named token in braces: "a{<think>}"."""
    names = "|".join(map(re.escape, NAMED))
    ids = []
    for at, part in enumerate(re.split(rf"\{{({names})\}}", text)):
        ids += [IDS[part]] if at % 2 else part.encode()
    return ids


def takes(constraint, ids, complete=False, prompt=()):
    matcher = ts.Matcher(byte_tokenizer(), constraint, prompt=prompt)
    return all(map(matcher.advance, ids)) and (matcher.is_complete or not complete)


def accepts(constraint, text, prompt=""):
    return takes(constraint, ids_of(text), True, ids_of(prompt))


def random_text(constraint, rng, pieces, longest=60):
    """A complete text of some pieces, by a random walk that starts again if it runs long."""
    while True:
        matcher, text = ts.Matcher(byte_tokenizer(), constraint), ""
        while len(text) < longest:
            allowed = [x for x in pieces if matcher.check_draft([*x.encode()]) == len(x.encode())]
            if matcher.is_complete and (not allowed or rng.random() < 0.2):
                return text
            piece = rng.choice(allowed)
            assert all(map(matcher.advance, piece.encode()))
            text += piece
