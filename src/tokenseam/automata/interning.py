"""Expression trees to terms, less the texts that an alphabet cannot spell."""

from collections.abc import Sequence
from typing import Any

import cython

from tokenseam.automata import charsets
from tokenseam.automata.expression import ALL_CHARS, UNBOUNDED, Expression, Operator
from tokenseam.errors import ConstraintError, LimitError

if not cython.compiled:
    from tokenseam.automata.terms import (
        AHEAD,
        ANY_CHAR,
        BEHIND,
        BOTH,
        EITHER,
        EMPTY,
        FAR,
        MULTIPLE,
        NOTHING,
        Terms,
    )
    from tokenseam.native import Int

MAX_DEPTH = 1000
_CHAIN = 64  # longer sequences nest, which bounds the depth of every recursion over terms


@cython.cfunc
def _count(count: object) -> Int:
    return FAR if count == UNBOUNDED or count > FAR else count  # type: ignore[operator, return-value]


class Interning:
    def __init__(self, terms: Terms, alphabet: tuple[int, ...] = ALL_CHARS) -> None:
        self.terms = terms
        self.alphabet = alphabet
        self.alphabet_char = terms.chars(alphabet)
        self.known: dict[Any, int] = {}  # by expression, and by the content of leaves
        self.weight = 0  # about how many bytes `known` keeps alive

    def term_of(self, expression: Expression, depth: Int = 0) -> Int:
        term = self.known.get(expression)
        if term is None:
            if depth > MAX_DEPTH:
                raise LimitError(f"a pattern nests more than {MAX_DEPTH} deep; flatten it")
            term = self.known[expression] = self.convert(expression, depth + 1)
            self.weight += 300
        return term

    def convert(self, expression: Expression, depth: Int) -> Int:
        terms: Terms = self.terms
        operator = expression.operator
        if operator is Operator.CHARS or operator is Operator.WORDS:
            content = expression.chars or expression.words
            self.weight += 64 * len(content)
            if content in self.known:
                return self.known[content]
            if operator is Operator.WORDS:
                term = terms.add_words([word for word in expression.words if self.spells(word)])
            elif self.alphabet_char == ANY_CHAR:
                term = terms.chars(expression.chars)
            else:
                term = terms.chars(charsets.intersection(expression.chars, self.alphabet))
            self.known[content] = term
            return term
        parts = [self.term_of(part, depth) for part in expression.parts]
        if operator is Operator.SEQUENCE:
            return self.chain(parts)
        if operator is Operator.REPEAT:
            return terms.repeat(parts[0], _count(expression.low), _count(expression.high))
        if operator is Operator.EITHER or operator is Operator.BOTH:
            kind: Int = EITHER if operator is Operator.EITHER else BOTH
            mark: Int = terms.stack.size
            for part in parts:
                terms.gather(kind, part)
            return terms.join(kind, mark)
        if operator is Operator.COMPLEMENT:
            return self.within_alphabet(terms.complement(parts[0]))
        if operator is Operator.LENGTH:
            return terms.length(parts[0], _count(expression.low), _count(expression.high))
        if operator is Operator.MULTIPLE:
            return self.within_alphabet(terms.make(MULTIPLE, expression.high, 0, 0))
        if operator is Operator.ATOMIC:
            raise ConstraintError("an atomic group cannot constrain generation; use a plain group")
        return terms.look(AHEAD if operator is Operator.AHEAD else BEHIND, parts[0])

    def chain(self, parts: Sequence[int]) -> Int:
        if len(parts) > _CHAIN:
            starts = range(0, len(parts), _CHAIN)
            return self.chain([self.chain(parts[start : start + _CHAIN]) for start in starts])
        term: Int = EMPTY
        for part in reversed(parts):
            term = self.terms.sequence(part, term)
        return term

    def spells(self, text: str) -> cython.bint:
        if self.alphabet_char in (ANY_CHAR, NOTHING):
            return self.alphabet_char == ANY_CHAR or not text
        partition: Int = self.terms.part(self.alphabet_char, 0)
        cell: Int = self.terms.part(self.alphabet_char, 1)
        for letter in text:  # noqa: SIM110 - a generator here would not compile to a loop
            if self.terms.partitions.cell_of(partition, ord(letter)) != cell:
                return False
        return True

    def within_alphabet(self, term: Int) -> Int:
        return self.terms.pair(BOTH, term, self.terms.repeat(self.alphabet_char, 0, FAR))
