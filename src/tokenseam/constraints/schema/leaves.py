"""Nodes for strings and numbers. Equal shapes of different schemas get one expression."""

from __future__ import annotations

import json
from functools import lru_cache
from json.encoder import encode_basestring
from math import lcm
from typing import Any, Final

import cython

from tokenseam.automata import expression as regular
from tokenseam.constraints import form
from tokenseam.constraints.schema import numerals
from tokenseam.constraints.schema.layout import QUOTE
from tokenseam.constraints.schema.scalars import NO_HIGH, NO_LOW

if not cython.compiled:
    from tokenseam.constraints.form import Node, either_of, literal, sequence_of
    from tokenseam.constraints.schema.keywords import KeywordReader
    from tokenseam.constraints.schema.scalars import Numbers, is_spellable

# More constants than this run faster as one lexeme.
_MAX_LITERALS: Final = 8
_ANY_INTEGER: Final = form.lexeme(numerals.INTEGER)


def spelled_rest(text: Any) -> str:
    """A JSON string after its opening quote."""
    return (encode_basestring(text) if is_spellable(text) else json.dumps(text))[1:]


def spelled_numbers(numbers: Any) -> list[Any]:
    texts = []
    for number in numbers:
        if isinstance(number, float):
            texts.append(float.__repr__(number))
        if not isinstance(number, float) or (number.is_integer() and abs(number) < 1e15):
            texts.append(str(int(number)))
    return texts


def one_of(texts: list[Any]) -> Node:
    if len(texts) > _MAX_LITERALS:
        return form.lexeme(regular.words(texts))
    return either_of(tuple([literal(text) for text in texts]))


def listed_strings(strings: Any) -> Node:
    return sequence_of((QUOTE, one_of([spelled_rest(text) for text in strings])))


@lru_cache(maxsize=4096)
def string_node(expression: Any, low: Any, high: Any) -> Any:
    if expression is regular.ANY_TEXT:
        expression = regular.repeat(regular.ANY_CHAR, low, high)
    else:
        expression = regular.with_length(expression, low, high)
    return form.sequence(QUOTE, form.string_rest(expression))


def number_node(shape: Numbers, reader: KeywordReader) -> Node:
    step = shape.step
    avoided = shape.avoided
    if step == 1 and not avoided:
        if shape.is_integer and shape.low == NO_LOW and shape.high == NO_HIGH:
            return _ANY_INTEGER
    elif step is not None or avoided:
        states = 1
        for divisor in avoided if step is None else (step, *avoided):
            states = lcm(states, numerals.modulus(divisor))
        if states > numerals.MAX_MODULUS:
            reason = f"steps whose digits make more than {numerals.MAX_MODULUS} cannot be followed"
            reader.refuse(shape.source, "multipleOf", reason)
            step = None
            avoided = ()
    reader.spend(20)
    return form.lexeme(numerals.numerals(shape.low, shape.high, step, avoided, shape.is_integer))
