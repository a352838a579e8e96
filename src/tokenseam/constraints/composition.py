"""Constraints made of other constraints. Wherever one is taken, a str stands for that text."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Final

from tokenseam.automata import expression as regular
from tokenseam.automata.expression import ANY_TEXT
from tokenseam.constraints import form
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.form import Node
from tokenseam.errors import ArgumentError, LimitError

Prompt = Callable[[], bytes]

MAX_COUNT: Final = 2**30 - 1
MAX_MARKER: Final = 1000
MAX_DEPTH: Final = 200
_SURROGATE: Final = re.compile("[\ud800-\udfff]")


class Composite(Constraint):
    """`build` makes the root from the roots of the `leading` parts, which see the prompt."""

    def __init__(
        self,
        build: Callable[..., Node],
        leading: Sequence[Constraint],
        parts: Sequence[Constraint],
        name: str,
        parse: Callable[[str], Any] | None = None,
    ) -> None:
        unchecked = dict.fromkeys(note for part in parts for note in part.not_enforced)
        root = build(*[part.root for part in leading])
        super().__init__(root, name, parse=parse, not_enforced=tuple(unchecked))
        self._build = build
        self._roots: dict[tuple[Node, ...], Node] = {}
        # Most compositions ignore the prompt, and need not be walked for each matcher.
        self._leading = leading if any(map(_reads_prompt, leading)) else ()
        depths = [part._depth for part in self._leading if isinstance(part, Composite)]
        self._depth: int = 1 + max(depths, default=0)
        if self._depth > MAX_DEPTH:
            raise LimitError(
                f"a think block starts more than {MAX_DEPTH} nested compositions; pass the parts to"
                " one call"
            )

    def root_after(self, prompt: Prompt) -> Node:
        if not self._leading:
            return self.root
        once = cache(prompt)
        roots = tuple(part.root_after(once) for part in self._leading)
        # The same root again finds its masks again.
        if roots not in self._roots:
            self._roots[roots] = self._build(*roots)
        return self._roots[roots]


def _reads_prompt(part: Constraint) -> bool:
    if type(part) is Composite:
        return bool(part._leading)
    return type(part).root_after is not Constraint.root_after


def sequence(*parts: Constraint | str) -> Constraint:
    """Each part in turn. One token may span the end of a part and the start of the next."""
    items = [as_constraint(part) for part in parts if part != ""]
    rest = form.sequence(*[item.root for item in items[1:]])
    return Composite(partial(_followed_by, rest), items[:1], items, "sequence")


def _followed_by(rest: Node, *first: Node) -> Node:
    return form.sequence(*first, rest)


def either(*parts: Constraint | str) -> Constraint:
    """Any one of the parts."""
    if not parts:
        raise ArgumentError("either needs at least one alternative")
    items = [as_constraint(part) for part in parts]
    return Composite(form.either, items, items, "either")


def optional(part: Constraint | str) -> Constraint:
    """The part, or no text."""
    return repeat(part, 0, 1)


def repeat(
    part: Constraint | str,
    min: int = 0,
    max: int | None = None,
    *,
    separator: Constraint | str = "",
) -> Constraint:
    """`min` to `max` copies of the part, with `separator` between them. None is no bound."""
    check_count("min", min)
    if max is not None:
        check_count("max", max, min)
    item, joint = as_constraint(part), as_constraint(separator)
    more = form.repeat(form.sequence(joint.root, item.root), min - 1 if min else 0, (max or 0) - 1)
    build = partial(_at_most_once, more, 1 if min else 0, 0 if max == 0 else 1)
    return Composite(build, [item], [item, joint], "repeat")


def _at_most_once(more: Node, low: int, high: int, first: Node) -> Node:
    return form.repeat(form.sequence(first, more), low, high)


def token(name: str | int) -> Constraint:
    """One control token or marker, by its spelling or id. Ordinary text never stands in for it."""
    if isinstance(name, str):
        check_marker("name", name)
    else:
        check_count("a token's id", name)
    return Constraint(form.token(name), f"token {name!r}")


def until(marker: str | Constraint) -> Constraint:
    """Free text, through the first `marker`.

    A str ends the text as a token of that spelling, where the vocabulary has one, or as ordinary
    text in any pieces. A `token(...)` ends it as that token alone.
    """
    if isinstance(marker, Constraint):
        if marker.root.kind != form.TOKEN:
            raise ArgumentError(f"until takes a str or a token(...), not {marker!r}")
        other = form.either(
            form.lexeme(regular.repeat(regular.ANY_CHAR, 1)), form.any_marker((marker.root.value,))
        )
        return Constraint(form.sequence(form.repeat(other), marker.root), f"until {marker!r}")
    check_marker("marker", marker)
    return Constraint(text_through(marker), f"until {marker!r}")


def text_without(marker: str) -> Node:
    """Free text that does not hold the marker."""
    clean = form.lexeme(regular.complement(_containing(marker)))
    return form.sequence(clean, form.repeat(form.sequence(form.any_marker((marker,)), clean)))


def text_through(marker: str, closer: Node = form.EMPTY) -> Node:
    """Free text through the first marker. `closer`, if given, may stand just before the marker."""
    clean = regular.complement(_containing(marker))
    # After "a`", the marker "```" would be complete one character early.
    overlaps = [marker[:at] for at in range(1, len(marker)) if marker.startswith(marker[at:])]
    early = regular.sequence(ANY_TEXT, regular.words(overlaps))
    stretch = form.lexeme(clean)
    earlier = form.repeat(form.sequence(stretch, form.any_marker((marker,))))
    guard = form.optional(closer) if closer is not form.EMPTY else closer
    if not overlaps:
        return form.sequence(earlier, stretch, guard, spelled(marker))
    last = form.lexeme(regular.both(clean, regular.complement(early)))
    as_text = form.sequence(last, guard, form.literal(marker))
    as_token = form.sequence(stretch, guard, form.token(marker, required=False))
    return form.sequence(earlier, form.either(as_text, as_token))


def _containing(marker: str) -> regular.Expression:
    return regular.sequence(ANY_TEXT, regular.literal(marker), ANY_TEXT)


def spelled(marker: str) -> Node:
    """A marker as its own token, where the vocabulary has one, or as ordinary text."""
    if not marker:
        return form.EMPTY
    return form.either(form.token(marker, required=False), form.literal(marker))


def as_constraint(part: Constraint | str) -> Constraint:
    if isinstance(part, Constraint):
        return part
    if not isinstance(part, str):
        raise ArgumentError(
            f"a part is a constraint or a str, not {type(part).__name__}; pass several parts as"
            " separate arguments, and a schema through json_schema()"
        )
    _check_text("a part", part)
    return Constraint(form.literal(part), repr(part))


def check_count(name: str, value: object, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= MAX_COUNT:
        raise ArgumentError(f"{name} must be an int from {least} to {MAX_COUNT:,}, not {value!r}")


def check_marker(name: str, value: object) -> None:
    if not isinstance(value, str) or not value:
        raise ArgumentError(f"{name} must be a str that is not empty, not {value!r}")
    if len(value) > MAX_MARKER:
        raise LimitError(f"{name} has {len(value):,} characters; the limit is {MAX_MARKER:,}")
    _check_text(name, value)


def _check_text(name: str, text: str) -> None:
    if found := _SURROGATE.search(text):
        raise ArgumentError(f"{name} has a lone surrogate at index {found.start()}; remove it")
