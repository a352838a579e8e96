"""The texts of a set of numbers, as a regular expression.

A bound must hold of the number as written and also of what a parser makes of it. Integers parse
exactly. Any other text is rounded to a float, and rounding keeps order; so its bound is the
shortest decimal of the last float within the range. Divisibility does not survive rounding, so
under a step a text with a fraction has at most the 15 digits that every float keeps.
"""

from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import ceil, floor, inf, nextafter
from typing import Any, Final

from tokenseam.automata.expression import (
    EMPTY,
    NOTHING,
    Expression,
    both,
    chars,
    complement,
    either,
    literal,
    multiple_of,
    optional,
    repeat,
    sequence,
    with_length,
    words,
)

# Of a step without its decimal point and trailing zeros. An automaton needs that many states.
MAX_MODULUS: Final = 100_000
_MAX_EXPONENT: Final = 307


def _digit(first: int, last: int) -> Expression:
    return chars((48 + first, 49 + last)) if first <= last else NOTHING


_DIGIT: Final = _digit(0, 9)
_DIGITS: Final = repeat(_DIGIT)
_ZERO: Final = literal("0")
_ZEROS: Final = repeat(_ZERO)
_MINUS: Final = literal("-")
_POINT: Final = literal(".")
_E: Final = words("eE")
_WHOLE: Final = either(_ZERO, sequence(_digit(1, 9), _DIGITS))
_FRACTION: Final = sequence(_POINT, _DIGIT, _DIGITS)

INTEGER: Final = sequence(optional(_MINUS), _WHOLE)
NUMBER: Final = sequence(
    INTEGER, optional(_FRACTION), optional(sequence(_E, optional(words("+-")), _DIGIT, _DIGITS))
)


def modulus(step: Any) -> int:
    return int(str(step.numerator * 10 ** _places(step) // step.denominator).rstrip("0"))


@lru_cache(maxsize=4096)
def numerals(
    low: tuple[Any, int], high: tuple[Any, int], step: Any, avoided: tuple[Any, ...], integer: bool
) -> Expression:
    """The arguments are the fields of a `Numbers` shape."""
    first, last = _integer_bound(*low, 1), _integer_bound(*high, -1)
    wholes = [_WHOLE] if step is None else [_whole_multiples(step)]
    wholes += [complement(_whole_multiples(other)) for other in avoided]
    if 1 in avoided:
        wholes = [NOTHING]
    options = [
        sequence(sign, _all_of(_whole_range(least, most), *wholes))
        for sign, least, most in _signed(first, last)
    ]
    if integer:
        return either(*options)
    steps = [] if step is None else [_decimal_multiples(step)]
    steps += [complement(_decimal_multiples(other)) for other in avoided]
    for sign, least, most in _signed(_float_bound(*low, 1), _float_bound(*high, -1)):
        plain = _decimal_range(least, most)
        if steps:
            options.append(sequence(sign, with_length(both(plain, *steps), 0, 16)))
        else:
            options.append(sequence(sign, either(plain, _scientific_range(least, most))))
    return either(*options)


def _all_of(first: Expression, *others: Expression) -> Expression:
    return both(first, *[other for other in others if other is not _WHOLE])


def _integer_bound(number: Any, side: int, inward: int) -> Any:
    if abs(number) == inf:
        return number
    if abs(number) >= 2**53 and number == float(number):
        # A float this large differs from its shortest decimal: keep to the inner one of the two.
        written = int(Decimal(repr(float(number))))
        number = max(int(number), written) if inward > 0 else min(int(number), written)
    rounded = ceil(number) if inward > 0 else floor(number)
    return rounded + side if rounded == number else rounded


def _float_bound(number: Any, side: int, inward: int) -> Decimal:
    nearest = float(number)
    if abs(nearest) != inf and (side or nearest != number):
        nearest = nextafter(nearest, inward * inf)
    return Decimal(repr(nearest))


def _signed(low: Any, high: Any) -> list[tuple[Expression, Any, Any]]:
    """A range as (sign, least magnitude, greatest magnitude) for each side of zero."""
    zero = Decimal(0) if isinstance(low, Decimal) else 0
    sides = []
    if low <= high and high >= 0 and low != inf:
        sides.append((EMPTY, max(zero, low), _magnitude(high)))
    if low <= high and low < 0 and high != -inf:
        sides.append((_MINUS, _magnitude(min(zero, high)), _magnitude(low)))
    return sides


def _magnitude(number: Any) -> Any:
    # abs() would round to the caller's decimal context.
    return number.copy_abs() if isinstance(number, Decimal) else abs(number)


def _whole_range(low: int, high: Any) -> Expression:
    if low > high:
        return NOTHING
    if high == inf:
        return _whole_from(low)
    return _all_of(_whole_to(high), _whole_from(low))


def _whole_from(low: int) -> Expression:
    if low == 0:
        return _WHOLE
    digits = str(low)
    head = digits.rstrip("0")
    options = [sequence(_digit(1, 9), repeat(_DIGIT, len(digits)))]
    for at, digit in enumerate(head):
        left = len(digits) - at - 1
        above = _digit(int(digit) + (at < len(head) - 1), 9)
        options.append(sequence(literal(head[:at]), above, repeat(_DIGIT, left, left)))
    return either(*options)


def _whole_to(high: int) -> Expression:
    if high < 10:
        return _digit(0, high)
    digits = str(high)
    options = [_ZERO, sequence(_digit(1, 9), repeat(_DIGIT, 0, len(digits) - 2)), literal(digits)]
    for at, digit in enumerate(digits):
        left = len(digits) - at - 1
        below = _digit(at == 0, int(digit) - 1)
        options.append(sequence(literal(digits[:at]), below, repeat(_DIGIT, left, left)))
    return either(*options)


def _parts(number: Decimal) -> tuple[int, int, str]:
    """The whole part, the zeros after the point, and the digits after those."""
    whole, _, fraction = f"{number:f}".partition(".")
    fraction = fraction.rstrip("0")
    digits = fraction.lstrip("0")
    return int(whole), len(fraction) - len(digits), digits


def _decimal_range(low: Decimal, high: Decimal) -> Expression:
    """Texts with a point and no exponent."""
    bounds = []
    if low or high == inf:
        bounds.append(_decimal_from(*_parts(low)))
    if high != inf:
        bounds.append(_decimal_to(*_parts(high)))
    return both(*bounds)


def _decimal_from(whole: int, zeros: int, digits: str) -> Expression:
    if not digits:
        return sequence(_whole_from(whole), _FRACTION)
    above = [
        sequence(literal(digits[:at]), _digit(int(digit) + 1, 9)) for at, digit in enumerate(digits)
    ]
    start = sequence(repeat(_ZERO, zeros, zeros), either(*above, literal(digits)))
    if zeros:
        start = either(sequence(repeat(_ZERO, 0, zeros - 1), _digit(1, 9)), start)
    return either(
        sequence(_whole_from(whole + 1), _FRACTION), sequence(literal(f"{whole}."), start, _DIGITS)
    )


def _decimal_to(whole: int, zeros: int, digits: str) -> Expression:
    options = [sequence(literal(digits), _ZEROS)] if digits else []
    for at, digit in enumerate(digits):
        options.append(sequence(literal(digits[:at]), _digit(0, int(digit) - 1), _DIGITS))
        options.append(literal(digits[: at + 1]))
    fraction = either(repeat(_ZERO, 1), sequence(repeat(_ZERO, zeros, zeros), either(*options)))
    return either(
        sequence(_whole_to(whole - 1), _FRACTION), sequence(literal(f"{whole}."), fraction)
    )


def _scientific_range(low: Decimal, high: Decimal) -> Expression:
    """Texts with one digit, not 0, before any point, and an exponent."""
    if not high:
        return NOTHING
    one, ten = Decimal(1), Decimal("9.999999999999999")
    first, least = _normalized(low) if low else (-_MAX_EXPONENT - 1, one)
    last, most = _normalized(high) if high != inf else (_MAX_EXPONENT + 1, ten)
    mantissa = sequence(_digit(1, 9), optional(_FRACTION))
    options = [sequence(mantissa, _exponents(first + 1, last - 1))]
    edges = [(first, least, ten), (last, one, most)] if first < last else [(first, least, most)]
    for exponent, start, stop in edges:
        if abs(exponent) <= _MAX_EXPONENT or (exponent > 0 and high != inf):
            mantissa = either(_digit(ceil(start), floor(stop)), _decimal_range(start, stop))
            options.append(sequence(mantissa, _exponents(exponent, exponent)))
    return either(*options)


def _normalized(number: Decimal) -> tuple[int, Decimal]:
    digits = number.as_tuple().digits
    return number.adjusted(), Decimal((0, digits, 1 - len(digits)))


@lru_cache(maxsize=256)
def _exponents(low: int, high: int) -> Expression:
    options = [
        sequence(
            optional(literal("+")) if sign is EMPTY else sign,
            optional(_ZERO),
            _whole_range(least, most),
        )
        for sign, least, most in _signed(low, high)
    ]
    return sequence(_E, either(*options))


def _places(step: Any) -> int:
    places = 0
    while 10**places % step.denominator:
        places += 1
    return places


def _whole_multiples(step: Any) -> Expression:
    digits = str(step.numerator)
    if digits == "1":
        return _WHOLE
    head = digits.rstrip("0")
    start = both(sequence(_digit(1, 9), _DIGITS), multiple_of(int(head)))
    return either(_ZERO, sequence(start, literal(digits[len(head) :])))


def _decimal_multiples(step: Any) -> Expression:
    options = [sequence(_whole_multiples(step), _POINT, _ZERO, _ZEROS)]
    for places in range(1, min(_places(step), 14) + 1):
        text = sequence(_WHOLE, _POINT, repeat(_DIGIT, places, places))
        divisor = Fraction(step * 10**places).numerator
        options.append(sequence(both(text, multiple_of(divisor)), _ZEROS))
    return either(*options)
