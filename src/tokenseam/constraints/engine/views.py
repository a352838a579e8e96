"""Terms less the bounds that no single token can reach, so that counted states share masks."""

import cython

if not cython.compiled:
    from tokenseam.automata.terms import (
        CHARS,
        EITHER,
        FAR,
        LENGTH,
        PLAIN,
        REPEAT,
        SEQUENCE,
        WORDS,
        Terms,
    )
    from tokenseam.native import Int, IntVector, Long


class Views:
    def __init__(self, terms: Terms, longest: int) -> None:
        self.terms = terms
        self.horizon = longest + 1
        self.known = IntVector()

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
