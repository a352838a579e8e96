"""Sets of tokens as words of bits: token `t` is bit `t % 32` of word `t // 32`.

Callers see to it that every buffer has the words that are asked of it.
"""

import cython

if not cython.compiled:
    from tokenseam.native import I32, U32, Bits, Int


def copy_words(target: U32, source: U32, count: Int) -> Int:
    if cython.compiled:
        memcpy(target, source, 4 * count)  # type: ignore[name-defined]  # noqa: F821
    else:
        target[:count] = source[:count]
    return 0


def clear_words(target: U32, start: Int, stop: Int) -> Int:
    at: Int
    for at in range(start, stop):
        target[at] = 0
    return 0


def add_words(target: U32, source: U32, count: Int) -> Int:
    at: Int
    for at in range(count):
        target[at] |= source[at]
    return 0


def remove_words(target: U32, source: U32, count: Int) -> Int:
    at: Int
    for at in range(count):
        target[at] &= ~source[at]
    return 0


def add_common_words(target: U32, left: U32, right: U32, count: Int) -> Int:
    at: Int
    for at in range(count):
        target[at] |= left[at] & right[at]
    return 0


def copy_common_words(target: U32, left: U32, right: U32, count: Int) -> Int:
    at: Int
    for at in range(count):
        target[at] = left[at] & right[at]
    return 0


def add_token(target: U32, token: Int) -> Int:
    target[token >> 5] |= bit(token & 31)
    return 0


def add_tokens(target: U32, tokens: I32, start: Int, stop: Int) -> Int:
    at: Int
    for at in range(start, stop):
        add_token(target, tokens[at])
    return 0


def remove_tokens(target: U32, tokens: I32, count: Int) -> Int:
    at: Int
    for at in range(count):
        target[tokens[at] >> 5] &= ~bit(tokens[at] & 31)
    return 0


def has_token(words: U32, token: Int) -> cython.bint:
    return (words[token >> 5] >> (token & 31)) & 1 != 0


def bit(index: Int) -> Bits:
    """The 64-bit word with one bit set, or with none if the index is out of range."""
    one: Bits = 1
    return one << index if 0 <= index < 64 else 0
