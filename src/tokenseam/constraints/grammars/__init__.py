"""Context-free grammars, in Lark's syntax and in GBNF.

A reader turns the source into `form` nodes just as it is written, with a rule for each name.
`folding` then rewrites those into nodes with the same language that the matcher runs faster.
"""

from tokenseam.constraints import form
from tokenseam.constraints.constraint import Constraint
from tokenseam.constraints.grammars.folding import fold
from tokenseam.constraints.grammars.gbnf import GbnfReader
from tokenseam.constraints.grammars.lark import LarkReader
from tokenseam.errors import ArgumentError, ConstraintError, LimitError

MAX_LENGTH = 10_000_000


def grammar(
    source: str, syntax: str = "lark", *, start: str | None = None, max_ignored: int | None = 64
) -> Constraint:
    """The sentences of a grammar, whose `syntax` is "lark" or "gbnf".

    `start` names the rule to match: by default `start` in Lark and `root` in GBNF. `max_ignored`
    is the most `%ignore`d blanks in a row; None lifts that bound, and those on comments.
    """
    if not isinstance(source, str):
        raise ArgumentError(f"source is the grammar's text, not a {type(source).__name__}")
    if len(source) > MAX_LENGTH:
        raise LimitError(f"the grammar has {len(source):,} characters; the limit is {MAX_LENGTH:,}")
    if max_ignored is not None and not (isinstance(max_ignored, int) and 0 <= max_ignored < 2**30):
        raise ArgumentError(f"max_ignored is a count of characters or None, not {max_ignored!r}")
    if syntax == "lark":
        start = start or "start"
        root = fold(LarkReader(source, max_ignored).read(start))
    elif syntax == "gbnf":
        start = start or "root"
        root = fold(GbnfReader(source).read(start))
    else:
        raise ArgumentError(f'syntax is "lark" or "gbnf", not {syntax!r}')
    if root is form.NOTHING:
        raise ConstraintError(f"rule {start} matches no text; each recursion needs a way to end")
    return Constraint(root, f"{syntax} grammar")
