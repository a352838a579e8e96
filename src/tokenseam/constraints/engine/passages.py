"""How the tokens below a trie node pass through a lexeme state: the costly part of a mask.

A passage depends on the lexeme and the vocabulary alone, so all constraints share it. It holds the
tokens that stay inside the lexeme, and the exits: trie nodes for what is left of the tokens that
run past its end. A token that can stay inside needs no exit, which keeps exits few.

A record is: a set of tokens or -1; a limit on their length, or FAR; the number of exits; the number
of further tokens; the exits; those tokens.
"""

import cython

if not cython.compiled:
    from tokenseam.automata.lexemes import DONE, PENDING, QUOTE, QUOTED, Lexemes, state_of
    from tokenseam.automata.tables import TripleMap
    from tokenseam.automata.terms import CHARS, FAR, REPEAT, Terms
    from tokenseam.constraints.engine.bitsets import (
        add_common_words,
        add_tokens,
        add_words,
        bit,
        clear_words,
        copy_common_words,
        copy_words,
        has_token,
    )
    from tokenseam.constraints.engine.spans import Span, Spans
    from tokenseam.constraints.engine.tokens import MAX_COUNTED, TextTokens
    from tokenseam.constraints.engine.trie import Trie
    from tokenseam.constraints.engine.views import Views
    from tokenseam.native import I32, U32, Bits, Int, IntVector, Long, u32

_ALL = cython.declare(Bits, 0xFFFFFFFFFFFFFFFF)
_LARGE = cython.declare(Int, 200)  # entries below a node that are worth finding a span for
_LARGE_EXIT = cython.declare(Int, 128)  # cheaper to point at than to copy
_RECENT = cython.declare(Int, 4096)


class Passages:
    def __init__(self, text: TextTokens) -> None:
        self.text = text
        self.lexemes: Lexemes = Lexemes()
        self.terms: Terms = self.lexemes.automaton.terms
        self.trie: Trie = Trie(text)
        self.spans: Spans = Spans(self.lexemes.automaton, text)
        self.no_span: Span = Span()
        self.space = self.trie.child(0, 0x20)
        self.known = TripleMap()
        self.records = IntVector()
        self.sets: list[bytearray] = []
        self.slices: dict[tuple[int, int, bool], int] = {}  # the sets from `made_of`
        # What a walk gathers, and how it goes.
        self.inside = IntVector()
        self.exits = IntVector()
        self.dying = IntVector()  # nodes on which the lexeme died after it could have ended
        self.remainders = IntVector()
        self.sources = IntVector()  # the nodes that `remainders` came from
        self.recent = IntVector(2 * _RECENT)  # a state, and its step by the byte that leads here
        self.passed_over = -1
        self.wants_exits = False

    def find(self, state: Int, node: Int, wants_exits: cython.bint) -> Int:
        """Where in `records` the passage starts."""
        views: Views = self.spans.views
        if state & 3 == QUOTED:
            state = 4 * views.quoted_view(state >> 2) + QUOTED
        elif state & 3 != PENDING:
            state = 4 * views.view(state >> 2)
        record: Int = self.known.get(state, node, wants_exits)
        if record < 0:
            if state & 3 == QUOTED:
                record = self.borrow(state >> 2, node, wants_exits)
            if record < 0:
                record = self.work_out(state, node, wants_exits)
            self.known.put(state, node, wants_exits, record)
        return record

    def borrow(self, term: Int, node: Int, wants_exits: cython.bint) -> Int:
        """The passage of a string, made from that of a commoner one; or -1."""
        terms: Terms = self.terms
        views: Views = self.spans.views
        if views.excludes_words(term):
            if self.closes_word(state_of(terms.part(term, 0), QUOTED), node):
                return -1
            return self.find(state_of(views.any_string(term), QUOTED), node, wants_exits)
        if node or terms.kind(term) != REPEAT or terms.kind(terms.part(term, 0)) != CHARS:
            return -1
        # Beyond the reach of quotes and escapes, a count only limits the length of tokens.
        high: Int = terms.part(term, 2)
        low: Int = min(terms.part(term, 1), self.text.string_reach + 1)
        plain: Int = terms.repeat(terms.part(term, 0), low, FAR)
        if plain == term or high <= self.text.string_reach or MAX_COUNTED < high < FAR:
            return -1
        source: Int = self.find(state_of(plain, QUOTED), node, wants_exits)
        return source if high == FAR else self.shortened(source, high)

    def shortened(self, source: Int, length: Int) -> Int:
        """A copy of a record, less the tokens inside that have more than `length` characters."""
        records: IntVector = self.records
        short: U32 = u32(self.text.at_most[length])
        record: Int = records.size
        ids: Int = source + 4 + records.data[source + 2]
        at: Int
        for at in range(source, ids + records.data[source + 3]):
            if at < ids or has_token(short, records.data[at]):
                records.push(records.data[at])
        records.data[record + 1] = min(length, records.data[source + 1])
        records.data[record + 3] = records.size - record - (ids - source)
        return record

    def closes_word(self, state: Int, node: Int) -> cython.bint:
        """Whether a token below the node holds some of a string and then its closing quote."""
        trie: Trie = self.trie
        count: Int = trie.child_count(node)
        first: Int = trie.links.data[4 * node + 3]
        quote: Bits = bit(QUOTE)
        child: Int
        for child in range(first, first + count):
            if trie.codes.wide[2 * child] & quote:
                target: Int = self.lexemes.step(state, trie.shapes.data[child] & 255)
                if target in (0, DONE):
                    continue
                if trie.child(child, QUOTE) >= 0 and self.lexemes.step(target, QUOTE) == DONE:
                    return True
                if self.closes_word(target, child):
                    return True
        return False

    def work_out(self, state: Int, node: Int, wants_exits: cython.bint) -> Int:
        span: Span = self.no_span
        tokens: Int = -1
        length: Int = FAR
        if node in (0, self.space) and state & 3 != PENDING:
            span = self.spans.span(state)
            if span.length:
                length = span.length if span.length == FAR else span.length + (node != 0)
                codes = span.low, span.high, node != 0
                if codes not in self.slices:
                    self.sets.append(self.text.made_of(span.low, span.high, node != 0))
                    self.slices[codes] = len(self.sets) - 1
                tokens = self.slices[codes]
        # Half of a vocabulary starts with a space, so that half has passages of its own.
        spaced: Int = 0
        if node == 0 and self.space > 0 and not (tokens >= 0 and span.low & bit(0x20)):
            spaced = self.lexemes.step(state, 0x20)
        nested: Int = self.find(spaced, self.space, wants_exits) if spaced else -1
        self.inside.size = self.exits.size = self.dying.size = 0
        self.remainders.size = self.sources.size = 0
        self.wants_exits = wants_exits
        self.passed_over = self.space if spaced else -1
        self.trie.child_count(node)
        self.inside.reserve(self.trie.entry_count(node))
        self.walk(node, state, span, span.length, tokens >= 0, False)
        if self.sources.size > 2:
            self.exits.push(self.trie.root_of(self.remainders))
        else:
            self.exits.extend(self.sources.data, 0, self.sources.size)
        records: IntVector = self.records
        if spaced:
            self.trie.add_own_tokens(self.space, self.inside)
            if wants_exits and self.lexemes.accepts(spaced):
                self.exits.push(self.space)
            ids: Int = nested + 4 + records.data[nested + 2]
            self.exits.extend(records.data, nested + 4, ids)
            self.inside.extend(records.data, ids, ids + records.data[nested + 3])
            if tokens < 0:
                tokens = records.data[nested]
                length = records.data[nested + 1]
            if tokens == records.data[nested] or records.data[nested] < 0:
                nested = -1
        record: Int = records.grow(4, tokens)
        records.data[record + 1] = length
        records.data[record + 2] = self.exits.size
        records.data[record + 3] = 0
        records.extend(self.exits.data, 0, self.exits.size)
        if nested >= 0 or self.inside.size > max(self.text.words >> 4, 64):
            whole = bytearray(4 * self.text.words)
            self.write(record, u32(whole), True)
            add_tokens(u32(whole), self.inside.data, 0, self.inside.size)
            if nested >= 0:
                self.write(nested, u32(whole), False)
            records.data[record] = len(self.sets)
            records.data[record + 1] = FAR
            self.sets.append(whole)
        else:
            records.data[record + 3] = self.inside.size
            records.extend(self.inside.data, 0, self.inside.size)
        return record

    def walk(
        self, node: Int, state: Int, span: Span, left: Int, sliced: cython.bint, ended: cython.bint
    ) -> Int:
        """Gathers what lies below a node that is expanded. `inside` has room for all of it.

        The state can read `left` more of the span's codes. If `sliced`, the tokens that are made of
        those are in the passage already. `ended` says that the lexeme could end on the way here.
        """
        trie: Trie = self.trie
        following: Int = trie.links.data[4 * node + 3]
        stop: Int = following + (trie.shapes.data[node] >> 8 & 511)
        if left <= 0 and not sliced and state & 3 != PENDING:
            entries: Int = trie.links.data[4 * node + 2] - trie.links.data[4 * node]
            if entries > _LARGE or (entries > 8 and self.spans.knows(state)):
                span = self.spans.span(state)
                left = span.length
        # A token that leaves the span by any other code dies there, and has no exit.
        settled: cython.bint = sliced and left >= 0 and not (span.accepts and self.wants_exits)
        watched_low: Bits = ~span.low & (span.onward_low if settled else _ALL)
        watched_high: Bits = ~span.high & (span.onward_high if settled else _ALL)
        long_low: Bits = watched_low | span.beyond_low if settled else _ALL
        long_high: Bits = watched_high | span.beyond_high if settled else _ALL
        at: Int
        while following < stop:
            child: Int = following
            following += 1
            shape: Int = trie.shapes.data[child]
            short: cython.bint = shape >> 17 <= left
            if (short or settled) and not (
                trie.codes.wide[2 * child] & (watched_low if short else long_low)
                | trie.codes.wide[2 * child + 1] & (watched_high if short else long_high)
            ):
                if not sliced:
                    self.keep(trie.links.data[4 * child], trie.links.data[4 * child + 2])
                continue
            target: Int = self.step(state, shape & 255)
            if target == 0:
                if ended:
                    self.dying.push(child)
                elif stop - following > 8:
                    byte: Int = self.lexemes.next_byte(state, shape & 255)
                    following = trie.child_from(following, stop, byte)
                continue
            if child == self.passed_over:
                continue
            if trie.links.data[4 * child + 1] < 0:
                trie.expand(child)
            at = trie.links.data[4 * child]
            self.keep(at, trie.links.data[4 * child + 1])
            if trie.links.data[4 * child + 1] == trie.links.data[4 * child + 2]:
                continue
            ends: cython.bint = self.wants_exits and target & 1 != 0
            target >>= 1
            rest: Int = left - (shape & 0xC0 != 0x80)
            stays: cython.bint = sliced or rest >= 0
            # Which character a lead byte starts is known only at its last byte.
            if stays and not (shape & 128 and target & 3 == PENDING):
                code: Int = shape & 255
                if not 0x20 <= code < 0x80:
                    code = self.text.codes[trie.places.data[at] + trie.depths.data[node]]
                stays = (span.low >> code if code < 64 else span.high >> (code - 64)) & 1 != 0
            mark: Int = self.dying.size
            self.walk(child, target, span, rest if stays else -1, sliced and stays, ended or ends)
            if ends:
                self.note_exit(child, mark)
                if not ended:
                    self.dying.size = mark
        return 0

    def step(self, state: Int, byte: Int) -> Int:
        """Twice the next state, plus one if it accepts. Recent steps take a single look-up."""
        wide: Long = state
        slot: Int = 2 * (((wide * 0x9E3779 >> 8) + byte) & (_RECENT - 1))
        if self.recent.data[slot] != state:
            target: Int = self.lexemes.step(state, byte) if state != DONE else 0
            self.recent.data[slot] = state
            self.recent.data[slot + 1] = 2 * target + self.lexemes.accepts(target)
        return self.recent.data[slot + 1]

    def keep(self, first: Int, stop: Int) -> Int:
        """Some entries of the trie stay inside."""
        inside: IntVector = self.inside
        at: Int
        for at in range(first, stop):
            inside.data[inside.size] = self.trie.tokens.data[at]
            inside.size += 1
        return 0

    def note_exit(self, node: Int, mark: Int) -> Int:
        """The lexeme can end at a node, and dies on the nodes of `dying` from `mark` on."""
        trie: Trie = self.trie
        dying: IntVector = self.dying
        count: Int = 0
        at: Int
        entry: Int
        for at in range(mark, dying.size):
            count += trie.entry_count(dying.data[at])
        if count > _LARGE_EXIT and 2 * count > trie.entry_count(node):
            self.exits.push(node)
        elif count:
            self.sources.push(node)
            out: Int = self.remainders.grow(2 * count, 0)
            remainders: I32 = self.remainders.data
            for at in range(mark, dying.size):
                dead: Int = dying.data[at]
                for entry in range(trie.links.data[4 * dead], trie.links.data[4 * dead + 2]):
                    remainders[out] = trie.tokens.data[entry]
                    remainders[out + 1] = trie.places.data[entry] + trie.depths.data[node]
                    out += 2
        return 0

    def write(self, record: Int, out: U32, first: cython.bint) -> Int:
        """Adds the tokens that stay inside to a mask, or makes them the whole of it if `first`."""
        records: I32 = self.records.data
        words: Int = self.text.words
        if records[record] >= 0:
            tokens: U32 = u32(self.sets[records[record]])
            if records[record + 1] != FAR:
                short: U32 = u32(self.text.at_most[records[record + 1]])
                if first:
                    copy_common_words(out, tokens, short, words)
                else:
                    add_common_words(out, tokens, short, words)
            elif first:
                copy_words(out, tokens, words)
            else:
                add_words(out, tokens, words)
        elif first:
            clear_words(out, 0, words)
        start: Int = record + 4 + records[record + 2]
        return add_tokens(out, records, start, start + records[record + 3])

    def bytes_used(self) -> Long:
        own: Long = 4 * (self.records.capacity + self.text.words * len(self.sets))
        own += self.known.bytes_used() + self.spans.bytes_used()
        return own + self.trie.bytes_used() + self.lexemes.bytes_used()
