"""Questions about the texts that an expression matches, apart from any tokenizer."""

import threading

import cython

from tokenseam.automata.expression import Expression

if not cython.compiled:
    from tokenseam.automata.derivatives import Automaton
    from tokenseam.automata.interning import Interning
    from tokenseam.native import Int

_MAX_BYTES = 8 << 20
_local = threading.local()


@cython.cfunc
def _workspace() -> tuple[Automaton, Interning]:
    """This thread's automaton, which starts afresh when it has grown large."""
    automaton: Automaton
    interning: Interning
    if hasattr(_local, "workspace"):
        automaton, interning = _local.workspace
        if automaton.bytes_used() + interning.weight < _MAX_BYTES:
            return automaton, interning
    automaton = Automaton()
    interning = Interning(automaton.terms)
    _local.workspace = automaton, interning
    return automaton, interning


def is_empty(expression: Expression) -> bool:
    automaton: Automaton
    interning: Interning
    automaton, interning = _workspace()
    return not automaton.is_live(interning.term_of(expression))


def matches(expression: Expression, text: str) -> bool:
    automaton: Automaton
    interning: Interning
    automaton, interning = _workspace()
    term: Int = interning.term_of(expression)
    for letter in text:
        point: Int = ord(letter)
        if 0xD800 <= point < 0xE000:
            return False
        term = automaton.derive(term, point)
    return automaton.is_nullable(term)
