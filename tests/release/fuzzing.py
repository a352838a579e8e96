"""What the fuzz tests share. Each case must work or raise `ts.Error`.

Raw pointers are checked only uncompiled or under AddressSanitizer, so these tests are laws: `make
test` runs them uncompiled too.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tokenseam as ts
from tests.formats import samples

ODD_NUMBERS = [-1, 0, 1, 2, 31, 32, 255, 2**15, 2**30 - 1, 2**31 - 1, 2**31, 2**32, 2**63, -(2**70)]
ODD_VALUES = [*ODD_NUMBERS, None, True, False, 0.5, 1e308, 5e-324, float("nan"), float("inf")]
ODD_VALUES += ["", "a", "\0", "\ud800", "終", [], [[]], [None], ["a", "a"], {}, {"a": {}}]


@cache
def tokenizer():
    """Every byte, a few longer tokens, a marker and an end token."""
    tokens = [bytes([byte]) for byte in range(256)]
    tokens += [b"ab", b'":', b'",', b"12", b"  ", b'{"', b"\\u", "終".encode(), b"\xe7\xb5"]
    with TemporaryDirectory() as folder:
        Path(folder, "a.tiktoken").write_bytes(samples.rank_file(tokens))
        special = {"<think>": len(tokens), "<end>": len(tokens) + 2}
        return ts.load(folder, pattern=r"\w+|\W+", special_tokens=special, eos_ids=len(tokens) + 2)


def outcomes(case, rng, rounds):
    """Whether `case(rng)` worked, was refused, or each at times."""
    found = set()
    for _ in range(rounds):
        try:
            case(rng)
            found.add("works")
        except ts.Error:
            found.add("refused")
    return found


def spliced(text, words, rng):
    """`text` with a few stretches dropped, repeated or replaced by one of `words`."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randint(0, len(text))
        start = rng.randint(0, len(text))
        put = rng.choice([text[:0], rng.choice(words), rng.choice(words), text[start : start + 8]])
        text = text[:at] + put + text[at + rng.choice([0, 0, 1, 2, 6]) :]
    return text


def walk(constraint, rng, steps=12):
    """Follows the masks at random. They must never end in nothing, nor allow what is refused."""
    tok = tokenizer()
    matcher = ts.Matcher(tok, constraint)
    mask = np.empty(-(-len(tok) // 32), np.int32)
    for _ in range(steps):
        matcher.fill_mask(mask)
        allowed = np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little")).tolist()
        assert allowed
        other = rng.randrange(len(tok))
        assert matcher.allows(other) == (other in allowed)
        assert matcher.advance(rng.choice([*matcher.forced_tokens()[:1], rng.choice(allowed)]))
