"""Finds the engine's call that a plug-in is running under.

Engines show a processor ids and logits, and nothing else. That leaves it to guess where the prompt
ends, whether a new call has begun, and whether the logits are still needed unmasked; each wrong
guess is a wrong result. The engine's own `generate` knows, and it is on the stack.
"""

import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any


def code_of(function: Callable[..., Any]) -> CodeType:
    code: CodeType = inspect.unwrap(function).__code__
    return code


def running(code: CodeType) -> Iterator[dict[str, Any]]:
    """The variables of each call of some code that is under way in this thread, innermost first."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is code:
            yield frame.f_locals
        frame = frame.f_back
