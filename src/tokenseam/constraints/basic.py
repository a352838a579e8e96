"""The simplest constraints: a regular expression, a list of choices, and any text."""

import re
from collections.abc import Iterable

from tokenseam.automata import expression
from tokenseam.automata.syntax import parse
from tokenseam.constraints import form
from tokenseam.constraints.constraint import Constraint
from tokenseam.errors import ArgumentError, ConstraintError

_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}
_SURROGATE = re.compile("[\ud800-\udfff]")

_FREE = form.lexeme(expression.ANY_TEXT)
_TEXT = Constraint(
    form.sequence(_FREE, form.repeat(form.sequence(form.any_marker(), _FREE))), "text()"
)


def regex(pattern: str | re.Pattern[str]) -> Constraint:
    """The texts that a pattern matches in full, in the dialect of Python's `re` plus `\\p{...}`."""
    flags = ""
    if isinstance(pattern, re.Pattern):
        flags = "".join(letter for flag, letter in _FLAGS.items() if pattern.flags & flag)
        pattern = pattern.pattern
    if not isinstance(pattern, str):
        raise ArgumentError(f"a pattern must be a str, not a {type(pattern).__name__}")
    return Constraint(form.lexeme(parse(pattern, "python", flags)), f"regex({_brief(pattern)})")


def choice(options: Iterable[str]) -> Constraint:
    """Exactly one of some texts."""
    if isinstance(options, str | bytes) or not isinstance(options, Iterable):
        raise ArgumentError(f"options must be a list of texts, not a {type(options).__name__}")
    texts = list(options)
    if not texts:
        raise ConstraintError("there are no options to choose from; give at least one")
    for number, option in enumerate(texts):
        if not isinstance(option, str):
            raise ArgumentError(f"option {number} is {option!r}; every option must be a str")
        if not option.isascii() and _SURROGATE.search(option):
            raise ConstraintError(f"option {number} holds a lone surrogate, which is not text")
    description = f"choice({_brief(texts[0])} or {len(texts) - 1} more)"
    return Constraint(form.lexeme(expression.words(texts)), description)


def text() -> Constraint:
    """Any well-formed UTF-8. Markers such as `</think>` are allowed."""
    return _TEXT


def _brief(source: str) -> str:
    return repr(source) if len(source) <= 60 else f"{source[:57]!r}..."
