"""All that the constraints on one vocabulary share.

States are integers, so they cannot be dropped one by one. When an arena outgrows its budget, the
tokenizer starts a new one, and the old one goes with its last matcher.
"""

import re
from typing import Any

import cython

from tokenseam.constraints.engine.spelling import Spelling
from tokenseam.vocabulary import Kind

if not cython.compiled:
    from tokenseam.automata.interning import Interning
    from tokenseam.constraints.engine.passages import Passages
    from tokenseam.constraints.engine.tokens import TextTokens
    from tokenseam.native import IntVector, Long

_NAMED = re.compile(b"[%c%c]" % (Kind.MARKER, Kind.CONTROL))


class Arena:
    def __init__(self, text: TextTokens) -> None:
        vocabulary = text.vocabulary
        self.text = text
        self.spelling = Spelling(text)
        self.has_bound_chars = bool(self.spelling.bound)
        self.passages = Passages(text)
        self.plain = Interning(self.passages.terms, self.spelling.alphabet)
        self.quoted = Interning(self.passages.terms, self.spelling.string_alphabet)
        self.end_tokens = IntVector()
        for token in sorted(vocabulary.eos_ids):
            self.end_tokens.push(token)
        named = [match.start() for match in _NAMED.finditer(vocabulary.kinds)]
        self.named_tokens = {vocabulary.token_bytes(token): token for token in reversed(named)}
        self.markers = [token for token in named if vocabulary.kinds[token] == Kind.MARKER]
        # Some models have no logits for the last few tokens, which are then added or special.
        learned = vocabulary.kinds.rstrip(bytes(range(Kind.ADDED, len(Kind))))
        self.needed_width = max(len(learned), min(vocabulary.eos_ids, default=0) + 1)
        self.masks: dict[Any, Any] = {}  # of the latest constraints that are still alive
        self.requests = 0
        if not cython.compiled:
            self.lock = cython.pymutex()

    def bytes_used(self) -> Long:
        return self.passages.bytes_used() + self.plain.weight + self.quoted.weight
