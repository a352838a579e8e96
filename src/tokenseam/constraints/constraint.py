"""The object that users hold for a constraint."""

from collections.abc import Callable
from typing import Any

from tokenseam.constraints.form import Node


class Constraint:
    """A set of texts. It is immutable and knows no tokenizer."""

    def __init__(
        self,
        root: Node,
        description: str,
        *,
        parse: Callable[[str], Any] | None = None,
        not_enforced: tuple[str, ...] = (),
    ) -> None:
        self._root = root
        self._description = description
        self._parse = parse
        self._not_enforced = not_enforced

    @property
    def root(self) -> Node:
        return self._root

    def root_after(self, prompt: Callable[[], bytes]) -> Node:
        """The grammar to use after a prompt, whose bytes (control tokens too) come on demand."""
        return self._root

    @property
    def not_enforced(self) -> tuple[str, ...]:
        """What a lenient schema leaves unchecked, each with its JSON pointer."""
        return self._not_enforced

    def parse(self, text: str) -> Any:
        """The value of a complete text: data for a schema, otherwise the text itself."""
        return text if self._parse is None else self._parse(text)

    def __deepcopy__(self, memo: object) -> "Constraint":
        return self

    def __repr__(self) -> str:
        return f"<Constraint {self._description}>"
