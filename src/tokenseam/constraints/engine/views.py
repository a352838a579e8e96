"""Terms less what no single token can reach, so that counts and keys share their masks."""

import string

import cython

if not cython.compiled:
    from tokenseam.automata.terms import (
        ANY_CHAR,
        CHARS,
        COMPLEMENT,
        EITHER,
        FAR,
        LENGTH,
        NULLABLE,
        PLAIN,
        REPEAT,
        SEQUENCE,
        WORDS,
        Terms,
    )
    from tokenseam.constraints.engine.tokens import TextTokens
    from tokenseam.native import Int, IntVector, Long


class Views:
    def __init__(self, terms: Terms, text: TextTokens) -> None:
        self.terms = terms
        self.horizon = text.longest + 1
        self.known = IntVector()
        self.known_quoted = IntVector()
        # By ASCII character: whether some token may hold it, however spelled, and then a quote.
        self.closable = IntVector(128)
        after_hex = any([text.before_quote.data[ord(digit)] for digit in string.hexdigits])  # noqa: C419
        for letter in range(128):
            has_short_escape = letter < 0x20 or chr(letter) in '"\\/'
            self.closable.push(text.before_quote.data[letter] or after_hex or has_short_escape)

    def quoted_view(self, term: Int) -> Int:
        """`view`, in a JSON string. There "any string but these" is mostly as any string."""
        if term >= self.known_quoted.size:
            self.known_quoted.grow(self.terms.table.count - self.known_quoted.size, -1)
        if self.known_quoted.data[term] < 0:
            plain: cython.bint = self.excludes_words(term) and not self.may_close(term)
            self.known_quoted.data[term] = self.any_string(term) if plain else self.view(term)
        return self.known_quoted.data[term]

    def excludes_words(self, term: Int) -> cython.bint:
        terms: Terms = self.terms
        return terms.kind(term) == COMPLEMENT and terms.kind(terms.part(term, 0)) == WORDS

    def any_string(self, term: Int) -> Int:
        """Every string, with the empty one if the term has it."""
        return self.terms.repeat(ANY_CHAR, not self.terms.flags.data[term] & NULLABLE, FAR)

    def may_close(self, term: Int) -> cython.bint:
        """Whether a token might hold the end of an excluded word and then the closing quote."""
        terms: Terms = self.terms
        words: Int = terms.part(term, 0)
        word: Int
        for word in range(terms.part(words, 0), terms.part(words, 1)):
            if terms.letter(word, terms.part(words, 2)) >= 0:
                last: Int = terms.letter(word + 1, -2)
                if last >= 128 or self.closable.data[last]:
                    return True
        return False

    def view(self, term: Int) -> Int:
        """A term that no single token can tell from this one."""
        terms: Terms = self.terms
        if term >= self.known.size:
            self.known.grow(terms.table.count - self.known.size, -1)
        result: Int = self.known.data[term]
        if result >= 0:
            return result
        result = term
        kind: Int = terms.kind(term)
        at: Int
        if self.room(term) >= self.horizon:
            result = self.view(self.unbounded(term))
        elif kind == REPEAT and terms.flags.data[term] & PLAIN:
            body: Int = terms.part(term, 0)
            rounds: Int = (self.horizon - 1) // max(terms.least.data[body], 1) + 1
            high: Int = terms.part(term, 2) if terms.part(term, 2) < rounds else FAR
            result = terms.repeat(body, min(terms.part(term, 1), rounds), high)
        elif kind in (SEQUENCE, EITHER) and terms.flags.data[term] & PLAIN:
            mark: Int = terms.stack.size
            for at in range(terms.subterm_count(term)):
                terms.stack.push(self.view(terms.part(term, at)))
            result = terms.rebuilt(term, mark)
        self.known.data[term] = result
        return result

    def room(self, term: Int) -> Int:
        """For how many characters a greatest length surely makes no difference; or 0."""
        terms: Terms = self.terms
        if terms.kind(term) != LENGTH or terms.part(term, 2) == FAR:
            return 0
        if not terms.flags.data[terms.part(term, 0)] & PLAIN:
            return 0
        room: Long = terms.part(term, 2) - self.slack(terms.part(term, 0))
        return room if room >= terms.part(term, 1) else 0

    def unbounded(self, term: Int) -> Int:
        return self.terms.length(self.terms.part(term, 0), self.terms.part(term, 1), FAR)

    def slack(self, term: Int) -> Long:
        """No derivative of a plain term needs more characters than this to match."""
        terms: Terms = self.terms
        kind: Int = terms.kind(term)
        if kind in (CHARS, WORDS):
            return terms.most.data[term]
        result: Long = 0
        at: Int
        if kind == EITHER:
            for at in range(terms.part_count(term)):
                result = max(result, self.slack(terms.part(term, at)))
            return result
        result = self.slack(terms.part(term, 0))
        if kind == REPEAT:
            return result + terms.least.data[term]
        return max(result + terms.least.data[terms.part(term, 1)], self.slack(terms.part(term, 1)))
