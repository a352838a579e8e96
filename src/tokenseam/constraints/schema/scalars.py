"""Shapes of strings and numbers."""

from __future__ import annotations

from fractions import Fraction
from math import gcd, inf, lcm
from typing import Any

import cython

from tokenseam.automata import expression as regular
from tokenseam.automata.language import matches
from tokenseam.constraints.schema.regions import overlap

if not cython.compiled:
    from tokenseam.constraints.schema.values import Algebra, Shape

from tokenseam.constraints.schema.values import NUMBER, STRING


def exact(number: Any) -> Any:
    """The fraction that a number was written as: a tenth for 0.1."""
    return Fraction(float.__repr__(number)) if isinstance(number, float) else number


def is_spellable(text: Any) -> cython.bint:
    """Whether a string holds no lone surrogate."""
    return bool(text.isascii() or text.encode("utf-8", "ignore").decode() == text)


def any_of(texts: Any) -> Any:
    if not is_spellable("".join(texts)):
        texts = [text for text in texts if is_spellable(text)]
    return regular.words(texts)


def tighter(first: cython.longlong, second: cython.longlong) -> cython.longlong:
    """The smaller of two upper bounds, where -1 is none."""
    return second if first < 0 or 0 <= second < first else first


class Choice(Shape):
    """Listed strings or listed numbers: the keys of `items`."""

    if not cython.compiled:
        items: dict[Any, Any]

    def __init__(self, kind: cython.int, items: dict[Any, Any]) -> None:
        self.kind = kind
        self.items = items

    def holds(self, value: Any) -> cython.bint:
        return value in self.items

    def meet(self, other: Any, algebra: Algebra) -> Shape | None:
        if isinstance(other, Choice) and len(other.items) < len(self.items):
            return other.meet(self, algebra)
        kept = [item for item in self.items if other.holds(item)]
        if isinstance(other, Numbers) and other.is_integer:
            kept = [int(item) for item in kept]
        return Choice(self.kind, dict.fromkeys(kept)) if kept else None

    def excludes(self, other: Any, algebra: Algebra) -> cython.bint:
        if isinstance(other, Choice):
            listed: Choice = other
            return self.items.keys().isdisjoint(listed.items.keys())
        return self.meet(other, algebra) is None

    def complement(self) -> list[Any]:
        if self.kind == STRING:
            return [Strings(regular.complement(any_of(self.items)), 0, -1)]
        ends = [-inf, *sorted(self.items), inf]
        return [Numbers((ends[at], 1), (ends[at + 1], -1)) for at in range(len(ends) - 1)]


class Strings(Shape):
    """The matches of an expression that are `low` to `high` code points long."""

    if not cython.compiled:
        expression: Any
        low: int
        high: int

    def __init__(self, expression: Any, low: cython.longlong, high: cython.longlong) -> None:
        self.kind = STRING
        self.expression = expression
        self.low = low
        self.high = high

    def holds(self, value: Any) -> cython.bint:
        if len(value) < self.low or 0 <= self.high < len(value):
            return False
        return self.expression is regular.ANY_TEXT or matches(self.expression, value)

    def meet(self, other: Any, algebra: Algebra) -> Shape | None:
        if isinstance(other, Choice):
            return other.meet(self, algebra)
        strings: Strings = other
        low = max(self.low, strings.low)
        high = tighter(self.high, strings.high)
        if 0 <= high < low:
            return None
        algebra.spend(50)
        common = overlap(self.expression, strings.expression)
        return None if common is None else Strings(common, low, high)

    def complement(self) -> list[Any]:
        shapes = []
        if self.expression is not regular.ANY_TEXT:
            shapes.append(Strings(regular.complement(self.expression), 0, -1))
        if self.low:
            shapes.append(Strings(regular.ANY_TEXT, 0, self.low - 1))
        if self.high >= 0:
            shapes.append(Strings(regular.ANY_TEXT, self.high + 1, -1))
        return shapes


# A bound is (number, side). The side is 0 if the number is included, or else the sign of the step
# into the range, so that bounds compare as tuples.
NO_LOW = (-inf, 1)
NO_HIGH = (inf, -1)


class Numbers(Shape):
    """The numbers of a range that are multiples of `step`, if any, and of none of `avoided`."""

    if not cython.compiled:
        low: Any
        high: Any
        step: Any
        avoided: tuple[Any, ...]
        is_integer: bool  # written without a fraction
        source: Any  # the subschema that gave the step

    def __init__(self, low: Any, high: Any) -> None:
        self.kind = NUMBER
        self.low = low
        self.high = high
        self.step = self.source = None
        self.avoided = ()
        self.is_integer = False

    def holds(self, value: Any) -> cython.bint:
        if not self.low <= (value, 0) <= self.high:
            return False
        if self.step is not None and exact(value) % self.step:
            return False
        return all([exact(value) % step for step in self.avoided])  # noqa: C419

    def meet(self, other: Any, algebra: Algebra) -> Shape | None:
        if isinstance(other, Choice):
            return other.meet(self, algebra)
        numbers: Numbers = other
        result: Numbers = Numbers(max(self.low, numbers.low), min(self.high, numbers.high))
        if result.low > result.high:
            return None
        algebra.spend(5)
        result.step = common_multiple(self.step, numbers.step)
        result.avoided = tuple(dict.fromkeys(self.avoided + numbers.avoided))
        result.is_integer = self.is_integer or numbers.is_integer
        result.source = self.source or numbers.source
        for step in result.avoided:
            if result.step is not None and result.step % step == 0:
                return None
        return result

    def complement(self) -> list[Any]:
        shapes = []
        if self.low != NO_LOW:
            shapes.append(Numbers(NO_LOW, (self.low[0], self.low[1] - 1)))
        if self.high != NO_HIGH:
            shapes.append(Numbers((self.high[0], self.high[1] + 1), NO_HIGH))
        if self.step is not None:
            between: Numbers = Numbers(NO_LOW, NO_HIGH)
            between.avoided = (self.step,)
            between.source = self.source
            shapes.append(between)
        return shapes


def common_multiple(first: Any, second: Any) -> Any:
    if first is None or first == second:
        return second
    if second is None:
        return first
    numerator = lcm(first.numerator, second.numerator)
    return Fraction(numerator, gcd(first.denominator, second.denominator))


def integers() -> Numbers:
    shape: Numbers = Numbers(NO_LOW, NO_HIGH)
    shape.step = 1
    shape.is_integer = True
    return shape


def string_language(values: Any) -> Any:
    """The strings of a set, as one expression."""
    if values.whole & STRING:
        return regular.ANY_TEXT
    return regular.either(
        *[
            any_of(shape.items)
            if isinstance(shape, Choice)
            else regular.with_length(shape.expression, shape.low, shape.high)
            for shape in values.shapes
            if shape.kind == STRING
        ]
    )
