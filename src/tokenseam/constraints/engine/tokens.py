"""The tokens that are ordinary text, and what each is made of.

Every byte of a token gets one of 128 codes, so that a set of codes fits two words. Printable ASCII
and whitespace are their own codes. Other characters share a code with those like them, and the
code stands for just the characters that the vocabulary holds.
"""

from bisect import bisect

import cython

from tokenseam.errors import LimitError
from tokenseam.vocabulary import Kind, Vocabulary

if not cython.compiled:
    from tokenseam.constraints.engine.bitsets import (
        add_token,
        add_words,
        bit,
        copy_words,
        remove_words,
    )
    from tokenseam.native import U8, U32, Bits, Int, IntVector, i32, u8, u32

MAX_TOKEN_BYTES = 4096
MAX_COUNTED = 128  # there is a set of the tokens up to each length, as far as this one

_CONTROL = cython.declare(Int, 0)
ILL_FORMED = 1
PARTIAL = 2  # an unfinished last character, which counts as one of its completions
_SPACE, _DIGIT, _SYMBOL, _ASTRAL_SYMBOL, _FIRST_SCRIPT = 3, 4, 5, 6, 14
WHOLE_WIDE_CODES = 0xFFFFD9F8  # those of whole characters outside ASCII, as bits
_SCRIPT_STARTS = (0x100, 0x250, 0x370, 0x400, 0x530, 0x600, 0x900, 0x1E00, 0x3040, 0x30A0, 0x3100)
_SCRIPT_STARTS += (0x4E00, 0xA000, 0xAC00, 0xD800)  # type: ignore[assignment]


def ascii_code(byte: Int) -> Int:
    return byte if byte >= 0x20 or byte in (9, 10, 13) else _CONTROL


def _group(char: str) -> int:
    if char.isalpha():
        return _FIRST_SCRIPT + bisect(_SCRIPT_STARTS, ord(char))
    if char.isspace() or char == "\ufeff":
        return _SPACE
    if char.isalnum():
        return _DIGIT if char.isdecimal() else _DIGIT + 3
    return _SYMBOL if char < "\U00010000" else _ASTRAL_SYMBOL


class TextTokens:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.size = len(vocabulary)
        self.words = (self.size + 31) // 32
        self.data = u8(vocabulary.data)
        self.offsets = i32(vocabulary.offsets)
        self.code_storage = bytearray(len(vocabulary.data))
        self.codes = u8(self.code_storage)
        self.text_storage = bytearray(self.size)
        self.is_text = u8(self.text_storage)
        self.ids = IntVector(self.size)
        self.longest = 1  # in bytes
        self.whole_chars: set[int] = set()  # outside ASCII, anywhere in a token
        self.lone_chars: set[int] = set()  # outside ASCII, as a token
        self.lone_bytes: set[int] = set()
        self.stray_bytes: set[int] = set()  # in a token, but in no whole character outside ASCII
        kinds: U8 = u8(vocabulary.kinds)
        last_text_kind: Int = Kind.ADDED
        token: Int
        for token in range(self.size):
            size: Int = self.offsets[token + 1] - self.offsets[token]
            self.is_text[token] = kinds[token] <= last_text_kind and size > 0
        for token in vocabulary.eos_ids:
            self.is_text[token] = False
        group_storage = bytearray(0x110000 + 256)
        groups: U8 = u8(group_storage)
        lengths: IntVector = IntVector(self.size)
        self.wide_chars = IntVector()
        for token in range(self.size):
            if self.is_text[token]:
                self.ids.push(token)
                lengths.push(self.classify(token, groups))
        self.stray_bytes.update([byte for byte in range(256) if groups[0x110000 + byte]])
        # A character stands here twice if it is both whole somewhere and a stand-in completion.
        marked = sorted(set(self.wide_chars.to_list()))
        self.wide_chars.size = 0
        self.wide_codes = IntVector(len(marked))
        for point in marked:
            self.wide_chars.push(point >> 1)
            self.wide_codes.push(PARTIAL if point & 1 else groups[point >> 1])
        self.make_sets(lengths)

    def classify(self, token: Int, groups: U8) -> Int:
        """Sets the codes of a token's bytes, and returns its length in characters."""
        data: U8 = self.data
        start: Int = self.offsets[token]
        stop: Int = self.offsets[token + 1]
        if stop - start > self.longest:
            self.longest = stop - start
            if self.longest > MAX_TOKEN_BYTES:
                raise LimitError(
                    f"token {token} has {self.longest:,} bytes; constraints take tokens of up to "
                    f"{MAX_TOKEN_BYTES:,}, so mark it as special"
                )
        if stop - start == 1:
            self.lone_bytes.add(data[start])
        length: Int = 0
        at: Int = start
        while at < stop:
            lead: Int = data[at]
            code: Int = ascii_code(lead) if lead < 0x80 else ILL_FORMED
            end: Int = at + 1
            whole: cython.bint = False
            if 0xC2 <= lead <= 0xF4:
                size: Int = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
                point: Int = lead & (0x7F >> size)
                while end < min(stop, at + size) and data[end] & 0xC0 == 0x80:
                    point = (point << 6) | (data[end] & 0x3F)
                    end += 1
                missing: Int = 6 * (at + size - end)
                low: Int = max(point << missing, 0x10000 if size == 4 else 0x800 * (size - 2))
                high: Int = ((point + 1) << missing) - 1
                high = min(high, 0xD7FF if 0xD000 <= low < 0xE000 else 0x10FFFF)
                if low <= high and not missing:
                    whole = True
                    if not groups[point]:
                        groups[point] = _group(chr(point))
                        self.wide_chars.push(2 * point)
                        self.whole_chars.add(point)
                    code = groups[point]
                    if size == stop - start:
                        self.lone_chars.add(point)
                elif low <= high and end == stop:
                    code = PARTIAL
                    # Blocks tend to start with spaces, which patterns tend to exclude.
                    self.wide_chars.push(2 * (low + 0x25) + 1)
            while at < end:
                self.codes[at] = code
                if not whole:
                    groups[0x110000 + data[at]] = True
                at += 1
            length += 1
        return length

    def make_sets(self, lengths: IntVector) -> Int:
        self.containing = [bytearray(4 * self.words) for _ in range(128)]
        self.at_most = [bytearray(4 * self.words) for _ in range(MAX_COUNTED + 1)]
        self.everything = bytearray(4 * self.words)
        self.spaced = bytearray(4 * self.words)
        self.spaced_within = bytearray(4 * self.words)
        everything: U32 = u32(self.everything)
        spaced: U32 = u32(self.spaced)
        # How often each code occurs. A leading space has passages of its own, so it costs nothing.
        self.weights = IntVector(128)
        self.before_quote = IntVector(256)  # by byte: whether a quote follows it in some token
        self.string_reach = 0  # the most characters before a quote, or in a token with an escape
        index: Int
        at: Int
        for index in range(self.ids.size):
            token: Int = self.ids.data[index]
            add_token(everything, token)
            if self.data[self.offsets[token]] == 0x20:
                add_token(spaced, token)
            if lengths.data[index] <= MAX_COUNTED:
                add_token(u32(self.at_most[lengths.data[index]]), token)
            for at in range(self.offsets[token], self.offsets[token + 1]):
                add_token(u32(self.containing[self.codes[at]]), token)
                if self.data[at] == 0x22 and at > self.offsets[token]:
                    self.before_quote.data[self.data[at - 1]] = True
                    self.string_reach = max(self.string_reach, at - self.offsets[token])
                if self.data[at] == 0x5C:
                    self.string_reach = max(self.string_reach, lengths.data[index])
                if self.data[at] != 0x20:
                    self.weights.data[self.codes[at]] += 1
                elif at > self.offsets[token]:
                    add_token(u32(self.spaced_within), token)
                    self.weights.data[0x20] += self.data[at - 1] != 0x20
        for at in range(MAX_COUNTED):
            add_words(u32(self.at_most[at + 1]), u32(self.at_most[at]), self.words)
        return 0

    def weight(self, low: Bits, high: Bits) -> Int:
        """About how many characters of the vocabulary have one of some codes."""
        total: Int = 0
        code: Int = 0
        while low or high:
            total += (low & 1) * self.weights.data[code] + (high & 1) * self.weights.data[code + 64]
            low >>= 1
            high >>= 1
            code += 1
        return total

    def made_of(self, low: Bits, high: Bits, after_space: cython.bint) -> bytearray:
        """The tokens whose codes are all in a set; or those that are a space and then such."""
        result = bytearray(4 * self.words)
        words: U32 = u32(result)
        copy_words(words, u32(self.spaced if after_space else self.everything), self.words)
        code: Int
        for code in range(128):
            if not (low & bit(code) or high & bit(code - 64)):
                holders = self.containing[code]
                remove_words(
                    words,
                    u32(self.spaced_within if after_space and code == 0x20 else holders),
                    self.words,
                )
        return result
