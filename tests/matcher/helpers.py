from types import SimpleNamespace

import numpy as np

import tokenseam as ts
from tokenseam.vocabulary import Kind, Vocabulary


def tokenizer_of(tokens, *, controls=(), markers=(), dummy_space=False, ends=1):
    """Text tokens, then markers, control tokens and end tokens. It can decode but not encode."""
    end_tokens = [b"<end%d>" % number for number in range(ends)]
    everything = [*tokens, *markers, *controls, *end_tokens]
    kinds = [Kind.NORMAL] * len(tokens) + [Kind.MARKER] * len(markers)
    kinds += [Kind.CONTROL] * (len(controls) + ends)
    eos_ids = range(len(everything) - ends, len(everything))
    vocabulary = Vocabulary.from_tokens(everything, kinds, eos_ids=eos_ids, dummy_space=dummy_space)
    return ts.Tokenizer(SimpleNamespace(vocabulary=vocabulary))


def byte_tokenizer(extra=(), **options):
    return tokenizer_of([*(bytes([byte]) for byte in range(256)), *extra], **options)


def allowed(matcher):
    mask = np.full((matcher.logits_size + 31) // 32, 0x55555555, np.int32)
    matcher.fill_mask(mask)
    return set(np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little")).tolist())


def allowed_one_by_one(matcher):
    return {token for token in range(matcher.logits_size) if matcher.allows(token)}


def constraint_of(node):
    return ts.Constraint(node, "test")
