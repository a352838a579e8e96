# cython: annotation_typing=False, infer_types=True, cdivision=True
"""SentencePiece's precompiled character map, as each library applies it.

The map is a double-array trie over UTF-8 (Darts), then the replacements, each ended by a zero.
sentencepiece and llama.cpp replace the longest key at each position. `tokenizers` replaces a whole
grapheme of under six bytes by its *shortest* key, and otherwise maps each character alone.

Nearly every letter starts some key, as it can take an accent. So each character's node is
remembered, and one probe with the next character's first byte shows that it is left as it is.
"""

import cython

from tokenseam.encoding import characters
from tokenseam.errors import LoadError
from tokenseam.spec import SentencePieceNormalizer

if not cython.compiled:
    from tokenseam.encoding.buffers import Buffer
    from tokenseam.encoding.stage import Job, Rewriter, Text, from_utf8, to_utf8
    from tokenseam.encoding.trie import Trie
    from tokenseam.native import I32, u8, u32

# A character's note: its node << 10, its first byte << 2, and at most one of these.
_PLAIN = 1  # it goes on with no key
_STOPS = 2
_LABEL = 0x800000FF

# Grapheme classes, in the order of characters.GRAPHEME_CLASSES, from 1.
_CONTROL, _EXTEND, _LINKER, _JOINER, _SPACING, _PREPEND, _PICTURE, _CONSONANT = range(1, 9)
_LEADING, _VOWEL, _TRAILING, _OPEN_SYLLABLE, _CLOSED_SYLLABLE, _FLAG, _NON_JOINER = range(9, 16)

_KEPT_SPACE = 0xD802  # a space that follows another within one replacement; no text has this


class Charsmap(Rewriter):
    def __init__(self, job: Job, charsmap: bytes) -> None:
        Rewriter.__init__(self, job)
        size = int.from_bytes(charsmap[:4], "little")
        if charsmap and (size % 1024 or not 0 < size < min(len(charsmap) - 4, 1 << 23)):
            raise LoadError("the tokenizer's precompiled character map is damaged")
        self.owners = charsmap[4 : 4 + size] or bytes(1024), charsmap[4 + size :] + b"\0"
        self.units, self.unit_count = u32(self.owners[0]), size // 4
        self.values, self.value_count = u8(self.owners[1]), len(self.owners[1])
        self.root = self._below(0) if size else -1
        self.notes = Buffer(0x110000, False)
        self.scratch, self.replacement = Buffer(), Buffer()
        self.is_leaf, self.value = False, 0
        self.goes_on = Buffer(64)  # flags each byte that a key has past its first
        goes_on = self.goes_on.octets
        is_node = Buffer(self.unit_count // 4 + 1)
        for place in range(self.unit_count):
            if not self.units[place] >> 31:
                is_node.octets[self._below(place) + 1] = 1
        for place in range(self.unit_count):
            byte = self.units[place] & 255
            if place ^ byte != self.root and is_node.octets[(place ^ byte) + 1]:
                goes_on[byte] |= not self.units[place] >> 31

    def _below(self, place: int) -> int:
        unit = self.units[place]
        node = place ^ (unit >> 10 << ((unit & 512) >> 6))
        return node if node < self.unit_count else -1

    def _step(self, node: int, char: int) -> int:
        """The node after a character, or -1. Sets `is_leaf`."""
        octets = self.scratch.octets
        for at in range(to_utf8(char, octets, 0)):
            if node < 0 or not char or self.units[node ^ octets[at]] & _LABEL != octets[at]:
                return -1
            self.is_leaf = self.units[node ^ octets[at]] & 256 != 0
            node = self._below(node ^ octets[at])
        return node

    def starts_protected(self, char: int) -> bool:
        return False

    def _note(self, char: int) -> int:
        node = self._step(self.root, char)
        stops = (node >= 0 and self.is_leaf) or self.starts_protected(char)
        to_utf8(char, self.scratch.octets, 0)
        byte = self.scratch.octets[0]
        note = max(node, 0) << 10 | byte << 2
        note |= _STOPS if stops else _PLAIN * (not self.goes_on.octets[byte] or not byte)
        self.notes.ints[char] = note
        return note

    def skip(self, chars: I32, at: int, stop: int) -> int:
        """The first position from `at` on where a key may start."""
        notes, units = self.notes.ints, self.units
        while at + 1 < stop:
            note = notes[chars[at]] or self._note(chars[at])
            if note & 2:
                break
            while at + 1 < stop and notes[chars[at + 1]] & 1:
                at += 1
            if at + 1 == stop:
                break
            note = notes[chars[at]]
            byte = (notes[chars[at + 1]] or self._note(chars[at + 1])) >> 2 & 255
            if (units[note >> 10 ^ byte] & _LABEL == byte) & (note >> 10 != 0):
                break
            at += 1
        return at

    def match(self, chars: I32, start: int, stop: int, is_shortest: bool) -> int:
        """Sets `value` and returns where a key stops; `start` if there is none."""
        node, end = self.root, start
        for at in range(start, stop):
            node = self._step(node, chars[at])
            if node < 0:
                break
            if self.is_leaf:
                self.value, end = self.units[node] & 0x7FFFFFFF, at + 1
                if is_shortest:
                    break
        return end

    def replace(self, out: Text, text: Text, start: int, stop: int) -> int:
        first = last = min(self.value, self.value_count - 1)
        while self.values[last]:
            last += 1
        from_utf8(self.values, first, last, self.replacement)
        out.extend(self.replacement, 0, self.replacement.size)
        return out.trace_all(text, start, stop)


class GraphemeCharsmap(Charsmap):
    def __init__(self, job: Job, charsmap: bytes) -> None:
        Charsmap.__init__(self, job, charsmap)
        self.owner = characters.grapheme_classes()
        self.classes = u8(self.owner)

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        chars = text.chars.ints
        done = at = start
        first = self.out.origins.size
        while at < stop:
            at = self.skip(chars, at, stop)
            end = self.match(chars, at, stop, True)
            if end > at:
                last = self._short_grapheme(chars, start, at, stop)
                end = last if last >= end else end if end == at + 1 else at
            if end > at:
                self.out.copy(text, done, at)
                self.replace(self.out, text, at, end)
                done = end
            at = max(end, at + 1)
        self.out.copy(text, done, stop)
        if self.out.origins.size > first:
            # What follows deleted characters still counts as the start, for Metaspace.
            self.out.origins.ints[first] = text.origin(start)
        return 0

    def _short_grapheme(self, chars: I32, start: int, at: int, stop: int) -> int:
        """Where a grapheme of under six bytes that starts at `at` stops; `at` if there is none."""
        end, size = at + 1, to_utf8(chars[at], self.scratch.octets, 0)
        while size < 6 and end < stop and self._is_joined(chars, start, end):
            size = to_utf8(chars[end], self.scratch.octets, size)
            end += 1
        if size >= 6 or end == at + 1 or (at > start and self._is_joined(chars, start, at)):
            return at
        return end

    def _is_joined(self, chars: I32, start: int, at: int) -> bool:
        """Whether a character is in the grapheme of the one before it, by Unicode's annex 29."""
        classes = self.classes
        left, right = classes[chars[at - 1]], classes[chars[at]]
        if left == _CONTROL or right == _CONTROL:
            return chars[at - 1] == 13 and chars[at] == 10
        if _EXTEND <= right <= _SPACING or right == _NON_JOINER or left == _PREPEND:
            return True
        if _LEADING <= left <= _CLOSED_SYLLABLE and _LEADING <= right <= _CLOSED_SYLLABLE:
            if left == _LEADING:
                return right != _TRAILING
            return right == _TRAILING or (right == _VOWEL and left in (_VOWEL, _OPEN_SYLLABLE))
        back, has_linker = at - 1, False
        if right == _FLAG:
            while back >= start and classes[chars[back]] == _FLAG:
                back -= 1
            return (at - back) % 2 == 0
        if right == _PICTURE and left == _JOINER:
            back -= 1
            while back >= start and classes[chars[back]] in (_EXTEND, _LINKER, _NON_JOINER):
                back -= 1
            return back >= start and classes[chars[back]] == _PICTURE
        while right == _CONSONANT and back >= start and _EXTEND <= classes[chars[back]] <= _JOINER:
            has_linker |= classes[chars[back]] == _LINKER
            back -= 1
        return has_linker and back >= start and classes[chars[back]] == _CONSONANT


class SentencePieceCharsmap(Charsmap):
    """The map, and then the handling of spaces. `protected` pieces are not mapped."""

    def __init__(
        self, job: Job, step: SentencePieceNormalizer, protected: Trie, is_llama_cpp: bool
    ) -> None:
        Charsmap.__init__(self, job, step.charsmap)
        self.protected = protected
        self.is_llama_cpp = is_llama_cpp
        self.collapses = step.remove_extra_whitespaces
        self.space = ord("▁" if step.escape_whitespaces else " ")
        self.adds_suffix = step.add_dummy_prefix and step.treat_whitespace_as_suffix
        self.adds_prefix = step.add_dummy_prefix and not self.adds_suffix
        self.adds_prefix |= is_llama_cpp and self.collapses
        self.maps = bool(step.charsmap) or (self.collapses and protected is not None)
        self.mapped = Text(job)
        self.found = Buffer()

    def starts_protected(self, char: int) -> bool:
        self.found.ints[0] = char
        return self.protected is not None and self.protected.descend(self.found.ints, 1) >= 0

    def rewrite(self, text: Text, start: int, stop: int) -> int:
        continues = self.continues_at(text, start)
        first = self.out.chars.size
        if self.adds_prefix and not continues:
            self._add_space(text, start)
        body = self.out.chars.size
        if self.maps:
            self._map(text, start, stop)
            is_blank = self._respace(self.mapped, 0, self.mapped.chars.size, continues)
            is_blank &= self.is_llama_cpp or not self.has_deleted
        else:
            is_blank = self._respace(text, start, stop, continues)
        size, out = self.out.chars.size, self.out.chars.ints
        if self.is_llama_cpp:
            size -= self.collapses and size > body and not self.job.is_open and self.ends_in_space
            size -= is_blank * (body - first)
        else:
            while (
                self.collapses
                and not self.job.is_open
                and size > first
                and out[size - 1] == self.space
            ):
                size -= 1
        self.out.chars.size = size
        self.out.origins.size = min(self.out.origins.size, 2 * size)
        if self.out.is_traced and first < body < size:
            # The dummy space belongs with the first character that is kept.
            self.out.origins.ints[2 * first] = self.out.origin(body)
            self.out.origins.ints[2 * first + 1] = self.out.origin_stop(body)
        is_empty = is_blank and self.collapses and not self.is_llama_cpp
        if self.adds_suffix and not (is_empty or self.job.is_open):
            self._add_space(text, stop - 1)
        return 0

    def _add_space(self, text: Text, at: int) -> int:
        self.out.chars.push(self.space)
        return self.out.trace_all(text, at, at + 1)

    def _map(self, text: Text, start: int, stop: int) -> int:
        chars = text.chars.ints
        self.mapped.clear(self.out.is_traced)
        self.has_deleted = False
        done = at = start
        while at < stop:
            at = self.skip(chars, at, stop)
            self.found.size = 0
            if self.protected is not None:
                self.protected.prefixes(0, chars, at, stop, self.found)
            if self.found.size:
                end = self.found.ints[self.found.size - 2]
            else:
                end = self.match(chars, at, stop, False)
            if end > at:
                self.mapped.copy(text, done, at)
                first = self.mapped.chars.size
                if self.found.size:
                    self.mapped.copy(text, at, end)
                else:
                    self.replace(self.mapped, text, at, end)
                self._keep_inner_spaces(first)
                self.has_deleted |= self.mapped.chars.size == first
                done = end
            at = max(end, at + 1)
        return self.mapped.copy(text, done, stop)

    def _keep_inner_spaces(self, first: int) -> None:
        """sentencepiece collapses spaces only where one replacement meets the next."""
        chars = self.mapped.chars.ints
        for at in range(first, self.mapped.chars.size - 1 if not self.is_llama_cpp else first):
            if at > first and chars[at - 1] != 0x20 and chars[at] == chars[at + 1] == 0x20:
                chars[at] = _KEPT_SPACE

    def _respace(self, text: Text, start: int, stop: int, continues: bool) -> int:
        """Escapes and collapses spaces. Returns whether there was nothing else."""
        self.out.chars.room(stop - start)
        chars, out, size = text.chars.ints, self.out.chars.ints, self.out.chars.size
        space, collapses, is_traced = self.space, self.collapses, self.out.is_traced
        after_space, is_blank = 0 if continues else 1, 1
        for at in range(start, stop):
            is_space = chars[at] == 0x20
            is_kept = 1 - (is_space & after_space & collapses)
            out[size] = space if is_space | (chars[at] == 0xD802) else chars[at]
            size += is_kept
            after_space = is_space
            is_blank &= is_space
            if is_traced and is_kept:
                self.out.trace_each(text, at, at + 1)
        self.out.chars.size = size
        self.ends_in_space = after_space
        return is_blank
