"""A block of free thought, and then a constrained answer."""

import re
from typing import Any, Final

from tokenseam.automata import charsets
from tokenseam.automata import expression as regular
from tokenseam.constraints import composition, form
from tokenseam.constraints.composition import Prompt
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.form import Node
from tokenseam.errors import ConstraintError, Error

BLANKS: Final = " \t\r\n"
MAX_BLANKS: Final = 8
GAP: Final = form.lexeme(regular.repeat(regular.chars(charsets.from_text(BLANKS)), 0, MAX_BLANKS))

# How chat templates spell the end or start of a turn: <|im_end|>, <end_of_turn>, [/INST].
_TURN_MARKER: Final = re.compile(rb"<[^\s<>]{1,60}>|\[/?[A-Z_]{3,60}\]")


def think(
    then: Constraint | str,
    *,
    budget: int | None = None,
    open: str = "<think>",
    close: str = "</think>",
    opened: bool | None = None,
) -> Constraint:
    """`open`, free text, `close`, and then `then`. `parse` gives the value of that last part.

    Once `budget` tokens have been generated, the block can only close. `opened` says whether the
    prompt has opened the block already; left unset, the prompt is read to find out.
    """
    composition.check_marker("open", open)
    composition.check_marker("close", close)
    if budget is not None:
        composition.check_count("budget", budget)
    return _Thinking(composition.as_constraint(then), budget, open, close, opened)


class _Thinking(Constraint):
    def __init__(
        self, then: Constraint, budget: int | None, open: str, close: str, opened: bool | None
    ) -> None:
        self._then = then
        self._open = open
        self._close = close
        self._opened = opened
        deadline = form.EMPTY if budget is None else form.deadline(budget)
        self._after = form.sequence(GAP, then.root)
        self._inside = form.sequence(composition.text_through(close, deadline), self._after)
        before = form.sequence(GAP, composition.spelled(open), self._inside)
        root = self._inside if opened else before
        super().__init__(root, f"think, then {then!r}", not_enforced=then.not_enforced)

    def root_after(self, prompt: Prompt) -> Node:
        if self._opened is not None:
            return self.root
        text = prompt()
        if text.rstrip().endswith(self._close.encode()):
            return self._after
        _, opener, thought = text.rpartition(self._open.encode())
        # A tag that an earlier turn only mentions has a turn's marker after it.
        if opener and self._close.encode() not in thought and not _TURN_MARKER.search(thought):
            return self._inside
        return self.root

    def parse(self, text: str) -> Any:
        _, closer, answer = text.partition(self._close)
        if closer:
            try:
                return self._then.parse(_after_gap(answer))
            except (Error, ValueError):
                if self._opened is not None or text.lstrip(BLANKS).startswith(self._open):
                    raise
        elif self._opened is not None or text.lstrip(BLANKS).startswith(self._open):
            raise ConstraintError(
                f"the text has no {self._close}; if that is a control token, decode with"
                " skip_special=False"
            )
        # The prompt closed the block, so all of the text is the answer.
        return self._then.parse(_after_gap(text))


def _after_gap(text: str) -> str:
    return text[:MAX_BLANKS].lstrip(BLANKS) + text[MAX_BLANKS:]
